package proxy

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
	"github.com/mcpvigil/mcpvigil/record"
)

// purpose is why a path of a server is forwarded.
type purpose int

const (
	forNothing  purpose = iota
	forExtra            // the config adds it; recorded if it carries MCP
	forOAuth            // never recorded
	forMetadata         // OAuth discovery; never recorded
	forMessages         // where HTTP+SSE clients POST
	forMCP
)

var wellKnown = [...]string{
	resourceMetadata, "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration",
}

// oauthPaths are the defaults of 2025-03-26, and the routes that the SDKs' own
// authorization servers add. Others are learned from the server's metadata.
var oauthPaths = [...]string{"/authorize", "/token", "/register", "/revoke", "/consent", "/auth/callback", "/oauth", "/oauth2"}

// destination is where a request goes. Its zero value is nowhere.
type destination struct {
	route   *route
	purpose purpose
	path    string // on the server, escaped
	prefix  string // what the agent puts before the server's paths
	// fallbacks are further paths to try while discovery gets a 404.
	fallbacks []string
	// forward is set if the agent uses the server's own URLs, which we then leave alone.
	forward bool
}

// match finds the destination of a request to the main listener.
func (rt *routing) match(r *http.Request) destination {
	public := r.URL.EscapedPath()
	if len(rt.byHost) > 0 {
		if route := rt.byHost[hostguard.HostName(r.Host)]; route != nil {
			return route.at("", public)
		}
	}
	if rt.only != nil {
		// It is under /NAME too, so that its agents need not move as other targets come and go.
		to := rt.only.at("", public)
		if to.purpose == forNothing || (to.purpose == forMetadata && strings.HasSuffix(public, rt.only.namePrefix()+rt.only.endpoint)) {
			if named := rt.byPrefix(public); named.purpose != forNothing {
				return named
			}
		}
		return to
	}
	return rt.byPrefix(public)
}

func (rt *routing) byPrefix(public string) destination {
	// RFC 9728 and RFC 8414 put the well-known part before a resource's path, and so before our prefix.
	for _, document := range wellKnown {
		if rest, found := cutSegments(public, document); found {
			route, suffix := rt.named(rest)
			if route == nil {
				return destination{}
			}
			to := route.at(route.namePrefix(), document+strings.TrimSuffix(suffix, "/"))
			to.fallbacks = []string{public, document}
			return to
		}
	}
	route, rest := rt.named(public)
	if route == nil {
		return destination{}
	}
	return route.at(route.namePrefix(), rest)
}

// named splits /NAME off a path.
func (rt *routing) named(public string) (_ *route, rest string) {
	escaped, _, _ := strings.Cut(strings.TrimPrefix(public, "/"), "/")
	name, _ := url.PathUnescape(escaped)
	if route := rt.byName[name]; route != nil && (route.prefix != "" || route == rt.only) {
		return route, public[1+len(escaped):]
	}
	return nil, ""
}

func (r *route) namePrefix() string { return "/" + url.PathEscape(r.name) }

// at returns the destination of one of the server's paths.
func (r *route) at(prefix, serverPath string) destination {
	if r == nil {
		return destination{}
	}
	if serverPath == "" {
		serverPath = "/"
	}
	return destination{route: r, purpose: r.purposeOf(serverPath), path: serverPath, prefix: prefix}
}

func (r *route) isEndpoint(serverPath string) bool {
	return strings.TrimSuffix(serverPath, "/") == strings.TrimSuffix(r.endpoint, "/")
}

func (r *route) purposeOf(serverPath string) purpose {
	bare := strings.TrimSuffix(serverPath, "/")
	if r.isEndpoint(serverPath) {
		return forMCP
	}
	if r.client == nil || escapesPrefix(serverPath) {
		return forNothing
	}
	if learned, found := r.learned.Get(serverPath); found {
		return learned
	}
	under := func(prefix string) bool {
		_, found := cutSegments(serverPath, prefix)
		return found
	}
	switch {
	case slices.ContainsFunc(wellKnown[:], under),
		slices.ContainsFunc(wellKnown[:], func(document string) bool { return bare == path.Join(r.endpoint, document) }):
		return forMetadata
	case r.isUsualMessagePath(bare):
		return forMessages
	case slices.ContainsFunc(oauthPaths[:], under):
		return forOAuth
	case slices.ContainsFunc(r.config.Paths, under):
		return forExtra
	}
	return forNothing
}

// isUsualMessagePath knows the SDKs' message paths, so that a POST finds its
// way after a restart and on a replica that did not carry the stream.
func (r *route) isUsualMessagePath(bare string) bool {
	folder, last := path.Split(strings.TrimSuffix(r.endpoint, "/"))
	return (last == "sse" || r.config.Transport == record.TransportSSE) && (bare == folder+"message" || bare == folder+"messages")
}

// learn forwards a path that the server has sent a client to.
func (r *route) learn(serverPath string, use purpose) {
	const longest = 2048
	if known := r.purposeOf(serverPath); known != forMCP && known != use && len(serverPath) <= longest {
		r.learned.Add(serverPath, use)
	}
}

// cutSegments is strings.CutPrefix for whole path segments.
func cutSegments(whole, prefix string) (rest string, found bool) {
	rest, found = strings.CutPrefix(whole, strings.TrimSuffix(prefix, "/"))
	return rest, found && (rest == "" || rest[0] == '/')
}

// escapesPrefix reports whether a server might resolve the path to one outside its
// prefix. Servers differ on escapes, backslashes and "..;".
func escapesPrefix(escaped string) bool {
	decoded, err := url.PathUnescape(escaped)
	if twice, again := url.PathUnescape(decoded); again == nil {
		decoded = twice
	}
	return err != nil || strings.Contains(decoded, "/..") || strings.Contains(decoded, `\`)
}
