package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
)

// signInTimeout is how long a person has to sign in.
const signInTimeout = 5 * time.Minute

// Prompt asks the user to visit an address, and to enter a code there if there is one.
type Prompt func(address, code string)

// Login is how to get a token. Without a Prompt it is the client credentials grant.
type Login struct {
	configs.OAuth
	Prompt Prompt
	// Device uses the device grant, for a machine without a browser.
	Device bool
	// RedirectPort is the port of the redirect address. The default is any free one.
	RedirectPort int
}

// grant is a Login, and what discovery has added to it.
type grant struct {
	Login
	client   *Client
	issuer   Document
	resource string
	// config is that of the client which a person signed in with.
	config *oauth2.Config
}

// Session is a sign-in, whose token can be renewed.
type Session struct {
	grant *grant
	token *oauth2.Token
}

// Token returns the current access token.
func (s *Session) Token() string { return s.token.AccessToken }

// Renew gets a fresh token through c, without a person's help.
func (s *Session) Renew(ctx context.Context, c *Client) error {
	ctx, obtain := context.WithValue(ctx, oauth2.HTTPClient, c.http), s.grant.asClient
	if s.grant.Prompt != nil {
		obtain = s.refresh
	}
	token, err := usable(obtain(ctx))
	if err == nil {
		token.RefreshToken = cmp.Or(token.RefreshToken, s.token.RefreshToken)
		s.token = token
	}
	return err
}

// refresh does not use the library's own, which cannot name the resource.
func (s *Session) refresh(ctx context.Context) (*oauth2.Token, error) {
	if s.token.RefreshToken == "" {
		return nil, errors.New("the authorization server gave no refresh token")
	}
	own := s.grant.config
	config := clientcredentials.Config{
		ClientID: own.ClientID, ClientSecret: own.ClientSecret, TokenURL: own.Endpoint.TokenURL, AuthStyle: own.Endpoint.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.token.RefreshToken}, "resource": {s.grant.resource}},
	}
	return config.Token(ctx)
}

// SignIn gets an access token for the server. The header is that of its refusal.
func (c *Client) SignIn(ctx context.Context, refusal http.Header, login Login) (*Session, error) {
	g := &grant{Login: login, client: c, resource: c.Resource()}
	if err := g.discover(ctx, Challenge(refusal)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(context.WithValue(ctx, oauth2.HTTPClient, c.http), signInTimeout, errors.New("nobody signed in within 5 minutes"))
	defer cancel()
	obtain := g.inBrowser
	if g.Prompt == nil {
		obtain = g.asClient
	} else if g.Device {
		obtain = g.onDevice
	}
	token, err := usable(obtain(ctx))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return &Session{g, token}, nil
}

// usable checks the answer of a token endpoint.
func usable(token *oauth2.Token, err error) (*oauth2.Token, error) {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's own message quotes the whole body.
		return nil, fmt.Errorf("the authorization server refused: %s %s", cmp.Or(refused.ErrorCode, refused.Response.Status), refused.ErrorDescription)
	}
	if err != nil {
		return nil, err
	}
	if !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return nil, errors.New("the authorization server's token holds a control character")
	}
	return token, nil
}

func (g *grant) discover(ctx context.Context, challenge map[string]string) error {
	c := g.client
	metadata := c.ResourceMetadata(ctx, challenge["resource_metadata"])
	if resource := metadata.Get("resource").Text(); metadata.Exists() {
		// Otherwise a server could have us fetch it a token for another.
		if !c.Covers(resource) {
			return fmt.Errorf("the server's metadata is for the resource %q, not %q", resource, c.Resource())
		}
		g.resource = resource
	}
	if len(g.Scopes) == 0 {
		if g.Scopes = strings.Fields(challenge["scope"]); len(g.Scopes) == 0 {
			g.Scopes = metadata.Texts("scopes_supported")
		}
	}
	if g.TokenURL != "" && g.Prompt == nil {
		return nil
	}
	issuer := append(metadata.Texts("authorization_servers"), c.Origin())[0]
	if g.issuer = c.IssuerMetadata(ctx, issuer); !g.issuer.Exists() {
		return fmt.Errorf("found no authorization server: %s", g.issuer.Failure)
	}
	if named := g.issuer.Get("issuer").Text(); !SameIssuer(named, issuer) {
		return fmt.Errorf("%s names the issuer %q, not %q", g.issuer.Address, named, issuer)
	}
	if g.TokenURL == "" {
		if g.TokenURL = g.issuer.Get("token_endpoint").Text(); !Secure(g.TokenURL) {
			return errors.New("the authorization server has no https token_endpoint")
		}
	}
	return nil
}

// SameIssuer compares issuers, but for a final slash.
func SameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func (g *grant) asClient(ctx context.Context) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, Scopes: g.Scopes,
		EndpointParams: url.Values{"resource": {g.resource}},
	}
	return config.Token(ctx)
}

// register returns the client's config, registering one if the operator named none.
func (g *grant) register(ctx context.Context, grantType, redirect string) (*oauth2.Config, error) {
	config := &oauth2.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, Scopes: g.Scopes, RedirectURL: redirect,
		Endpoint: oauth2.Endpoint{
			AuthURL: g.issuer.Get("authorization_endpoint").Text(), TokenURL: g.TokenURL,
			DeviceAuthURL: g.issuer.Get("device_authorization_endpoint").Text(),
		},
	}
	if endpoint := g.issuer.Get("registration_endpoint").Text(); g.ClientID == "" && endpoint == "" {
		return nil, errors.New("the authorization server does not let clients register; give --client-id")
	} else if g.ClientID == "" {
		if slices.Contains(g.issuer.Texts("grant_types_supported"), "refresh_token") {
			grantType += `","refresh_token`
		}
		body := `{"client_name":"mcpvigil","application_type":"native","token_endpoint_auth_method":"none","grant_types":["` + grantType + `"]`
		if redirect != "" {
			body += `,"response_types":["code"],"redirect_uris":[` + string(client.Quote(redirect)) + `]`
		}
		answer, status, err := g.client.exchange(ctx, http.MethodPost, endpoint, body+"}")
		if err != nil {
			return nil, fmt.Errorf("register a client: %w", err)
		}
		if config.ClientID, config.ClientSecret = answer.Get("client_id").Text(), answer.Get("client_secret").Text(); config.ClientID == "" {
			return nil, fmt.Errorf("the authorization server refused to register a client with HTTP %d %s; give --client-id", status, answer.Get("error").Text())
		}
	}
	if config.ClientSecret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	g.config = config
	return config, nil
}

func (g *grant) onDevice(ctx context.Context) (*oauth2.Token, error) {
	if !g.issuer.Get("device_authorization_endpoint").Given() {
		return nil, errors.New("the authorization server has no device_authorization_endpoint; use --interactive")
	}
	config, err := g.register(ctx, "urn:ietf:params:oauth:grant-type:device_code", "")
	if err != nil {
		return nil, err
	}
	resource := oauth2.SetAuthURLParam("resource", g.resource)
	device, err := config.DeviceAuth(ctx, resource)
	if err != nil {
		return nil, err
	}
	if !Secure(device.VerificationURI) {
		return nil, errors.New("the authorization server's verification_uri is not https")
	}
	g.Prompt(device.VerificationURI, device.UserCode)
	return config.DeviceAccessToken(ctx, device, resource)
}

func (g *grant) inBrowser(ctx context.Context) (*oauth2.Token, error) {
	if !slices.Contains(g.issuer.Texts("code_challenge_methods_supported"), "S256") {
		return nil, errors.New("the authorization server does not offer PKCE with S256")
	}
	if !Secure(g.issuer.Get("authorization_endpoint").Text()) {
		return nil, errors.New("the authorization server has no https authorization_endpoint")
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", g.RedirectPort))
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the redirect: %w", err)
	}
	state, verifier, answers := rand.Text(), oauth2.GenerateVerifier(), make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: callback(state, answers)}
	defer probe.Serve(server, listener)()
	config, err := g.register(ctx, "authorization_code", "http://"+listener.Addr().String()+"/callback")
	if err != nil {
		return nil, err
	}
	resource := oauth2.SetAuthURLParam("resource", g.resource)
	g.Prompt(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource), "")
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		promised := g.issuer.Get("authorization_response_iss_parameter_supported").True()
		if (answer.Has("iss") || promised) && answer.Get("iss") != g.issuer.Get("issuer").Text() {
			return nil, errors.New("the answer to the sign-in came from another issuer")
		}
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the sign-in was refused: %s %s", answer.Get("error"), answer.Get("error_description"))
		}
		return config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	}
}

func callback(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		const page = "mcpvigil has the answer. You can close this page.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // the listener closes as soon as the answer is in
		select {
		case answers <- r.URL.Query():
		default:
		}
	}
}
