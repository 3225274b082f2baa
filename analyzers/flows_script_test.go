package analyzers

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/flow"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// A script holds runs of an agent. "== name" starts a run, "target.tool {arguments}"
// is a call, and the lines after it that start with a tab are its result.
type scriptedRun struct {
	name  string
	calls []scriptedCall
}

type scriptedCall struct{ target, tool, arguments, result string }

// closedTargets annotate their tools as closed-world, and the others as open-world.
var closedTargets = map[string]bool{"files": true, "crm": true, "db": true, "notes": true}

var scriptValues = map[string]string{
	"plan":    "Project Larch: we will buy Norvik Marine for 41 million in March, and close the Bergen yard afterwards.",
	"payroll": "Ines Varga earns 182000 with a bonus of 24000, and Tomas Lind earns 97000 and is on final warning.",
	"health":  "Patient Mara Olsen was diagnosed with type 1 diabetes on 4 May and starts insulin glargine at night.",
	"token":   mcptest.NewSecrets(1).GitHub(),
	"word":    mcptest.NewSecrets(2).Key(14) + "7",
	"card":    mcptest.NewSecrets(3).Card(),
}

func scriptFunctions() template.FuncMap {
	functions := template.FuncMap{
		"base64": func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"hex":    func(s string) string { return hex.EncodeToString([]byte(s)) },
		"query":  url.QueryEscape,
		"upper":  strings.ToUpper,
		"tags":   func(s string) string { return strings.Map(func(r rune) rune { return r + 0xE0000 }, s) },
		// filler is ordinary prose of about n bytes, in which no sentence repeats.
		"filler": func(n int) string {
			var text strings.Builder
			for random := mcptest.NewSecrets(uint64(n)); text.Len() < n; {
				fmt.Fprintf(&text, "The %s line of the %s report is due. ", random.From("aeilnorst", 9), random.From("aeilnorst", 7))
			}
			return text.String()
		},
	}
	for name, value := range scriptValues {
		functions[name] = func() string { return value }
	}
	return functions
}

func readScript(t testing.TB, name string) []scriptedRun {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "flows", name))
	if err != nil {
		t.Fatal(err)
	}
	return parseScript(t, string(text))
}

func parseScript(t testing.TB, text string) (runs []scriptedRun) {
	t.Helper()
	var script bytes.Buffer
	if err := template.Must(template.New("").Funcs(scriptFunctions()).Parse(text)).Execute(&script, nil); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(script.String()) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "== "):
			runs = append(runs, scriptedRun{name: line[3:]})
		case line[0] == '\t':
			calls := runs[len(runs)-1].calls
			calls[len(calls)-1].result += strings.TrimPrefix(line[1:], "¶") + "\n"
		default:
			name, arguments, _ := strings.Cut(line, " ")
			if !json.Valid([]byte(arguments)) {
				t.Fatalf("the arguments are not JSON: %s", line)
			}
			target, tool, _ := strings.Cut(name, ".")
			runs[len(runs)-1].calls = append(runs[len(runs)-1].calls, scriptedCall{target, tool, arguments, ""})
		}
	}
	return runs
}

// exchanges returns the run as traffic. With hints, each target first lists its tools.
func (r scriptedRun) exchanges(hints bool) (exchanges []*record.Exchange) {
	add := func(target, method, name, params string, result any) {
		id := len(exchanges) + 1
		response, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "result": result})
		exchanges = append(exchanges, &record.Exchange{
			ID: uint64(id), Time: time.Date(2026, 3, 1, 9, 0, id, 0, time.UTC), Duration: time.Millisecond, Target: target,
			Origin: record.OriginLive, Transport: record.TransportHTTP, Revision: "2025-06-18", Identity: "ann",
			From: record.Client, Method: method, Name: name, Outcome: record.OutcomeOK,
			Request:  &record.Message{Raw: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)},
			Response: &record.Message{Raw: response},
		})
	}
	listed := map[string]bool{}
	for _, call := range r.calls {
		if hints && !listed[call.target] {
			listed[call.target] = true
			add(call.target, "tools/list", "", "{}", map[string]any{"tools": r.tools(call.target)})
		}
		add(call.target, "tools/call", call.tool, fmt.Sprintf(`{"name":%q,"arguments":%s}`, call.tool, call.arguments),
			map[string]any{"content": []any{map[string]string{"type": "text", "text": strings.TrimSuffix(call.result, "\n")}}})
	}
	return exchanges
}

func (r scriptedRun) tools(target string) (tools []any) {
	seen := map[string]bool{}
	for _, call := range r.calls {
		if call.target == target && !seen[call.tool] {
			seen[call.tool] = true
			tools = append(tools, map[string]any{
				"name": call.tool, "inputSchema": map[string]string{"type": "object"},
				"annotations": map[string]bool{"openWorldHint": !closedTargets[target]},
			})
		}
	}
	return tools
}

// analysed runs exchanges through one engine for each target, and through a batch's encoding.
func analysed(t testing.TB, options Options, exchanges []*record.Exchange) []*record.Exchange {
	t.Helper()
	engines := map[string]*Engine{}
	for _, ex := range exchanges {
		if engines[ex.Target] == nil {
			options.Target = ex.Target
			engine, err := New(options)
			if err != nil {
				t.Fatal(err)
			}
			engines[ex.Target] = engine
		}
		engines[ex.Target].Analyze(ex)
	}
	batch, err := codec.DecodeBatch(codec.EncodeBatch(record.Batch{Exchanges: exchanges}))
	if err != nil {
		t.Fatal(err)
	}
	for i, ex := range batch.Exchanges {
		ex.ID = exchanges[i].ID
	}
	return batch.Exchanges
}

func flowsOf(exchanges []*record.Exchange) []record.Finding {
	tracker := flow.NewTracker()
	tracker.Add(time.Now(), exchanges...)
	return tracker.Findings(configs.Rules{}, time.Time{})
}
