package daemon

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/storage"
)

// rig is a daemon whose reloads read config.
type rig struct {
	*Daemon
	config configs.Config
}

func newRig(t *testing.T, targets map[string]configs.Target) *rig {
	r := &rig{config: configs.Default()}
	r.config.DataDir, r.config.Listen, r.config.AdminListen, r.config.Targets = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", targets
	var err error
	r.Daemon, err = Start(Options{Config: r.config, Load: func() (configs.Config, error) { return r.config, nil }, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.stop() })
	return r
}

func (r *rig) reloadWith(targets map[string]configs.Target) error {
	r.config.Targets = targets
	return r.Reload("test")
}

// call calls the tool refund.
func (r *rig) call(t *testing.T, target string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	r.proxy.ServeHTTP(answer, product.NewRequest(t, "http://127.0.0.1/"+target+"/mcp", "tools/call", "refund", "{}"))
	return answer
}

// countingServer answers every call, and counts them.
func countingServer(t *testing.T) (url string, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/mcp", calls
}

var noRefunds = configs.ToolLists{Deny: []string{"refund"}}

func TestNoCallSlipsThroughAReload(t *testing.T) {
	const rounds, callers, bystanders = 20, 4, 100
	open, _ := countingServer(t)
	guarded, slipped := countingServer(t)
	// Each round adds a target, drops the last one's, and moves another to the guarded server.
	targetsOf := func(round int) map[string]configs.Target {
		targets := map[string]configs.Target{
			fmt.Sprint("added", round):   {URL: guarded, Tools: noRefunds},
			fmt.Sprint("moved", round):   {URL: guarded, Tools: noRefunds},
			fmt.Sprint("moved", round+1): {URL: open},
		}
		for i := range bystanders { // they draw out the proxy's reload
			targets[fmt.Sprint("idle", i)] = configs.Target{URL: open}
		}
		return targets
	}
	r := newRig(t, targetsOf(0))
	for round := 1; round <= rounds; round++ {
		added := fmt.Sprint("added", round)
		var calling sync.WaitGroup
		for range callers {
			calling.Go(func() {
				for r.proxy.Path(added) == "" && !t.Failed() {
					runtime.Gosched()
				}
				r.call(t, added)
				r.call(t, fmt.Sprint("moved", round))
			})
		}
		if err := r.reloadWith(targetsOf(round)); err != nil {
			t.Error(err)
		}
		calling.Wait()
		if slipped.Load() > 0 || t.Failed() {
			t.Fatalf("round %d: %d denied calls reached the server", round, slipped.Load())
		}
		product.Eventually(t, "every call is recorded", func() bool {
			r.monitor.Settle(t.Context())
			page, err := r.monitor.Store().Exchanges(storage.Query{Target: added, Limit: callers})
			return err == nil && len(page.Exchanges) == callers
		})
	}
}

func TestARemovedTargetKeepsItsGateForWhatWasRouted(t *testing.T) {
	url, _ := countingServer(t)
	r := newRig(t, map[string]configs.Target{"shop": {URL: url, Tools: noRefunds}})
	ofOpenStream := r.gates.For("shop")
	if err := r.reloadWith(map[string]configs.Target{"other": {URL: url}}); err != nil {
		t.Fatal(err)
	}
	if r.gates.For("shop") == nil || ofOpenStream.Admit("tools/call", "refund") == nil {
		t.Error("a denied tool can be called")
	}
	if err := r.reloadWith(map[string]configs.Target{"shop": {URL: url}}); err != nil || r.gates.For("shop") != nil {
		t.Errorf("it came back with its old gate; error: %v", err)
	}
}

func TestAConfigThatTheProxyRefusesChangesNothing(t *testing.T) {
	url, calls := countingServer(t)
	r := newRig(t, map[string]configs.Target{"open": {URL: url}, "shut": {URL: url, Tools: noRefunds}})
	err := r.reloadWith(map[string]configs.Target{
		"open": {URL: url, Tools: noRefunds}, "shut": {URL: url}, "added": {URL: url, Tools: noRefunds},
		"broken": {Command: []string{filepath.Join(t.TempDir(), "missing")}},
	})
	if err == nil || !strings.Contains(err.Error(), "broken") {
		t.Fatalf("the reload gave %v", err)
	}
	if r.call(t, "shut"); calls.Load() != 0 {
		t.Error("a gate was lowered")
	}
	if r.call(t, "open"); calls.Load() != 1 {
		t.Error("a gate was raised")
	}
	if r.call(t, "added").Code != http.StatusNotFound || r.gates.For("added") != nil || r.monitor.CheckTarget("added") == nil {
		t.Error("a target was added")
	}
}
