package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// brokenStub is a Stub whose tool calls can be made to fail as "isError", "500" or "hang".
type brokenStub struct {
	*product.Stub
	url      string
	fault    atomic.Value
	lastText atomic.Value
}

func newBrokenStub(t *testing.T) *brokenStub {
	b := &brokenStub{Stub: product.NewStub(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		root, _ := wire.Parse(body)
		var fault any
		if root.Get("method").Is("tools/call") {
			fault = b.fault.Load()
			b.lastText.Store(root.Get("params").Get("arguments").Get("text").Text())
		}
		switch fault {
		case "isError":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":"It went wrong."}]}}`, root.Get("id").Raw())
		case "500":
			w.WriteHeader(http.StatusInternalServerError)
		case "hang":
			<-r.Context().Done()
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			b.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	b.url = server.URL + "/mcp"
	return b
}

func targetOf(t *testing.T, daemon *product.Daemon, name string) monitor.Target {
	t.Helper()
	_, answer := daemon.API(http.MethodGet, "targets/"+name, "")
	return product.Decode[monitor.Target](t, answer)
}

func callUntil(ctx context.Context, t *testing.T, url string) {
	if response, err := http.DefaultClient.Do(product.NewRequest(t, url, "tools/call", "echo", `{"text":"hello"}`).WithContext(ctx)); err == nil {
		response.Body.Close()
	}
}

func TestFailingCallsShowInTheStateTheReportAndTheMetrics(t *testing.T) {
	folder, stub := product.NewFolder(t), newBrokenStub(t)
	daemon := folder.Serve("--upstream", stub.url)
	url := daemon.URL("default")
	product.Send(t, url, "tools/list")
	for _, fault := range []string{"isError", "500", "hang"} {
		for range 10 {
			product.Echo(t, url, "hello")
		}
		product.Eventually(t, "up before "+fault, func() bool { return targetOf(t, daemon, "default").State == monitor.TargetUp })
		stub.fault.Store(fault)
		product.Eventually(t, "failing by "+fault, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			callUntil(ctx, t, url)
			return daemon.Metric("mcpvigil_tool_failing", `tool="echo"`) == 1
		})
		mustContain(t, folder.Must("targets"), " failing ", "default: echo is failing since")
		mustContain(t, folder.Must("report", "default"), "FAILING under", "Trust L2", "echo is failing")
		result := product.Decode[record.Result](t, folder.Must("report", "default", "--format=json"))
		mustEqual(t, "the verdict and the standing", fmt.Sprint(result.Verdict, " ", result.Standing), "pass failing")
		stub.fault.Store("")
	}
}

func TestCallsThatNeverEndAreAnOutage(t *testing.T) {
	t.Parallel() // it mostly waits
	folder, stub := product.NewFolder(t), newBrokenStub(t)
	daemon := folder.Serve("--upstream", stub.url)
	url := daemon.URL("default")
	for range 10 {
		product.Echo(t, url, "hello")
	}
	stub.fault.Store("hang")
	for range 5 {
		go callUntil(t.Context(), t, url)
	}
	product.Eventually(t, "the hang is seen", func() bool { return targetOf(t, daemon, "default").State == monitor.TargetFailing })
}

func TestWhatWasNeverTriedIsUnknownAndNotTested(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint, "--enforce")
	mustBeUnknown := func() {
		t.Helper()
		target := targetOf(t, daemon, "default")
		mustEqual(t, "the state", target.State, monitor.TargetUnknown)
		mustEqual(t, "up", target.Up, nil)
		mustEqual(t, "series", len(daemon.Series("mcpvigil_upstream_up")), 0)
	}
	mustBeUnknown()
	mustContain(t, folder.Must("targets"), "not tested", "unknown", "enforced")
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		report := folder.Must("report", "default", "--format="+format)
		mustContain(t, strings.ToLower(report), "not tested")
		for _, claim := range []string{"PASS", ">Pass<", "Untrusted", "Trust L1"} {
			mustLack(t, report, claim)
		}
	}
	result := product.Decode[record.Result](t, folder.Must("report", "default", "--format=json"))
	mustEqual(t, "the verdict and the standing", fmt.Sprint(result.Verdict, " ", result.Standing), "pass not-tested")

	stub.Close()
	product.Echo(t, daemon.URL("default"), "hello")
	mustEqual(t, "the state", targetOf(t, daemon, "default").State, monitor.TargetDown)
	daemon.Stop()
	daemon = folder.Serve("--upstream", stub.Endpoint)
	mustBeUnknown()
}

func TestCanariesSeeAnIdleServersOutage(t *testing.T) {
	t.Parallel() // it mostly waits
	folder, given, recorded := product.NewFolder(t), newBrokenStub(t), newBrokenStub(t)
	daemon := folder.Serve("--config", folder.WriteFile("config.yaml", fmt.Sprintf(`targets:
  given: {url: %q, active: {calls: read-only, canaries: [{tool: echo, arguments: '{"text": "chirp"}', every: 1s, timeout: 2s}]}}
  recorded: {url: %q, active: {calls: read-only, canaries: [{tool: echo, every: 1s}]}}`, given.url, recorded.url)))
	await := func(target string, want int) {
		t.Helper()
		line := fmt.Sprintf(`mcpvigil_canary_success{target=%q,tool="echo"} %d`, target, want)
		product.Eventually(t, line, func() bool { return slices.Contains(daemon.Series("mcpvigil_canary_success"), line) })
	}
	await("given", 1)
	mustEqual[any](t, "the argument", given.lastText.Load(), "chirp")
	mustEqual(t, "timed", daemon.Metric("mcpvigil_canary_duration_seconds") > 0, true)
	mustEqual(t, "live calls", daemon.Metric("mcpvigil_requests_total"), 0)
	for _, fault := range []string{"isError", "500", "hang"} {
		given.fault.Store(fault)
		await("given", 0)
		mustContain(t, folder.Must("targets"), "the canary of echo is failing")
		given.fault.Store("")
		await("given", 1)
	}

	mustEqual(t, "before any call is recorded", targetOf(t, daemon, "recorded").Canaries[0].State, monitor.CanaryUnknown)
	product.Echo(t, daemon.URL("recorded"), "from an agent")
	product.Echo(t, daemon.URL("recorded"), mcptest.NewSecrets(1).GitHub())
	await("recorded", 1)
	product.Eventually(t, "the call without a secret is sent", func() bool { return recorded.lastText.Load() == "from an agent" })

	folder.Must("block", "echo", "--target=given", "--reason=It is under review.")
	product.Eventually(t, "a blocked tool's canary rests", func() bool { return targetOf(t, daemon, "given").Canaries[0].State == monitor.CanaryUnknown })
	mustContain(t, folder.Must("targets"), "given: blocked: echo")
}

func TestACanaryBeyondTheCeilingStopsTheStart(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	stub.Describe("Deletes the record that the text names.")
	for _, calls := range []string{"none", "read-only"} {
		config := fmt.Sprintf(`targets: {shop: {url: %q, active: {calls: %s, canaries: [{tool: echo, arguments: '{"text": "a"}'}]}}}`, stub.Endpoint, calls)
		outcome := folder.Run("serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--config", folder.WriteFile("config.yaml", config))
		mustEqual(t, "status", outcome.Status, 2)
		mustContain(t, outcome.Stderr, "targets.shop.active.canaries.0", "active.calls")
	}
	mustEqual(t, "calls", stub.Calls.Load(), 0)
}
