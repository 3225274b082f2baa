package active

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpvigil/mcpvigil/active/internal/link"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// discovery follows a 401 as a client would, up to the point of signing in.
type discovery struct {
	scan   *probe.Scan
	conn   probe.Conn
	target *url.URL
	steps  []HealthStep
}

func walkOAuth(ctx context.Context, s *probe.Scan, header http.Header) []HealthStep {
	conn, err := s.Dial(ctx, "health", func(config *link.Config) { config.Target.Transport = record.TransportHTTP })
	if err != nil {
		return nil
	}
	defer conn.Close()
	target, _ := url.Parse(s.Link.Target.URL) // it has been connected to
	d := &discovery{scan: s, conn: conn, target: target}
	d.authorizationServer(ctx, d.resourceMetadata(ctx, d.challenge(header)))
	return d.steps
}

func (d *discovery) step(name string, ok bool, detail, hint string) {
	const longest = 600
	d.steps = append(d.steps, HealthStep{name, ok, d.scan.Scrub(detail, longest), d.scan.Scrub(hint, longest)})
}

// challenge returns the address of the resource metadata, if the 401 names one.
func (d *discovery) challenge(header http.Header) string {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("Www-Authenticate")) // a broken one is none
	for _, challenge := range challenges {
		if strings.EqualFold(challenge.Scheme, "bearer") {
			detail := "the server asks for a bearer token"
			if scope := challenge.Params["scope"]; scope != "" {
				detail += " with the scope " + scope
			}
			if problem := cmp.Or(challenge.Params["error_description"], challenge.Params["error"]); problem != "" {
				detail += ", and says: " + problem
			}
			d.step("challenge", true, detail, "")
			return challenge.Params["resource_metadata"]
		}
	}
	d.step("challenge", false, "the 401 has no WWW-Authenticate: Bearer header", `if the server takes an API key, give it with --header "NAME: KEY"`)
	return ""
}

// resourceMetadata returns the issuer to ask. Before 2025-06-18 that was the server's own origin.
func (d *discovery) resourceMetadata(ctx context.Context, named string) (issuer string) {
	const step, wellKnown = "resource metadata", "/.well-known/oauth-protected-resource"
	origin, path := d.target.Scheme+"://"+d.target.Host, strings.TrimSuffix(d.target.EscapedPath(), "/")
	addresses := []string{origin + wellKnown + path, origin + wellKnown}
	if named != "" {
		addresses = []string{named}
	}
	document, tried := d.fetch(ctx, addresses)
	resource := strings.TrimSuffix(document.Get("resource").Text(), "/")
	issuers := texts(document.Get("authorization_servers"))
	switch {
	case !document.Exists():
		d.step(step, false, tried, "serve RFC 9728 metadata, or clients cannot find where to sign in")
	case len(issuers) == 0:
		d.step(step, false, tried+" names no authorization server", "list one in authorization_servers")
	case resource != origin+path:
		d.step(step, false, fmt.Sprintf("%s is for the resource %q, not %q", tried, resource, origin+path),
			"clients may refuse this; behind a proxy, set the server's resource to the public URL")
	default:
		d.step(step, true, tried+" names "+strings.Join(issuers, ", "), "")
	}
	return append(issuers, origin)[0]
}

func (d *discovery) authorizationServer(ctx context.Context, issuer string) {
	const step = "authorization server"
	parsed, err := url.Parse(issuer)
	if err != nil {
		d.step(step, false, fmt.Sprintf("%q is not a URL", issuer), "")
		return
	}
	origin, path := parsed.Scheme+"://"+parsed.Host, strings.TrimSuffix(parsed.EscapedPath(), "/")
	document, tried := d.fetch(ctx, []string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	})
	switch named := document.Get("issuer").Text(); {
	case !document.Exists():
		d.step(step, false, tried, "serve RFC 8414 or OpenID Connect metadata there")
	case strings.TrimSuffix(named, "/") != origin+path:
		d.step(step, false, fmt.Sprintf("%s names the issuer %q, not %q", tried, named, issuer), "clients refuse this; make the two equal")
	case !slices.Contains(texts(document.Get("code_challenge_methods_supported")), "S256"):
		d.step(step, false, tried+" does not offer PKCE with S256", "clients refuse this; list S256 in code_challenge_methods_supported")
	default:
		detail := "sign in at " + document.Get("authorization_endpoint").Text()
		if document.Get("registration_endpoint").Given() {
			detail += "; clients can register themselves"
		}
		d.step(step, true, detail, fmt.Sprintf("get a token for this server from %s, and give it with --token", document.Get("token_endpoint").Text()))
	}
}

// fetch returns the first document and its address, or else what was tried.
func (d *discovery) fetch(ctx context.Context, addresses []string) (document wire.Value, tried string) {
	var failures []string
	for _, address := range slices.Compact(addresses) {
		if !d.mayFetch(address) {
			failures = append(failures, address+" was not fetched: it is neither the server's own origin nor a named HTTPS host")
			continue
		}
		reply := d.conn.Send(ctx, &link.Request{
			Probe: "health", Verb: http.MethodGet, URL: address, Anonymous: true, Header: http.Header{"Accept": {"application/json"}},
		})
		switch {
		case reply.Status == http.StatusOK && reply.Root.Kind() == wire.Object:
			return reply.Root, address
		case reply.Err != nil:
			failures = append(failures, fmt.Sprintf("%s: %v", address, reply.Err))
		default:
			failures = append(failures, fmt.Sprintf("%s gave HTTP %d and no JSON object", address, reply.Status))
		}
	}
	return wire.Value{}, strings.Join(failures, "; ")
}

// mayFetch keeps a server from steering us to this machine's own services or to a metadata address.
func (d *discovery) mayFetch(address string) bool {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return false
	case parsed.Scheme == d.target.Scheme && parsed.Host == d.target.Host:
		return true
	case probe.IsLocal(configs.Target{URL: address}):
		return probe.IsLocal(d.scan.Link.Target)
	}
	return parsed.Scheme == "https" && net.ParseIP(parsed.Hostname()) == nil
}

func texts(list wire.Value) (all []string) {
	for item := range list.Items() {
		all = append(all, item.Text())
	}
	return all
}
