package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestBadStartsNameTheirCause(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	folder, stub := product.NewFolder(t), product.NewStub(t)
	misspelt := folder.WriteFile("misspelt.yaml", "targets:\n  a:\n    ulr: "+stub.Endpoint+"\n")
	badURL := folder.WriteFile("url.yaml", "targets:\n  a:\n    url: 127.0.0.1:3000/mcp\n")
	badFolder := folder.WriteFile("cwd.yaml", "targets:\n  a: {command: [go], cwd: absent}\n")
	free := product.FreeAddress(t)
	for _, bad := range []struct{ args, want []string }{
		{[]string{"--config", misspelt}, []string{"misspelt.yaml:3", `"url"`}},
		{[]string{"--config", badURL}, []string{"url.yaml:3", "http://"}},
		{[]string{"--config", "absent.yaml"}, []string{"absent.yaml"}},
		{[]string{"--upstream", stub.Endpoint, "--listen", taken.Addr().String()}, []string{taken.Addr().String(), "--listen"}},
		{[]string{"--upstream", stub.Endpoint, "--admin-listen", taken.Addr().String()}, []string{taken.Addr().String(), "--admin-listen"}},
		{[]string{"--", "no-such-program-here"}, []string{"no-such-program-here"}},
		{nil, []string{"--upstream"}},
		{[]string{"--upstream", "localhost:3000"}, []string{"--upstream:", "http://"}},
		{[]string{"--upstream", stub.Endpoint, "--upstream", stub.Endpoint}, []string{"--config"}},
		{[]string{"--upstream", "http://" + free + "/mcp", "--listen", free}, []string{"mcpvigil itself", free}},
		{[]string{"--config", badFolder}, []string{"cwd.yaml:2", "absent", "not a folder"}},
	} {
		got := folder.Run(append([]string{"serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"}, bad.args...)...)
		mustEqual(t, strings.Join(bad.args, " "), got.Status, 2)
		mustContain(t, got.Stderr, bad.want...)
	}
	if _, err := os.Stat(folder.Dir); err == nil {
		t.Error("a start that failed made a data folder")
	}
}

func TestASecondDaemonOnOneFolderIsRefused(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	folder.Serve("--upstream", stub.Endpoint)
	got := folder.Run("serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--upstream", stub.Endpoint)
	mustEqual(t, "status", got.Status, 2)
	mustContain(t, got.Stderr, "another mcpvigil", "--data-dir")
	mustEqual(t, "findings of the first", len(folder.Findings()), 0)
}

func TestADeadUpstreamIsAnErrorThatTheAgentCanRead(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon := folder.Serve("--upstream", stub.Endpoint)
	url := daemon.URL("default")
	product.Echo(t, url, "first")
	mustEqual(t, "up", daemon.Metric("mcpvigil_upstream_up"), 1)

	stub.Close()
	mustContain(t, product.Echo(t, url, "second"), `"jsonrpc":"2.0"`, `"error"`, `"code"`)
	product.Eventually(t, "the failure is recorded", func() bool { return len(folder.Traffic("--outcome=transport_error")) == 1 })
	mustEqual(t, "up", daemon.Series("mcpvigil_upstream_up")[0], `mcpvigil_upstream_up{target="default"} 0`)
	status, _ := daemon.Request(http.MethodGet, "/readyz", "")
	mustEqual(t, "readiness", status, http.StatusOK)
}

func TestMalformedJSONIsRelayedAndReported(t *testing.T) {
	const broken = `{"jsonrpc":"2.0","id":1,"result":{`
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, broken)
	}))
	defer upstream.Close()
	folder := product.NewFolder(t)
	daemon := folder.Serve("--upstream", upstream.URL+"/mcp")
	mustEqual(t, "the reply", product.Echo(t, daemon.URL("default"), "x"), broken)
	daemon.Stop()
	mustEqual(t, "the recording", string(folder.Traffic()[0].Response.Raw), broken)
	found := folder.Findings("--rule=protocol/*")
	if len(found) == 0 || found[0].Fault != record.Server {
		t.Errorf("found %+v", found)
	}
}

func TestSIGTERMDrainsCallsAndFlushesTheRecording(t *testing.T) {
	stub := product.NewStub(t)
	arrived, release := make(chan struct{}), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-release
		stub.ServeHTTP(w, r)
	}))
	defer slow.Close()
	folder := product.NewFolder(t)
	daemon := folder.Serve("--upstream", slow.URL+"/mcp")
	url, reply := daemon.URL("default"), make(chan string)
	go func() { reply <- product.Echo(t, url, "in flight") }()
	<-arrived
	daemon.Signal(syscall.SIGTERM)
	product.Eventually(t, "readiness fails", func() bool {
		status, _ := daemon.Request(http.MethodGet, "/readyz", "")
		return status == http.StatusServiceUnavailable
	})
	close(release)
	mustContain(t, <-reply, "in flight")
	mustEqual(t, "status", daemon.Wait(), 0)
	mustEqual(t, "recorded calls", len(folder.Traffic("--outcome=ok")), 1)
}

func TestSeveralTargetsKeepApartAndGaugesSurviveARestart(t *testing.T) {
	folder, first, second := product.NewFolder(t), product.NewStub(t), product.NewStub(t)
	config := folder.WriteFile("config.yaml", "targets:\n  a: {url: "+first.Endpoint+"}\n  b: {url: "+second.Endpoint+"}\n")
	daemon := folder.Serve("--config", config)
	mustContain(t, daemon.URL("b"), "/b/mcp")
	product.Send(t, daemon.URL("b"), "tools/list")
	product.Echo(t, daemon.URL("a"), "plain")
	product.Echo(t, daemon.URL("b"), mcptest.NewSecrets(1).GitHub())
	product.Eventually(t, "both calls are counted", func() bool { return daemon.Metric("mcpvigil_exchanges_recorded_total") == 3 })
	mustEqual(t, "b's calls", daemon.Metric("mcpvigil_requests_total", `target="b"`, `tool="echo"`, `outcome="ok"`), 1)
	mustEqual(t, "a's leaks", daemon.Metric("mcpvigil_findings_open", `target="a"`, `rule="leak/secret"`), 0)
	leaks := daemon.Metric("mcpvigil_findings_open", `target="b"`, `rule="leak/secret"`)
	daemon.Kill()

	again := folder.Serve("--config", config).Metric("mcpvigil_findings_open", `target="b"`, `rule="leak/secret"`)
	if leaks == 0 || again != leaks {
		t.Errorf("%v leaks before the restart, %v after", leaks, again)
	}
}

func TestReloadAddsATargetAndABadConfigChangesNothing(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	targets := "targets:\n  a: {url: " + stub.Endpoint + "}\n  b: {url: " + stub.Endpoint + "}\n"
	config := folder.WriteFile("config.yaml", targets)
	daemon := folder.Serve("--config", config)
	added := strings.Replace(daemon.URL("a"), "/a/", "/c/", 1)

	folder.WriteFile("config.yaml", targets+"  c: {ulr: x}\n")
	got := folder.Run("config", "reload")
	mustEqual(t, "status", got.Status, 2)
	mustContain(t, got.Stderr, "config.yaml:4", "old config")
	mustEqual(t, "check", folder.Run("config", "check", config).Status, 2)
	mustEqual(t, "gauge", daemon.Metric("mcpvigil_config_last_reload_successful"), 0)
	mustContain(t, product.Echo(t, daemon.URL("a"), "still here"), "still here")

	folder.WriteFile("config.yaml", targets+"  c: {url: "+stub.Endpoint+"}\n")
	mustContain(t, folder.Must("config", "check", config), "3 targets")
	daemon.Signal(syscall.SIGHUP)
	product.Eventually(t, "the reload", func() bool { return daemon.Metric("mcpvigil_config_last_reload_successful") == 1 })
	mustContain(t, product.Echo(t, added, "new"), `"new"`)
	product.Eventually(t, "its call is recorded", func() bool { return len(folder.Traffic("--target=c")) == 1 })
}

func TestCommandsKeepTheCapsThatTheFolderWasServedWith(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	config := folder.WriteFile("config.yaml", "recording: {max_size: 3GiB, max_age: 90d}\ntargets: {a: {url: '"+stub.Endpoint+"?key=hunter2'}}")
	folder.Serve("--config", config).Stop()
	folder.Findings()
	kept, err := os.ReadFile(folder.Dir + "/last-served.yaml")
	if err != nil || strings.Contains(string(kept), "hunter2") {
		t.Errorf("%v: %s", err, kept)
	}
	mustContain(t, string(kept), "3221225472", "2160h")
}

func TestAReloadKeepsAnAddressOrSaysThatItMoved(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	one := "targets:\n  a: {url: " + stub.Endpoint + "}\n"
	daemon := folder.Serve("--config", folder.WriteFile("config.yaml", one))
	named := strings.TrimSuffix(daemon.URL("a"), "/mcp") + "/a/mcp"

	folder.WriteFile("config.yaml", one+"  b: {url: "+stub.Endpoint+"}\n")
	folder.Must("config", "reload")
	mustContain(t, daemon.URL("b"), "/b/mcp")
	daemon.Await("the warning", func() bool { return strings.Contains(daemon.Output(), "target=a url="+named) })

	folder.WriteFile("config.yaml", one)
	folder.Must("config", "reload")
	mustContain(t, product.Echo(t, named, "not moved"), "not moved")
}

func TestTheLogMasksWhatARefusalQuotes(t *testing.T) {
	folder, stub := product.NewFolder(t), product.NewStub(t)
	daemon, secret := folder.Serve("--upstream", stub.Endpoint), mcptest.NewSecrets(1).GitHub()
	request := product.NewRequest(t, daemon.URL("default"), "tools/list")
	request.Header.Set("Origin", "https://app.test/"+secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	daemon.Stop()
	mustContain(t, daemon.Output(), "refused a request")
	mustLack(t, daemon.Output(), secret)
}

func TestTheDaemonsProbesAvoidItsOwnForwardProxy(t *testing.T) {
	folder, stub, forward := product.NewFolder(t), product.NewStub(t), product.FreeAddress(t)
	folder.Env = append(folder.Env, "HTTP_PROXY=http://"+forward, "NO_PROXY=", "no_proxy=")
	// Proxy variables do not apply to 127.0.0.1, but do to this other name of the stub.
	folder.Serve("--forward-listen", forward, "--upstream", strings.Replace(stub.Endpoint, "127.0.0.1", "0.0.0.0", 1))
	folder.Must("health", "default")
	mustEqual(t, "live exchanges", len(folder.Traffic()), 0)
}
