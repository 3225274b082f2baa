package proxy

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
)

// resolveOnServer resolves an address from a reply, and returns nil if it leads off the server.
func (f *inflight) resolveOnServer(address string) *url.URL {
	resolved, err := f.serverURL().Parse(address)
	if err != nil || address == "" || !f.isServer(resolved) {
		return nil
	}
	resolved.Path = cmp.Or(resolved.Path, "/")
	return resolved
}

// isServer allows for the ways in which a server misnames itself: by another
// name for this machine, by the Host that we sent, or with http behind TLS.
func (f *inflight) isServer(u *url.URL) bool {
	server := f.route.server
	if u.Scheme != server.Scheme && u.Scheme != "http" {
		return false
	}
	sent := cmp.Or(f.route.headers.Get("Host"), server.Host)
	if f.route.config.PreserveHost {
		sent = f.r.Host
	}
	if strings.EqualFold(u.Host, sent) || strings.EqualFold(outbound.Address(u), f.route.address) {
		return true
	}
	local := hostguard.IsLoopback(u.Hostname()) && hostguard.IsLoopback(server.Hostname())
	return u.Port() == server.Port() && (local || u.Hostname() == "0.0.0.0" || u.Hostname() == "::")
}

// resolveOnProxy returns the server's path for an absolute address that already leads to
// us, as from a server that is configured with our public URL.
func (f *inflight) resolveOnProxy(address string) (_ *url.URL, serverPath string) {
	parsed, err := url.Parse(address)
	if err != nil || !strings.EqualFold(parsed.Host, f.r.Host) {
		return nil, ""
	}
	if rest, found := cutSegments(parsed.EscapedPath(), f.prefix); found {
		return parsed, cmp.Or(rest, "/")
	}
	return nil, ""
}

// publicPath is our route to an address on the server. It names no origin, so
// it holds behind any load balancer.
func (f *inflight) publicPath(onServer *url.URL) string {
	public := f.prefix + onServer.EscapedPath()
	if strings.HasPrefix(public, "//") {
		public = "/." + public // else it would name a host
	}
	if query := withoutDefaults(onServer.RawQuery, f.route.server.RawQuery); query != "" {
		public += "?" + query
	}
	if onServer.Fragment != "" {
		public += "#" + onServer.EscapedFragment()
	}
	return public
}

// publicOrigin is the scheme and host that the agent dialled.
func (f *inflight) publicOrigin() string {
	forwarded, _, _ := strings.Cut(f.r.Header.Get("X-Forwarded-Proto"), ",")
	if f.r.TLS != nil || strings.EqualFold(strings.TrimSpace(forwarded), "https") {
		return "https://" + f.r.Host
	}
	return "http://" + f.r.Host
}

func (d destination) hasConfiguredQuery(query string) bool {
	return withoutDefaults(query, d.route.server.RawQuery) != query
}

// mapLocation keeps a client that follows a redirect within the server on our route.
func (f *inflight) mapLocation(response *http.Response) {
	next := f.resolveOnServer(response.Header.Get("Location"))
	if next == nil {
		return
	}
	if f.purpose >= forMessages && keepsMethod(response.StatusCode) {
		f.route.learn(next.EscapedPath(), f.purpose)
	}
	switch {
	case f.forward && (f.hasConfiguredQuery(f.r.URL.RawQuery) || !f.hasConfiguredQuery(next.RawQuery)):
	case !f.forward && (f.screenedRequest || f.route.purposeOf(next.EscapedPath()) != forNothing):
		response.Header.Set("Location", f.publicPath(next))
	default:
		// A page that we do not forward, such as a login form, is still on the server.
		next.RawQuery = withoutDefaults(next.RawQuery, f.route.server.RawQuery)
		response.Header.Set("Location", next.String())
	}
}
