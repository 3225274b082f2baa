// Package proxy relays MCP traffic unchanged, and hands a copy of each
// exchange to an observer. A Proxy is a reverse and a forward proxy for HTTP
// agents; Wrap does the same for a server that an agent starts on stdio.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/openfiles"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxRequestHeader = 256 << 10
	headerTimeout    = 30 * time.Second
	// agentIdleTimeout is longer than any load balancer's, so that they close first.
	agentIdleTimeout    = 15 * time.Minute
	maintenanceInterval = 5 * time.Second
)

// Options configures a Proxy.
type Options struct {
	// Config gives the targets, the allowed hosts and origins, the limits, the
	// certificate and the hosts to tunnel to. A limit of zero is the default.
	Config configs.Config
	// Observe receives every exchange as it ends, unredacted. It is called on
	// the way of traffic, by many goroutines, and must not block. The exchange
	// is its own, but for the bytes of the messages, which it may only read.
	Observe func(*record.Exchange)
	// Upstream is told when a target is first found reachable or not, and of
	// each change. It must not block.
	Upstream func(target string, up bool)
	// Gate is asked for a target's gate as each request arrives, and while an
	// HTTP+SSE stream has none. Nil, or a nil answer, relays everything unchanged.
	Gate func(target string) Gate
	// Logger receives warnings about refused requests and failing targets.
	Logger *slog.Logger

	withWaiting //nolint:unused // private.Get reads it
}

// Proxy relays HTTP traffic to its targets. End its use with Shutdown.
type Proxy struct {
	options  Options
	routing  atomic.Pointer[routing]
	inflight inflightSet
	tunnels  tunnels
	refusals *rate.Limiter // how often a refusal is logged
	refused  atomic.Int64  // requests for which there was no room

	files         openfiles.Shares
	connections   openfiles.Limiter
	errOutOfFiles error
	withResources //nolint:unused // read through private.Get

	stopMaintenance context.CancelFunc
	maintenance     sync.WaitGroup

	mu      sync.Mutex
	closing bool
	servers []*http.Server
	retired []*target // replaced by Reload, and perhaps still in use
}

// New returns a Proxy. It connects to no server and starts no command yet.
func New(options Options) (*Proxy, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Observe == nil {
		options.Observe = func(*record.Exchange) {}
	}
	if options.Upstream == nil {
		options.Upstream = func(string, bool) {}
	}
	p := &Proxy{options: options, refusals: rate.NewLimiter(rate.Every(10*time.Second), 10)}
	p.fitOpenFiles(openfiles.Limit())
	private.Set(p, p.resources)
	routing, err := p.newRouting(options.Config, &routing{})
	if err != nil {
		return nil, err
	}
	p.routing.Store(routing)
	ctx, cancel := context.WithCancel(context.Background())
	p.stopMaintenance = cancel
	p.maintenance.Go(func() { p.runMaintenance(ctx) })
	p.maintenance.Go(func() { p.watchCertificates(ctx) })
	return p, nil
}

// ServeHTTP relays one request as the main listener would.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routing := p.routing.Load()
	p.serveReverse(w, r, routing, routing.match(r))
}

func (p *Proxy) serveReverse(w http.ResponseWriter, r *http.Request, routing *routing, to destination) {
	if reason := routing.guard.Check(r); reason != "" {
		p.refuse(w, http.StatusForbidden, reason)
		return
	}
	p.relay(w, r, routing, to)
}

// Serve is the main listener, with TLS if that is configured. It returns nil
// after Shutdown.
func (p *Proxy) Serve(l net.Listener) error { return p.serve(l, p, true) }

// ServeTarget serves one target, at its server's own paths, on a listener of its own.
func (p *Proxy) ServeTarget(name string, l net.Listener) error {
	return p.serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routing := p.routing.Load()
		p.serveReverse(w, r, routing, routing.byName[name].at("", r.URL.EscapedPath()))
	}), true)
}

func (p *Proxy) serve(l net.Listener, handler http.Handler, mayUseTLS bool) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxRequestHeader, ConnState: p.connections.ConnState,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: agentIdleTimeout,
		ErrorLog: slog.NewLogLogger(p.options.Logger.Handler(), slog.LevelDebug),
	}
	p.mu.Lock()
	if p.closing {
		p.mu.Unlock()
		l.Close()
		return nil
	}
	p.servers = append(p.servers, server)
	p.mu.Unlock()

	var err error
	if mayUseTLS && p.routing.Load().certificates.Certificate() != nil {
		server.TLSConfig = &tls.Config{
			MinVersion: tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
				return p.routing.Load().certificates.Certificate(), nil
			},
		}
		err = server.ServeTLS(l, "", "")
	} else {
		err = server.Serve(l)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Path returns the path at which a target's MCP endpoint is served, or "" for
// an unknown target.
func (p *Proxy) Path(target string) string {
	route := p.routing.Load().byName[target]
	if route == nil {
		return ""
	}
	return route.prefix + route.endpoint
}

// Reload puts a new config in force, and reads the certificate files again.
// Open requests and streams go on as they began. After an error the old config holds.
func (p *Proxy) Reload(config configs.Config) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closing {
		return errors.New("the proxy is shutting down")
	}
	old := p.routing.Load()
	if (old.certificates.Certificate() == nil) != (config.TLS == configs.ServerTLS{}) {
		return errors.New("tls: switching it on or off needs a restart")
	}
	routing, err := p.newRouting(config, old)
	if err != nil {
		return err
	}
	p.routing.Store(routing)
	for _, route := range old.routes {
		route.closeClient()
		if kept := routing.byName[route.name]; kept == nil || kept.target != route.target {
			route.retire()
			p.retired = append(p.retired, route.target)
		}
	}
	return nil
}

// Shutdown stops listening, closes the standing streams and waits for the
// calls in flight. When ctx ends first it cuts them and returns ctx's error.
// Either way it stops the commands, and Observe is not called afterwards.
func (p *Proxy) Shutdown(ctx context.Context) error {
	p.mu.Lock()
	p.closing = true
	servers := p.servers
	p.mu.Unlock()

	// The servers outlast ctx, so that a call that is cut is told why.
	closeServers, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var stopping sync.WaitGroup
	for _, server := range servers {
		stopping.Go(func() {
			if server.Shutdown(closeServers) != nil {
				server.Close()
			}
		})
	}
	err := p.inflight.drain(ctx)
	// The last replies need a moment to leave. A connection that has sent no
	// request yet would hold a server for seconds.
	defer time.AfterFunc(flushGrace, cancel).Stop()
	stopping.Wait()
	p.tunnels.closeAll()
	p.stopMaintenance()
	p.maintenance.Wait()
	p.closeTargets()
	return err
}

func (p *Proxy) closeTargets() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, route := range p.routing.Load().routes {
		route.closeClient()
		p.retired = append(p.retired, route.target)
	}
	var closing sync.WaitGroup
	for _, target := range p.retired {
		closing.Go(target.close)
	}
	closing.Wait()
	p.retired = nil
}

// runMaintenance expires what waits too long, looks after targets that are down, and
// closes retired ones once their last stream has ended.
func (p *Proxy) runMaintenance(ctx context.Context) {
	ticker := time.NewTicker(maintenanceInterval)
	defer ticker.Stop()
	for before := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			p.reportWaiting(before, now)
			before = now
			p.maintain(ctx, now)
		}
	}
}

func (p *Proxy) maintain(ctx context.Context, now time.Time) {
	var work sync.WaitGroup
	defer work.Wait()
	p.inflight.stopStalled(now)
	for _, route := range p.routing.Load().routes {
		route.table.Sweep(now)
		work.Go(func() { route.recheck(ctx) })
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var inUse []*target
	for _, target := range p.retired {
		// A request that was routed just before the reload may not be counted yet.
		if now.Sub(target.retiredAt) < time.Second || p.inflight.uses(target) {
			inUse = append(inUse, target)
		} else {
			work.Go(target.close)
		}
	}
	p.retired = inUse
}
