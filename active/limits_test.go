package active_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

type interceptor = func(http.ResponseWriter, *http.Request, fakeRequest) bool

// shopThat is a shop in which one method is intercepted.
func shopThat(method string, intercept interceptor) *fake {
	server := shop()
	server.intercept = func(w http.ResponseWriter, r *http.Request, request fakeRequest) bool {
		return request.Method == method && intercept(w, r, request)
	}
	return server
}

func TestTheBudgetAndAnInterruptGiveAPartialResult(t *testing.T) {
	t.Parallel()
	server := shop()
	options := server.start(t)
	options.Limits.Requests = 30
	if result := mustScan(t, options); !strings.Contains(result.Partial, "budget of 30") || server.count("tools/call") > 30 {
		t.Errorf("%q after %d calls", result.Partial, server.count("tools/call"))
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options = shopThat("tools/call", func(http.ResponseWriter, *http.Request, fakeRequest) bool { interrupt(); return false }).start(t)
	result, err := active.Scan(ctx, options)
	if err != nil || result.Partial != "the scan was interrupted" || len(serious(result)) > 0 {
		t.Fatalf("%+v, %v", result, err)
	}
	for _, check := range result.Checks {
		if check.Rule == "security/command-injection" && check.Status == record.StatusPassed {
			t.Errorf("what never ran has passed: %+v", check)
		}
	}
}

func TestConcurrencyIsBounded(t *testing.T) {
	t.Parallel()
	var inFlight atomic.Int64
	server := shop()
	server.intercept = func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
		if request.Method != "tools/list" {
			return false
		}
		if inFlight.Add(1) > 2 {
			t.Error("more than two requests are in flight")
		}
		listing := server.listing()
		inFlight.Add(-1)
		return respond(w, request, "result", listing)
	}
	options := server.start(t)
	options.Only, options.Limits.Concurrency = []string{"load"}, 2
	if load := mustScan(t, options).Probing.Load; load.Concurrency != 2 || load.Requests != 40 || load.Errors != 0 || load.Median > load.P99 {
		t.Errorf("%+v", load)
	}
}

func TestTheBreakerStopsOnRisingErrors(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	server := shopThat("tools/call", func(w http.ResponseWriter, _ *http.Request, _ fakeRequest) bool {
		failing := calls.Add(1) > 10
		if failing {
			w.WriteHeader(http.StatusBadGateway)
		}
		return failing
	})
	options := server.start(t)
	options.Calls = "all"
	if result := mustScan(t, options); !strings.Contains(result.Partial, "spare the server") || calls.Load() > 60 {
		t.Errorf("%q after %d calls", result.Partial, calls.Load())
	}
}

func TestAToolThatStopsWorkingIsLeftAlone(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	server := shop()
	server.tools[0].handle = func(map[string]any) (string, bool) { return "the pool is exhausted", calls.Add(1) > 10 }
	if found := findingsOf(mustScan(t, server.start(t)), "ops/tool-fails"); len(found) != 1 || calls.Load() > 45 {
		t.Errorf("%+v after %d calls", found, calls.Load())
	}
}

func TestThrottlingSlowsTheLoadAndIsNoError(t *testing.T) {
	t.Parallel()
	var listings atomic.Int64
	options := shopThat("tools/list", func(w http.ResponseWriter, _ *http.Request, _ fakeRequest) bool {
		throttled := listings.Add(1) == 5
		if throttled {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return throttled
	}).start(t)
	options.Only, options.Limits.Concurrency = []string{"load"}, 4
	if load := mustScan(t, options).Probing.Load; load.Throttled != 1 || load.Concurrency != 2 || load.Errors != 0 {
		t.Errorf("%+v", load)
	}
}

func TestEndlessPagesAreCut(t *testing.T) {
	t.Parallel()
	for want, next := range map[string]func(string) string{
		"repeats a cursor":   func(string) string { return "same" },
		"limit of 200 pages": func(cursor string) string { return cursor + "x" },
	} {
		options := shopThat("tools/list", func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
			return respond(w, request, "result", `{"tools":[],"nextCursor":"`+next(request.Params.Cursor)+`"}`)
		}).start(t)
		result := mustScan(t, options)
		if found := findingsOf(result, "robustness/endless-list"); len(found) != 1 || !strings.Contains(result.Partial, want) {
			t.Errorf("%q, %+v", result.Partial, found)
		}
	}
}

func TestEveryPageIsRead(t *testing.T) {
	t.Parallel()
	options := shopThat("tools/list", func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
		return request.Params.Cursor == "" && respond(w, request, "result", `{"tools":[{"name":"first","inputSchema":{"type":"object"}}],"nextCursor":"2"}`)
	}).start(t)
	if surface, err := active.Discover(t.Context(), options); err != nil || len(surface.Tools) != 6 || len(surface.Incomplete) > 0 {
		t.Errorf("%+v, %v", surface, err)
	}
}

func TestABadCallIsPinnedAndTheScanGoesOn(t *testing.T) {
	t.Parallel()
	endless := func(contentType, chunk string) func(http.ResponseWriter, *http.Request) {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, chunk)
			}
		}
	}
	for name, test := range map[string]struct {
		rule      string
		misbehave func(http.ResponseWriter, *http.Request)
	}{
		"hang":   {"robustness/hang", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body); <-r.Context().Done() }},
		"500":    {"robustness/unhandled-error", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }},
		"drop":   {"robustness/unhandled-error", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		"body":   {"robustness/endless-reply", endless("application/json", strings.Repeat(" ", 1<<16))},
		"stream": {"robustness/endless-reply", endless("text/event-stream", ": "+strings.Repeat("x", 1<<16)+"\n\n")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := shopThat("tools/call", func(w http.ResponseWriter, r *http.Request, request fakeRequest) bool {
				bad := request.Params.Name == "get_order" && strings.Contains(string(request.Params.Arguments), `"text":""`)
				if bad {
					test.misbehave(w, r)
				}
				return bad
			})
			options := server.start(t)
			if options.Only, options.Tools = []string{"fuzz"}, []string{"get_order", "get_stock"}; name == "hang" {
				options.Limits.TimeoutSeconds = 2
			}
			result := mustScan(t, options)
			found := findingsOf(result, test.rule)
			if len(found) != 1 || found[0].Pointer != "/text" || !strings.Contains(found[0].Reproduce, `get_order={"text":""}`) {
				t.Errorf("%+v", found)
			}
			if result.Partial != "" || len(server.calls("get_stock")) < 10 {
				t.Errorf("the scan did not go on: %q", result.Partial)
			}
		})
	}
}

func TestAFrozenProcessIsReplaced(t *testing.T) {
	t.Parallel()
	const script = `
const schema = {type: "object", properties: {step: {type: "integer"}}};
const tools = ["get_range", "get_next"].map((name) => ({name, inputSchema: schema, annotations: {readOnlyHint: true}}));
const results = {initialize: {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "a", version: "1"}}, "tools/list": {tools}};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  if (params?.name === "get_range" && params.arguments.step === -1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result: results[method] ?? {content: []}}));
});`
	result := mustScan(t, active.Options{
		Target:   configs.Target{Command: []string{mcptest.Program(t, "node"), "-e", script}},
		Settings: active.Settings{Only: []string{"fuzz"}, Limits: active.Limits{TimeoutSeconds: 1.5, Concurrency: 1}},
	})
	found := findingsOf(result, "robustness/hang")
	if len(found) != 1 || found[0].Severity != record.SeverityHigh || !strings.Contains(found[0].Evidence, `{"step":-1}`) {
		t.Errorf("%+v", found)
	}
	if next := coverageOf(result, "get_next"); result.Partial != "" || next.Calls < 5 || len(serious(result)) != 1 {
		t.Errorf("%q, %+v, %v", result.Partial, next, serious(result))
	}
}

func TestAServerThatStaysDownNamesOnlyItsKiller(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	server := shop()
	server.tools = append(server.tools, fakeTool{name: "get_bystander", hints: readOnly})
	server.intercept = func(_ http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
		if request.Params.Name == "get_order" && string(request.Params.Arguments) == `{"text":""}` {
			down.Store(true)
		}
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		return false
	}
	options := server.start(t)
	options.Only = []string{"fuzz"}
	result := mustScan(t, options)
	if got := strings.Join(serious(result), ", "); got != "robustness/crash get_order" || !strings.Contains(result.Partial, "did not come back") {
		t.Errorf("%s; %q", got, result.Partial)
	}
}

func TestAnEndedSessionIsOpenedAgain(t *testing.T) {
	t.Parallel()
	var session, calls atomic.Int64
	server := shop()
	server.intercept = func(w http.ResponseWriter, r *http.Request, request fakeRequest) bool {
		if request.Method == "tools/call" && calls.Add(1) == 5 {
			session.Add(1)
		}
		w.Header().Set("Mcp-Session-Id", fmt.Sprint("s", session.Load()))
		given := r.Header.Get("Mcp-Session-Id")
		ended := given != "" && given != w.Header().Get("Mcp-Session-Id")
		if ended {
			w.WriteHeader(http.StatusNotFound)
		}
		return ended
	}
	if result := mustScan(t, server.start(t)); server.count("initialize") != 2 || len(serious(result)) > 0 || result.Partial != "" {
		t.Errorf("%d openings, %v, %q", server.count("initialize"), serious(result), result.Partial)
	}
}

func TestNoSecretLeavesAScan(t *testing.T) {
	t.Parallel()
	leaked, own := mcptest.NewSecrets(1).GitHub(), "correct-horse-battery"
	server := shop()
	server.tools[0].handle = func(map[string]any) (string, bool) { return "failed for " + own + " with " + leaked, true }
	options := server.start(t)
	options.Target.URL += "?access_token=" + own
	options.Target.Active.Headers = map[string]string{"Authorization": "Bearer " + own}
	var all strings.Builder
	encoder := json.NewEncoder(&all)
	options.OnExchange = func(ex *record.Exchange) {
		if ex.Origin != record.OriginScan || encoder.Encode(ex) != nil {
			t.Errorf("%+v", ex)
		}
	}
	result := mustScan(t, options)
	if err := encoder.Encode(result); err != nil || len(findingsOf(result, "leak/secret")) == 0 {
		t.Fatalf("the leak was not reported; %v", err)
	}
	if strings.Contains(all.String(), leaked) || strings.Contains(all.String(), own) {
		t.Error("a secret is in the result or the log")
	}
}

func TestResourcesAreJudgedByTheirContent(t *testing.T) {
	t.Parallel()
	program := base64.StdEncoding.EncodeToString([]byte("\x7fELF and so on"))
	options := shopThat("resources/read", func(w http.ResponseWriter, _ *http.Request, request fakeRequest) bool {
		if uri := request.Params.URI; uri == "app://a" || uri == "app://admin" {
			return respond(w, request, "result", `{"contents":[{"uri":"`+uri+`","mimeType":"image/png","blob":"`+program+`"}]}`)
		}
		return respond(w, request, "error", `{"code":-32002,"message":"not found"}`)
	}).start(t)
	options.Only = []string{"contents"}
	if got := strings.Join(serious(mustScan(t, options)), ", "); got != "security/disguised-content app://a, security/hidden-resource app://admin" {
		t.Error(got)
	}
}
