// Package admin is the admin listener, with its API, and the client that the
// command line reaches it with.
package admin

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
)

const apiRoot = "/api/v1/"

// Options configure a daemon's admin listener.
type Options struct {
	Monitor *monitor.Monitor
	// Tokens can do everything, under any name. The config may add named ones.
	Tokens []string
	// Ready reports whether traffic can be relayed.
	Ready func() bool
	// Reload reads the config again.
	Reload func(actor string) error
}

// Handler serves metrics, health checks, the API and the web view.
func Handler(options Options) http.Handler {
	guarded := http.NewServeMux()
	guarded.Handle("/api/", authenticate(options, apiHandler(options)))
	servePages(guarded)
	policy := contentPolicy()

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", options.Monitor.Metrics())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !options.Ready() {
			http.Error(w, "not relaying", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-store")
		guard := adminGuard(options.Monitor.Config())
		if reason := guard.Check(r); reason != "" {
			writeError(w, &Error{http.StatusForbidden, reason})
			return
		}
		guarded.ServeHTTP(w, r)
	})
	return mux
}

// adminGuard also admits the name in external_url, to which alerts link.
func adminGuard(config configs.Config) hostguard.Guard {
	if external, err := url.Parse(config.ExternalURL); err == nil && external.Host != "" {
		config.AllowedHosts = append(slices.Clip(config.AllowedHosts), external.Host)
		config.AllowedOrigins = append(slices.Clip(config.AllowedOrigins), external.Scheme+"://"+external.Host)
	}
	return hostguard.New(config)
}

// api holds the handlers. Without a daemon only its Monitor is set.
type api struct{ Options }

// route is one operation. Its handler returns what to send as JSON, or a reply.
type route struct {
	method, path string
	handle       func(*http.Request) (any, error)
}

func (a api) routes() []route {
	return []route{
		{http.MethodGet, "status", a.status},
		{http.MethodGet, "me", a.me},
		{http.MethodPost, "reload", a.reload},
		{http.MethodGet, "audit", a.auditLog},
		{http.MethodGet, "fleet", a.fleet},
		{http.MethodGet, "backup", a.backup},
		{http.MethodGet, "ca", a.forwardCA},
		{http.MethodGet, "rules", a.rules},
		{http.MethodGet, "targets", a.targets},
		{http.MethodGet, "targets/{name}", a.target},
		{http.MethodGet, "targets/{name}/series", a.series},
		{http.MethodGet, "targets/{name}/report", a.targetReport},
		{http.MethodGet, "targets/{name}/baseline", a.baseline},
		{http.MethodGet, "targets/{name}/drift", a.drift},
		{http.MethodPost, "targets/{name}/approvals", a.approve},
		{http.MethodPost, "targets/{name}/rejections", a.reject},
		{http.MethodPost, "targets/{name}/reversals", a.undo},
		{http.MethodPost, "targets/{name}/discover", a.discover},
		{http.MethodPost, "targets/{name}/health", a.health},
		{http.MethodPost, "targets/{name}/scans", a.startScan},
		{http.MethodGet, "scans", a.scans},
		{http.MethodGet, "scans/{id}", a.scan},
		{http.MethodDelete, "scans/{id}", a.cancelScan},
		{http.MethodGet, "scans/{id}/report", a.scanReport},
		{http.MethodPost, "targets/{name}/replays", a.startReplay},
		{http.MethodGet, "replays", a.replays},
		{http.MethodGet, "replays/{id}", a.replay},
		{http.MethodDelete, "replays/{id}", a.cancelReplay},
		{http.MethodGet, "replays/{id}/report", a.replayReport},
		{http.MethodGet, "findings", a.findings},
		{http.MethodGet, "findings/{id}", a.finding},
		{http.MethodPut, "findings/{id}/waiver", a.waive},
		{http.MethodDelete, "findings/{id}/waiver", a.liftWaiver},
		{http.MethodGet, "events", a.events},
		{http.MethodGet, "blocks", a.blocks},
		{http.MethodPost, "blocks", a.block},
		{http.MethodDelete, "blocks/{tool}", a.unblock},
		{http.MethodGet, "exchanges", a.exchanges},
		{http.MethodGet, "exchanges/{id}", a.exchange},
		{http.MethodGet, "traffic", a.rows},
		{http.MethodGet, "traffic/{id}", a.detail},
		{http.MethodGet, "timeline", a.timeline},
		{http.MethodGet, "usage", a.usage},
		{http.MethodPost, "erasures", a.erase},
	}
}

// onReplica disables every route that is not about the replica itself.
func (r route) onReplica() route {
	if r.path != "fleet" && r.path != "reload" && r.path != "audit" && r.path != "rules" && r.path != "me" && r.path != "ca" {
		r.handle = func(*http.Request) (any, error) { return nil, monitor.ErrReplica }
	}
	return r
}

func apiHandler(options Options) http.Handler {
	mux := http.NewServeMux()
	allowed, refusals := map[string][]string{}, &monitor.Refusals{Monitor: options.Monitor}
	for _, r := range (api{options}).routes() {
		if options.Monitor.IsReplica() {
			r = r.onReplica()
		}
		mux.Handle(r.method+" "+apiRoot+r.path, r.authorized(refusals))
		allowed[r.path] = append(allowed[r.path], r.method)
	}
	for path, methods := range allowed {
		mux.HandleFunc(apiRoot+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(methods, ", "))
			writeError(w, &Error{http.StatusMethodNotAllowed, fmt.Sprintf("use %s, not %s", strings.Join(methods, " or "), r.Method)})
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, &Error{http.StatusNotFound, fmt.Sprintf("no route is at %q", r.URL.Path)})
	})
	return mux
}
