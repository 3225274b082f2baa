package active

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/oauth"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
)

// Interactive lets a person sign a scan in with OAuth.
type Interactive struct {
	// Prompt asks the person to visit an address, and to enter a code there if
	// there is one. Both come from the authorization server.
	Prompt func(address, code string)
	// Device uses the device grant in place of a redirect to this machine.
	Device bool
	// RedirectPort fixes the port in http://127.0.0.1:PORT/callback, for a provider that matches the address exactly.
	RedirectPort int
}

func (o *Options) validateCredentials() error {
	active := o.Target.Active
	accesses := []configs.Access{configs.AccessPublic, configs.AccessAuthenticated, configs.AccessEnterprise}
	switch {
	case active.Access != "" && !slices.Contains(accesses, active.Access):
		return fmt.Errorf("access cannot be %q; %s", active.Access, text.Hint(string(active.Access), accesses))
	case o.signsIn() && o.Target.URL == "":
		return errors.New("OAuth is for a URL; a command takes its credentials from --env")
	case active.OAuth.ClientID != "" && active.OAuth.ClientSecret == "" && o.Interactive.Prompt == nil:
		return errors.New("a client id needs its secret (--client-secret, MCPVIGIL_CLIENT_SECRET), or --interactive")
	case o.Interactive.RedirectPort < 0 || o.Interactive.RedirectPort > 65535:
		return fmt.Errorf("the redirect port is %d; it must be from 1 to 65535", o.Interactive.RedirectPort)
	case active.OAuth.TokenURL != "" && !oauth.Secure(active.OAuth.TokenURL):
		return errors.New("the token URL must be https, or http on this machine")
	}
	if len(o.Conformance) > 0 {
		if _, err := process.LookPath(process.Options{Command: o.Conformance}); err != nil {
			return fmt.Errorf("the conformance suite: %w; install the npm package @modelcontextprotocol/conformance, or give --conformance=PROGRAM", err)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(active.TestTokens)) {
		if !slices.Contains(naming.TestTokenKinds(), kind) {
			// What stands in the kind's place may be the token.
			return fmt.Errorf("a test token is KIND=TOKEN, with one of the kinds %s", strings.Join(naming.TestTokenKinds(), ", "))
		}
		if token := active.TestTokens[kind]; token == "" || !httpguts.ValidHeaderFieldValue(token) {
			return fmt.Errorf("the %s test token is empty, or holds a line break or a control character", kind)
		}
	}
	return nil
}

func (o *Options) signsIn() bool {
	return o.Target.Active.OAuth.ClientID != "" || o.Interactive.Prompt != nil
}

// signIn adds a token to the scan's headers, if the options say how to get one.
func (o *Options) signIn(ctx context.Context) error {
	if !o.signsIn() {
		return nil
	}
	config := o.config()
	// Even a dry run lists, and what a refusal shows is for the scan itself to find.
	config.DryRun, config.Engine.BaselineFile = false, ""
	config.Client.Header.Del("Authorization")
	ctx, s, err := probe.Start(ctx, config)
	if err != nil {
		return err
	}
	defer s.Close()
	var challenge http.Header
	if err := s.Connect(ctx); err != nil {
		refusal, refused := errors.AsType[*client.Refusal](err)
		if !refused {
			return unreachable(s, err)
		}
		challenge = refusal.Reply.Header
	}
	client, err := oauth.NewClient(ctx, s)
	if err != nil {
		return err
	}
	defer client.Close()
	session, err := client.SignIn(ctx, challenge, oauth.Login{
		OAuth: o.Target.Active.OAuth, Prompt: o.Interactive.Prompt, Device: o.Interactive.Device, RedirectPort: o.Interactive.RedirectPort,
	})
	if err != nil {
		const longest = 1000
		return &handshakeError{
			text: "cannot sign in to " + redact.Address(o.Target.URL, o.Target.Command) + ": " + s.Scrub(err.Error(), longest), cause: err,
			hint: "check the client id, secret and --scope; mcpvigil health walks the server's OAuth metadata, and --token takes a token from elsewhere",
		}
	}
	headers := map[string]string{"Authorization": "Bearer " + session.Token()}
	for name, value := range o.Target.Active.Headers {
		if !strings.EqualFold(name, "Authorization") {
			headers[name] = value
		}
	}
	o.Target.Active.Headers, o.session = headers, session
	return nil
}

// renewToken renews the sign-in under the guards of the running scan.
func (o *Options) renewToken(ctx context.Context, s *probe.Scan) (string, error) {
	client, err := oauth.NewClient(ctx, s)
	if err != nil {
		return "", err
	}
	defer client.Close()
	err = o.session.Renew(ctx, client)
	return o.session.Token(), err
}
