package bridge

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
)

func TestAMissingCommandIsNamedBeforeAnyRequest(t *testing.T) {
	_, err := New(Options{Target: configs.Target{Command: []string{"no-such-server"}, Source: "mcp.json:4"}})
	expect(t, errors.Is(err, process.ErrNotFound), true)
	expectIn(t, fmt.Sprint(err), "mcp.json:4: ", "no-such-server")
}

func TestAnOlderServerSendsClientsBackToTheHandshake(t *testing.T) {
	for _, mode := range []string{legacy, silent, brittle} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t, mode, configs.Children{})
			if mode == silent {
				r.probeTimeout = 50 * time.Millisecond
			}
			for range 2 {
				refused := r.stateless(t).request("1", methodDiscover, "", "")
				expect(t, refused.status, http.StatusBadRequest)
				expectIn(t, refused.next(), "-32600", "Send initialize first")
			}
			expect(t, r.open(t, "2024-11-05").call("1", "echo", "{}", "").next(), result("1", "{}"))
		})
	}
}

func TestAtTheCapAnIdleSessionMakesWayAndABusyOneDoesNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, legacy, configs.Children{Max: 2})
	busy, idle := r.open(t, "2025-11-25"), r.open(t, "2025-11-25")
	busy.hold("1", "{}")
	newcomer := r.open(t, "2025-11-25")
	mcptest.AwaitExit(t, idle.pid)
	expect(t, idle.call("1", "echo", "{}", "").status, http.StatusNotFound)
	expect(t, busy.state("held"), "1")

	newcomer.send(http.MethodGet, "")
	refused := r.stateless(t).send(http.MethodPost, initializeAs("2025-11-25"))
	expect(t, refused.status, http.StatusServiceUnavailable)
	expectIn(t, refused.next(), "children.max")
}

func TestIdleChildrenAreReapedAndWorkingOnesKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, dualEra, configs.Children{IdleTimeout: 2 * time.Second})
	busy := r.open(t, "2025-11-25")
	busy.hold("1", "{}")
	idle, stateless := r.open(t, "2025-11-25"), r.stateless(t)
	shared := stateless.state("pid")
	mcptest.AwaitExit(t, idle.pid)
	mcptest.AwaitExit(t, shared)
	expect(t, busy.state("pid"), busy.pid)
	expect(t, stateless.call("1", "echo", "{}", "").next(), result("1", "{}"))
}

func TestACommandThatKeepsFailingIsStartedLessAndLessOften(t *testing.T) {
	t.Parallel()
	r := newRig(t, stillborn, configs.Children{})
	attempt := func() string { return fmt.Sprint(r.stateless(t).send(http.MethodPost, initializeAs("2025-11-25")).err) }
	for _, want := range []time.Duration{firstDelay, 2 * firstDelay, 4 * firstDelay} {
		expectIn(t, attempt(), "exit status 3")
		r.Bridge.mu.Lock()
		expect(t, r.sessionBackoff.delay, want)
		r.Bridge.mu.Unlock()
	}
	expectIn(t, r.reports(), "up=false", "cannot read settings.toml")
	r.Bridge.mu.Lock()
	for range 20 {
		r.sessionBackoff.fail(r.sessionBackoff.cause)
	}
	expect(t, r.sessionBackoff.delay, longestDelay)
	r.Bridge.mu.Unlock()
	expectIn(t, attempt(), "exit status 3", "will not be started again for")
}

func TestCloseEndsEveryCallAndChild(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, c, other *client) {
		pids := []string{c.state("pid"), other.state("pid")}
		held := c.hold("1", "{}")
		r.Close()
		expectIn(t, held.next(), `"id":1,"error"`)
		for _, pid := range pids {
			mcptest.AwaitExit(t, pid)
		}
		expect(t, r.stateless(t).send(http.MethodPost, initializeAs("2025-11-25")).err, errClosed)
	})
}
