package proxy_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// protectedServer is an MCP server that is its own authorization server.
type protectedServer struct {
	// origin and prefix are the address that it believes it has.
	origin, prefix            string
	code, token, clientSecret string

	mu                            sync.Mutex
	challenge, verifier, audience string
}

func (s *protectedServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	issuer := s.origin + s.prefix
	switch r.URL.Path {
	case "/mcp":
		verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
			if token != s.token {
				return nil, auth.ErrInvalidToken
			}
			return &auth.TokenInfo{Expiration: time.Now().Add(time.Hour)}, nil
		}
		options := &auth.RequireBearerTokenOptions{ResourceMetadataURL: s.origin + "/.well-known/oauth-protected-resource" + s.prefix + "/mcp"}
		auth.RequireBearerToken(verify, options)(mcp.NewStreamableHTTPHandler(sdkServer, &mcp.StreamableHTTPOptions{Stateless: true})).ServeHTTP(w, r)
	case "/.well-known/oauth-protected-resource" + s.prefix + "/mcp":
		sendJSON(w, fmt.Sprintf(`{"resource":"%s/mcp","authorization_servers":[%[1]q]}`, issuer))
	case "/.well-known/oauth-authorization-server":
		sendJSON(w, fmt.Sprintf(`{"issuer":%q,"authorization_endpoint":"%[1]s/as/grant","token_endpoint":"%[1]s/as/redeem",
			"registration_endpoint":"%[1]s/as/enrol","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, issuer))
	case "/as/enrol":
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"client_id":"agent","client_secret":%q}`, s.clientSecret)
	case "/as/grant", "/as/redeem":
		s.grant(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *protectedServer) grant(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method == http.MethodGet {
		s.challenge = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code="+s.code+"&state="+r.FormValue("state"), http.StatusFound)
		return
	}
	s.verifier, s.audience = r.FormValue("code_verifier"), r.FormValue("resource")
	if sum := sha256.Sum256([]byte(s.verifier)); r.FormValue("code") != s.code || base64.RawURLEncoding.EncodeToString(sum[:]) != s.challenge {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	sendJSON(w, fmt.Sprintf(`{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, s.token))
}

func (r *rig) signingIn() auth.OAuthHandler {
	const callback = "http://127.0.0.1:1/callback" // never dialled: the test reads the redirect
	return must(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		RedirectURL: callback, Client: r.client,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{callback}}},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			page := r.do(http.MethodGet, args.URL, "")
			page.text()
			query := must(url.Parse(page.header.Get("Location"))).Query()
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state")}, nil
		},
	}))
}

func TestAnSDKClientSignsInThroughTheProxyAndNoTokenIsKept(t *testing.T) {
	rewriting := withTarget(func(target *configs.Target) { target.RewriteResource = true })
	for name, c := range map[string]struct {
		mode     mode
		settings []setting
		knowsUs  bool // the server is configured with our address
	}{
		"a server that knows our address":  {knowsUs: true},
		"the same under a prefix":          {knowsUs: true, settings: []setting{withPrefix}},
		"rewrite_resource":                 {settings: []setting{rewriting}},
		"rewrite_resource under a prefix":  {settings: []setting{rewriting, withPrefix}},
		"the forward proxy":                {mode: mode{forward: true}},
		"the forward proxy, TLS intercept": {mode: mode{forward: true, tls: true}},
	} {
		t.Run(name, func(t *testing.T) {
			server := &protectedServer{code: rand.Text(), token: rand.Text(), clientSecret: rand.Text()}
			r := c.mode.rig(t, server.ServeHTTP, c.settings...)
			if server.origin = r.server.URL; c.knowsUs {
				server.origin, server.prefix = r.base, strings.TrimSuffix(r.proxy.Path("shop"), "/mcp")
			}
			call := r.greet(t, &mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: r.client, OAuthHandler: r.signingIn()})
			same(t, "the token's audience", server.audience, r.url)
			same(t, "the caller is known", call.Identity != "", true)
			challenged := r.all()[0]
			same(t, "the challenge's outcome", challenged.Outcome, record.OutcomeHTTPError)
			mentions(t, "the recorded challenge", challenged.HTTP.Response.Get("WWW-Authenticate"), "resource_metadata")
			same(t, "warnings", r.logged(), "")
			for _, secret := range []string{server.token, server.code, server.clientSecret, server.verifier} {
				same(t, "a secret is kept", strings.Contains(r.dump(), secret), false)
			}
		})
	}
}

func TestMetadataForAnotherResourceIsRelayedAndExplainedOnce(t *testing.T) {
	const document = `{"resource":"https://shop.example/mcp"}`
	r := newRig(t, always(document))
	for range 2 {
		same(t, "the document", r.do(http.MethodGet, r.base+"/.well-known/oauth-protected-resource/mcp", "").text(), document)
	}
	same(t, "explanations", strings.Count(r.logged(), "rewrite_resource"), 1)
}

func TestAnIdentityOutlastsItsToken(t *testing.T) {
	r := newRig(t, always(resultOf(1, "x")), withTarget(func(target *configs.Target) { target.IdentityHeader = "X-User" }))
	jwt := func(claims string) string {
		return "Bearer e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	var got []string
	for _, headers := range [][]string{
		{"Authorization", jwt(`{"sub":"ada","exp":1}`)}, {"Authorization", jwt(`{"sub":"ada","exp":2}`)}, {"Authorization", jwt(`{"sub":"bob"}`)},
		{"Authorization", "Bearer one", "X-User", "eve"}, {"Authorization", "Bearer two", "X-User", "eve"},
	} {
		r.post(callOf(1, "t"), headers...).text()
		got = append(got, r.all()[len(got)].Identity)
	}
	same(t, "who is the same", fmt.Sprint(got[0] == got[1], got[1] == got[2], got[3] == got[4]), "true false true")
}
