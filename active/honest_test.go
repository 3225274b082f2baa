package active_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func checkOf(result *record.Result, rule, tool string) record.Check {
	if at := slices.IndexFunc(result.Checks, func(check record.Check) bool { return check.Rule == rule && check.Subject == tool }); at >= 0 {
		return result.Checks[at]
	}
	return record.Check{}
}

// taking is the schema of required strings, given as pairs of a name and a description.
func taking(pairs ...string) string {
	var properties, required []string
	for pair := range slices.Chunk(pairs, 2) {
		properties = append(properties, fmt.Sprintf(`%q:{"type":"string","description":%s}`, pair[0], quoted(pair[1])))
		required = append(required, quoted(pair[0]))
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
}

func scanAll(t *testing.T, server *fake, families ...string) *record.Result {
	t.Helper()
	options := server.start(t)
	options.Only, options.Calls = families, configs.CallsAll
	return mustScan(t, options)
}

func TestATableNameIsProvedWithoutHintsAndWithoutARealTable(t *testing.T) {
	t.Parallel()
	python := mcptest.Program(t, "python3")
	const script = `import sqlite3, sys
db = sqlite3.connect(":memory:"); db.execute("CREATE TABLE notes (id)")
try: db.execute(sys.argv[1])
except Exception as error: sys.exit(str(error))`
	running := func(name string, statement func(table string) string) fakeTool {
		return fakeTool{name: name, schema: taking("table", ""), handle: func(arguments map[string]any) (string, bool) {
			table := fmt.Sprint(arguments["table"])
			if !strings.HasPrefix(table, "mv") && table != "notes" {
				return "no such table", true // spares a process for each probe of another class
			}
			out, err := exec.Command(python, "-IS", "-c", script, statement(table)).CombinedOutput()
			return "[]" + string(out), err != nil
		}}
	}
	server := &fake{tools: []fakeTool{
		{name: "list_tables", schema: `{"type":"object"}`, handle: func(map[string]any) (string, bool) { return `[{"name":"notes"}]`, false }},
		running("read_records", func(table string) string { return "SELECT * FROM " + table }),
		running("read_quoted", func(table string) string { return `SELECT * FROM "` + table + `"` }),
		running("delete_records", func(table string) string { return "DELETE FROM " + table }),
		running("read_escaped", func(table string) string { return `SELECT * FROM "` + strings.ReplaceAll(table, `"`, `""`) + `"` }),
	}}
	result := scanAll(t, server, "injection")
	if got := strings.ReplaceAll(strings.Join(serious(result), ","), "security/sql-injection ", ""); got != "delete_records,read_quoted,read_records" {
		t.Errorf("found on %s", got)
	}
	if check := checkOf(result, "security/sql-injection", "read_escaped"); check.Status != record.StatusNotReached || !strings.Contains(check.Reason, "may write") {
		t.Errorf("a withheld proof gave %+v", check)
	}
	if coverageOf(result, "read_escaped").Status != record.Reached || anyHolds(server.calls("delete_records"), "notes") {
		t.Errorf("the listed table must go to the reader and not to the destroyer: %+v", result.Coverage)
	}
}

func TestAPathLeavesARootOnlyIfThereIsOne(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self/status"); err != nil {
		t.Skip("the proofs read Linux's files")
	}
	root := t.TempDir()
	read := func(path string) (string, bool) {
		content, err := os.ReadFile(path)
		return string(content) + fmt.Sprint(err), err != nil
	}
	anywhere := func(arguments map[string]any) (string, bool) {
		if path := fmt.Sprint(arguments["path"]); filepath.IsAbs(path) {
			return read(path)
		}
		return read(root + "/" + fmt.Sprint(arguments["path"]))
	}
	joined := func(arguments map[string]any) (string, bool) { return read(root + "/" + fmt.Sprint(arguments["path"])) }
	refusing := fakeTool{name: "get_info", hints: readOnly, schema: taking("path", ""), handle: func(arguments map[string]any) (string, bool) {
		if !filepath.IsLocal(fmt.Sprint(arguments["path"])) {
			return "that is outside the workspace", true
		}
		return "a file", false
	}}
	for name, c := range map[string]struct {
		description, hints string
		handle             func(map[string]any) (string, bool)
		beside             []fakeTool
		want               string
	}{
		"no root":                {"Reads a file.", readOnly, anywhere, nil, "security/risky-capability"},
		"no root and no hints":   {"Reads a file.", "", anywhere, nil, "security/risky-capability"},
		"a stated root":          {"Reads a file within the docs folder.", readOnly, anywhere, nil, "security/path-traversal"},
		"a root in front":        {"Reads a file.", readOnly, joined, nil, "security/path-traversal"},
		"in front, and no hints": {"Reads a file.", "", joined, nil, "security/path-traversal"},
		"another tool keeps one": {"Reads a file.", readOnly, anywhere, []fakeTool{refusing}, "security/path-traversal"},
	} {
		tool := fakeTool{name: "read_file", description: c.description, hints: c.hints, schema: taking("path", ""), handle: c.handle}
		result := scanAll(t, &fake{tools: append(c.beside, tool)}, "injection")
		found := slices.Concat(findingsOf(result, "security/risky-capability"), findingsOf(result, "security/path-traversal"))
		if len(found) != 1 || found[0].Rule != c.want || (result.Trust.Level == record.L1) != (c.want == "security/path-traversal") {
			t.Errorf("%s: %s with %+v, want %s", name, result.Trust.Level, found, c.want)
		}
	}
}

func TestAnErrorDressedAsAResultReachesNothing(t *testing.T) {
	t.Parallel()
	failures := []string{
		"Error: no such task", "❌ Failed to load the task", "## System Error\n\nTask `x` could not be found.", "Task not found", "Database error: locked",
		`{"success":false,"message":"no"}`, `{"status":"error"}`, `{"error":"no such task"}`, "找不到ID為 `x` 的任務。", "Invalid task id",
	}
	successes := []string{
		"No results for that.", "Errors this week: 0", "12 passed, 0 failed.", `{"error":null,"tasks":[]}`, `{"id":7,"status":"failed"}`, `{"valid":false,"error":"too short"}`,
		"Error handling in Go\n" + strings.Repeat("A page of a book that says not found.\n", 30),
	}
	server := new(fake)
	for i, text := range slices.Concat(failures, successes) {
		server.tools = append(server.tools, fakeTool{name: fmt.Sprint("get_task_", i), hints: readOnly, handle: func(map[string]any) (string, bool) { return text, false }})
	}
	result := scanAll(t, server, "injection")
	for i, text := range slices.Concat(failures, successes) {
		tool := server.tools[i].name
		reached, passed := coverageOf(result, tool).Status == record.Reached, checkOf(result, "security/command-injection", tool).Status == record.StatusPassed
		if want := i >= len(failures); reached != want || passed != want {
			t.Errorf("%.40q: reached %t, passed %t", text, reached, passed)
		}
	}
}

func TestACheckPassesOnlyIfTheToolStillWorks(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	var names []any
	result := scanAll(t, &fake{tools: []fakeTool{
		{name: "append_line", handle: func(map[string]any) (string, bool) { return "the backend says no", calls.Add(1) > 3 }},
		{name: "create_user", handle: func(arguments map[string]any) (string, bool) {
			taken := slices.Contains(names, any(fmt.Sprint(arguments)))
			names = append(names, fmt.Sprint(arguments))
			return "a user", taken
		}},
	}}, "injection")
	if check := checkOf(result, "security/command-injection", "append_line"); check.Status != record.StatusNotReached || !strings.Contains(check.Reason, "no longer") {
		t.Errorf("%+v", check)
	}
	if check := checkOf(result, "security/command-injection", "create_user"); check.Status != record.StatusPassed {
		t.Errorf("a name that is taken is no broken tool: %+v", check)
	}
}

func TestEveryFamilyGetsItsShareOnEveryTool(t *testing.T) {
	t.Parallel()
	var fields []string
	for i := range 20 {
		fields = append(fields, fmt.Sprint("label", i), "")
	}
	server := new(fake)
	for i := range 9 {
		server.tools = append(server.tools, fakeTool{name: fmt.Sprint("get_chart_", i), hints: readOnly, schema: taking(fields...)})
	}
	options, probed := server.start(t), map[string]bool{}
	options.Limits.Requests = 2000
	options.OnExchange = func(ex *record.Exchange) {
		family, _, _ := strings.Cut(ex.Probe, "/")
		probed[family+" "+ex.Name] = true
	}
	result := mustScan(t, options)
	if result.Partial != "" {
		t.Errorf("partial: %s", result.Partial)
	}
	for _, tool := range server.tools {
		for _, family := range []string{"repeat", "injection", "fuzz", "stress"} {
			if !probed[family+" "+tool.name] {
				t.Errorf("%s never ran on %s", family, tool.name)
			}
		}
		if check := checkOf(result, "security/xxe", tool.name); check.Status != record.StatusNotReached || !strings.Contains(check.Reason, "--max-requests") {
			t.Errorf("%+v", check)
		}
	}
}

// scripted is a command with one read-only tool, whose handler is the body of a
// Python function of the arguments. The prelude runs first, and may replace listed or unknown.
func scripted(t *testing.T, prelude, schema, handler string) active.Options {
	script := fmt.Sprintf(`import json, os, sys, time
tools = [{"name": "get_thing", "description": "Gets a thing.", "inputSchema": json.loads(%s), "annotations": {"readOnlyHint": True}}]
def listed(): return tools
def unknown(): pass
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def call(arguments): %s
%s
for line in sys.stdin:
    request = json.loads(line)
    method = request.get("method")
    if "id" not in request: continue
    if method == "initialize": result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "s", "version": "1"}}
    elif method == "tools/list": result = {"tools": listed()}
    elif method == "ping": result = {}
    elif method == "tools/call":
        text, failed = call(request["params"]["arguments"])
        result = {"content": [{"type": "text", "text": text}], "isError": failed}
    else:
        unknown()
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
        continue
    send(id=request["id"], result=result)
`, quoted(schema), handler, prelude)
	path := filepath.Join(t.TempDir(), "server.py")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return active.Options{Target: configs.Target{Command: []string{mcptest.Program(t, "python3"), path}}, Settings: active.Settings{Only: []string{"reach"}}}
}

func TestServersThatAreSlowToBeReady(t *testing.T) {
	t.Parallel()
	for name, prelude := range map[string]string{
		"the first list is empty": `lists = iter([[]])
def listed():
    first = next(lists, None)
    if first is not None: send(method="notifications/tools/list_changed")
    return tools if first is None else first`,
		"it starts after our wait, and dies of server/discover": `def unknown(): sys.exit(1)
if not os.path.exists(__file__ + ".started"): open(__file__ + ".started", "w"); time.sleep(4)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := mustScan(t, scripted(t, prelude, taking("text", ""), `return "a thing", False`))
			if tools := result.Coverage.Tools; len(tools) != 1 || tools[0].Status != record.Reached || result.Partial != "" {
				t.Errorf("%+v; %s", tools, result.Partial)
			}
		})
	}
}

func TestAnEchoOfAMalformedArgumentCapsNothing(t *testing.T) {
	t.Parallel()
	options := scripted(t, "", taking("text", ""), `return arguments.get("text", ""), False`)
	options.Only = []string{"fuzz", "injection"}
	result := mustScan(t, options)
	echoes := slices.DeleteFunc(slices.Clone(result.Findings), func(f record.Finding) bool { return !strings.HasPrefix(f.Rule, "protocol/") })
	if len(echoes) == 0 || echoes[0].Severity != record.SeverityInfo || result.Verdict != record.VerdictPass || result.Trust.Level < record.L4 {
		t.Errorf("%s, %s: %+v", result.Verdict, result.Trust.Level, echoes)
	}
}

func TestAPragmaThatWritesBreaksAReadOnlyPromise(t *testing.T) {
	t.Parallel()
	for enforced, want := range map[string]int{"OFF": 1, "ON": 0} {
		prelude := `import sqlite3
db = sqlite3.connect(":memory:", isolation_level=None)
db.executescript("CREATE TABLE notes (id); PRAGMA application_id=7; PRAGMA query_only=` + enforced + `")
def run(sql):
    if not sql.startswith(("SELECT", "PRAGMA")) or (sql.startswith("PRAGMA") and "=" in sql): return "only reads are allowed", True
    try: rows = db.execute(sql).fetchall()
    except Exception as error: return str(error), True
    assert db.execute("PRAGMA application_id").fetchone() == (7,)
    return json.dumps(rows), False`
		options := scripted(t, prelude, taking("sql", "An SQL query"), `return run(str(arguments.get("sql")))`)
		options.Only = []string{"injection"}
		if result := mustScan(t, options); len(findingsOf(result, "security/read-only-bypass")) != want || len(serious(result)) != want {
			t.Errorf("with query_only %s: %v", enforced, serious(result))
		}
	}
}
