package proxy

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpvigil/mcpvigil/proxy/internal/bridge"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
)

// maxLearnedPaths bounds the paths that a server's replies open. Some legacy
// servers give each session a path of its own.
const maxLearnedPaths = 4096

// reachability is what the latest attempt on a target showed.
type reachability = int32

const (
	untried reachability = iota
	reachable
	unreachable
)

// target is what is known about one server. It outlives a reload that leaves
// the server the same.
type target struct {
	name    string
	logger  *slog.Logger
	table   *pairing.Table
	command *bridge.Bridge // nil for a URL
	learned *lru.Cache[string, purpose]
	// legacy maps the endpoint of each open HTTP+SSE stream to its *inflight.
	legacy        sync.Map
	legacyStreams atomic.Int64
	// explained is set once the operator has been told that OAuth cannot work as configured.
	explained atomic.Bool

	report    func(target string, up bool)
	state     atomic.Int32
	drops     drops
	mu        sync.Mutex // orders the reports
	retiredAt time.Time
	closed    sync.Once
}

func (p *Proxy) newTarget(name string) *target {
	learned, _ := lru.New[string, purpose](maxLearnedPaths) // only a size below 1 fails
	return &target{
		name: name, logger: p.options.Logger.With("target", name), report: p.options.Upstream,
		table: pairing.NewTable(name, p.options.Observe), learned: learned,
	}
}

// setUp reports a change of reachability.
func (t *target) setUp(up bool) (changed bool) {
	state := unreachable
	if up {
		state = reachable
	}
	if t.state.Load() == state {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.state.Swap(state)
	if before == state || !t.retiredAt.IsZero() {
		return false
	}
	if before == unreachable {
		t.logger.Info("the server is reachable again")
	}
	t.report(t.name, up)
	return true
}

func (t *target) retire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retiredAt = time.Now()
}

func (t *target) close() {
	t.closed.Do(func() {
		if t.command != nil {
			t.command.Close()
		}
		t.table.Close()
	})
}
