package active

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/oauth"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
)

// discovery follows a 401 as a client would, up to the point of signing in.
type discovery struct {
	scan   *probe.Scan
	client *oauth.Client
	steps  []HealthStep
}

func checkOAuthDiscovery(ctx context.Context, s *probe.Scan, header http.Header) []HealthStep {
	client, err := oauth.NewClient(ctx, s)
	if err != nil {
		return nil
	}
	defer client.Close()
	d := &discovery{scan: s, client: client}
	d.authorizationServer(ctx, d.resourceMetadata(ctx, d.challenge(header)))
	return d.steps
}

func (d *discovery) step(name string, ok bool, detail, hint string) {
	const longest = 600
	d.steps = append(d.steps, HealthStep{name, ok, d.scan.Scrub(detail, longest), d.scan.Scrub(hint, longest)})
}

// challenge returns the address of the resource metadata, if the 401 names one.
func (d *discovery) challenge(header http.Header) string {
	challenge := oauth.Challenge(header)
	if challenge == nil {
		d.step("challenge", false, "the 401 has no WWW-Authenticate: Bearer header", `if the server takes an API key, give it with --header "NAME: KEY"`)
		return ""
	}
	detail := "the server asks for a bearer token"
	if scope := challenge["scope"]; scope != "" {
		detail += " with the scope " + scope
	}
	if problem := cmp.Or(challenge["error_description"], challenge["error"]); problem != "" {
		detail += ", and says: " + problem
	}
	d.step("challenge", true, detail, "")
	return challenge["resource_metadata"]
}

// resourceMetadata returns the issuer to ask.
func (d *discovery) resourceMetadata(ctx context.Context, named string) (issuer string) {
	const step = "resource metadata"
	document := d.client.ResourceMetadata(ctx, named)
	resource, issuers := document.Get("resource").Text(), document.Texts("authorization_servers")
	switch {
	case !document.Exists():
		d.step(step, false, document.Failure, "serve RFC 9728 metadata, or clients cannot find where to sign in")
	case len(issuers) == 0:
		d.step(step, false, document.Address+" names no authorization server", "list one in authorization_servers")
	case !d.client.Covers(resource):
		d.step(step, false, fmt.Sprintf("%s is for the resource %q, not %q", document.Address, resource, d.client.Resource()),
			"clients refuse this; behind a proxy, set the server's resource to the public URL")
	default:
		d.step(step, true, document.Address+" names "+strings.Join(issuers, ", "), "")
	}
	return append(issuers, d.client.Origin())[0]
}

func (d *discovery) authorizationServer(ctx context.Context, issuer string) {
	const step = "authorization server"
	document := d.client.IssuerMetadata(ctx, issuer)
	switch named := document.Get("issuer").Text(); {
	case !document.Exists():
		d.step(step, false, document.Failure, "serve RFC 8414 or OpenID Connect metadata there")
	case !oauth.SameIssuer(named, issuer):
		d.step(step, false, fmt.Sprintf("%s names the issuer %q, not %q", document.Address, named, issuer), "clients refuse this; make the two equal")
	case !slices.Contains(document.Texts("code_challenge_methods_supported"), "S256"):
		d.step(step, false, document.Address+" does not offer PKCE with S256", "clients refuse this; list S256 in code_challenge_methods_supported")
	default:
		detail := "sign in at " + document.Get("authorization_endpoint").Text()
		if document.Get("registration_endpoint").Given() {
			detail += "; clients can register themselves"
		}
		d.step(step, true, detail, fmt.Sprintf("sign in with --interactive or --client-id, or get a token from %s and give it with --token", document.Get("token_endpoint").Text()))
	}
}
