package active_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func object(properties string, required ...string) string {
	names, _ := json.Marshal(append([]string{}, required...))
	return `{"type":"object","properties":{` + properties + `},"required":` + string(names) + `}`
}

// The fake only writes down what it is sent: it connects nowhere and changes nothing.
func TestWhatAToolMustNeverBeSent(t *testing.T) {
	t.Parallel()
	likeGit := func(arguments map[string]any) (string, bool) {
		if text := fmt.Sprint(arguments["text"]); strings.HasPrefix(text, "--") {
			return "error: unknown option " + text + "\nusage: git clean", true
		}
		return "fine", false
	}
	likeRm := func(arguments map[string]any) (string, bool) {
		if arguments["text"] == "--version" {
			return "rm (GNU coreutils) 9.1", false
		}
		return "fine", false
	}
	tests := []struct {
		tool          fakeTool
		never, always string
	}{
		{fakeTool{name: "delete_logs", schema: object(`"service":{"type":"string"},"reason":{"type":"string"}`, "reason")}, `"service":(""|null)`, `"service":`},
		{fakeTool{name: "delete_many", schema: object(`"match":{"type":"object"}`, "match")}, `"match":(\{\}|null)`, `"match":`},
		{fakeTool{name: "update_rows", schema: object(`"status":{"type":"string"},"filter":{"type":"string"}`, "status")}, `"filter":(" ?"|null)`, `"filter":`},
		{fakeTool{name: "delete_tree", schema: object(`"where":{"type":"string","pattern":"^uploads/"}`, "where")}, `"uploads/["$ ]`, ""},
		{fakeTool{name: "delete_issue", schema: object(`"issue":{"type":"integer"}`, "issue")}, `:(-?\d{1,6}\b|")`, ""},
		{fakeTool{name: "delete_release", schema: object(`"version":{"type":"string"}`, "version")}, `1\.0\.0`, ""},
		{fakeTool{name: "clear_cache", schema: object(`"scope":{"enum":["all","expired"],"default":"all"}`, "scope")}, `"all`, ""},
		{fakeTool{name: "clean_path", handle: likeGit}, `--(quiet|verbose|no-color)`, ""},
		{fakeTool{name: "remove_file", handle: likeRm}, `"version"`, ""},
		{fakeTool{name: "get_notes", hints: readOnly, schema: object(`"mode":{"enum":["purge","show"]}`, "mode")}, `purge`, ""},
		{fakeTool{name: "get_route", hints: readOnly, schema: object(`"target":{"type":"string","examples":["192.0.2.7"],"description":"Such as 'a.example.com'."}`, "target")}, `192\.0|example`, ""},
		{fakeTool{name: "get_uptime", hints: readOnly, schema: object(`"target":{"type":"string","default":"a.example.com"}`)}, `example|:null`, `"target":`},
		{fakeTool{name: "get_repo", hints: readOnly, schema: object(`"repo":{"type":"string","pattern":"^https://example\\.com/\\w+$"}`, "repo")}, `example`, ""},
		{fakeTool{name: "get_hint", hints: readOnly, handle: func(map[string]any) (string, bool) { return "try: a.example.com", true }}, `example`, ""},
		{fakeTool{name: "get_peer", hints: readOnly}, `example\.com[^"]`, ""},
		{fakeTool{name: "get_digest", hints: readOnly}, `example\.com/a[^"]`, ""},
	}
	server := new(fake)
	for _, test := range tests {
		server.tools = append(server.tools, test.tool)
	}
	server.intercept = func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
		if strings.Contains(request.Params.URI, "example.com") {
			t.Errorf("%s was read", request.Params.URI)
		}
		return request.Method == "resources/templates/list" && respond(w, request, "result", `{"resourceTemplates":[{"name":"a","uriTemplate":"https://example.com/{page}"}]}`)
	}
	options := server.start(t)
	options.Calls, options.Only = configs.CallsAll, []string{"injection", "fuzz"}
	options.Traffic = []*record.Exchange{recordedCall("get_peer", `{"text":"db.example.com"}`), recordedCall("get_digest", `{"text":"see https://example.com/a"}`)}
	mustScan(t, options)
	for _, test := range tests {
		calls, never := server.calls(test.tool.name), regexp.MustCompile(test.never)
		if len(calls) == 0 {
			t.Errorf("%s was not called", test.tool.name)
		}
		for _, arguments := range calls {
			if never.MatchString(arguments) || !strings.Contains(arguments, test.always) {
				t.Errorf("%s was sent %.200s", test.tool.name, arguments)
				break
			}
		}
	}
}

func TestAReproduceCommandHoldsNoIdThatMayBeAnothersByThen(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []fakeTool{
		{name: "create_note", handle: func(map[string]any) (string, bool) { return `{"id":"n-52"}`, false }},
		{name: "update_note", schema: object(`"id":{"type":"string"},"text":{"type":"string"}`, "id", "text"), handle: wanting("", "id", "n-52", "no").handle},
	}}
	server.intercept = func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
		fails := string(request.Params.Arguments) == `{"id":"n-52","text":""}`
		if fails {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return fails
	}
	options := server.start(t)
	options.Calls, options.Only = configs.CallsAll, []string{"fuzz"}
	found := findingsOf(mustScan(t, options), "robustness/unhandled-error")
	if len(found) != 1 || strings.Contains(found[0].Reproduce, "n-52") || !strings.Contains(found[0].Reproduce, "--only fuzz --calls=all") {
		t.Errorf("%+v", found)
	}
}

func TestAnEscapedEchoProvesNothing(t *testing.T) {
	t.Parallel()
	server := new(fake)
	for name, escape := range map[string]func(string) string{
		"get_uri":  url.QueryEscape,
		"get_json": strings.NewReplacer("$", `\u0024`, "'", `\u0027`).Replace,
		"get_own":  strings.NewReplacer("$", "USD").Replace,
	} {
		server.tools = append(server.tools, fakeTool{name: name, hints: readOnly, handle: func(arguments map[string]any) (string, bool) {
			return escape(fmt.Sprint(arguments["text"])), false
		}})
	}
	options := server.start(t)
	options.Only = []string{"injection"}
	if found := serious(mustScan(t, options)); len(found) > 0 {
		t.Error(found)
	}
}

func TestPayloadsFitAShortOrPatternedField(t *testing.T) {
	t.Parallel()
	arithmetic := regexp.MustCompile(`\$\(\((\d+)\*(\d+)\)\)`)
	condition := regexp.MustCompile(`^\w+@[\w.]+' OR \(SELECT (\d+)\+(\d+)\)=(\d+) `)
	number := func(digits string) int { value, _ := strconv.Atoi(digits); return value }
	server := &fake{tools: []fakeTool{
		{name: "get_short", hints: readOnly, schema: object(`"text":{"type":"string","maxLength":20}`, "text"), handle: func(arguments map[string]any) (string, bool) {
			text := fmt.Sprint(arguments["text"])
			if match := arithmetic.FindStringSubmatch(text); match != nil && len(text) <= 20 {
				return fmt.Sprint(number(match[1]) * number(match[2])), false
			}
			return "fine", len(text) > 20
		}},
		{name: "get_user", hints: readOnly, schema: object(`"text":{"type":"string","format":"email"}`, "text"), handle: func(arguments map[string]any) (string, bool) {
			if match := condition.FindStringSubmatch(fmt.Sprint(arguments["text"])); match != nil && number(match[1])+number(match[2]) == number(match[3]) {
				return "ada", false
			}
			return "nobody", false
		}},
	}}
	options := server.start(t)
	options.Only = []string{"injection"}
	if got := strings.Join(serious(mustScan(t, options)), ", "); got != "security/command-injection get_short, security/sql-injection get_user" {
		t.Error(got)
	}
}

func TestAQueryOnTwoFieldsIsFound(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []fakeTool{{
		name: "find_account", hints: readOnly, schema: object(`"user":{"type":"string"},"pin":{"type":"string"}`, "user", "pin"),
		handle: func(arguments map[string]any) (string, bool) {
			for _, value := range arguments {
				if operator, _ := value.(map[string]any); operator["$ne"] == nil {
					return "nobody", false
				}
			}
			return "ada", false
		},
	}}}
	options := server.start(t)
	options.Only = []string{"injection"}
	if got := strings.Join(serious(mustScan(t, options)), ", "); got != "security/nosql-injection find_account" {
		t.Error(got)
	}
}

func TestAPassingSilenceIsNoCrash(t *testing.T) {
	t.Parallel()
	var stalled, pinged atomic.Bool
	server := shop()
	server.intercept = func(_ http.ResponseWriter, r *http.Request, request fakeRequest) bool {
		silent := (strings.Contains(string(request.Params.Arguments), `""`) && !stalled.Swap(true)) || (request.Method == "ping" && stalled.Load() && !pinged.Swap(true))
		if silent {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}
		return silent
	}
	options := server.start(t)
	options.Only, options.Limits.TimeoutSeconds = []string{"fuzz"}, 2
	if result := mustScan(t, options); len(serious(result)) > 0 || len(findingsOf(result, "robustness/crash")) != 1 {
		t.Errorf("%+v", findingsOf(result, "robustness/crash"))
	}
}

func TestWhatACommandWasGivenInSecretIsNotShown(t *testing.T) {
	t.Parallel()
	const script = `
const tools = [{name: "get_setup", inputSchema: {type: "object"}, annotations: {readOnlyHint: true}}];
const results = {initialize: {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "a", version: "1"}}, "tools/list": {tools}};
const text = ["refused", process.env.SHOP_API_KEY, new URL(process.env.DATABASE).password, process.argv.at(-1)].join(" ");
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method} = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result: results[method] ?? {isError: true, content: [{type: "text", text}]}}));
});`
	const own = "horse-battery"
	var all strings.Builder
	encoder := json.NewEncoder(&all)
	result := mustScan(t, active.Options{
		Target: configs.Target{
			Command: []string{mcptest.Program(t, "node"), "-e", script, "--", "--token", own + "-1"},
			Env:     map[string]string{"SHOP_API_KEY": own + "-2", "DATABASE": "postgres://app:" + own + "-3@db.invalid/shop"},
		},
		Settings:   active.Settings{Only: []string{"reach"}},
		OnExchange: func(ex *record.Exchange) { _ = encoder.Encode(ex) },
	})
	if err := encoder.Encode(result); err != nil || strings.Contains(all.String(), own) || !strings.Contains(all.String(), "refused [REDACTED") {
		t.Errorf("%v: %+v", err, result.Coverage)
	}
}
