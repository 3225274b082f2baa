package scanrun

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// The environment variables that keep a secret off the command line.
const (
	TokenVariable        = "MCPVIGIL_TOKEN"
	SecondTokenVariable  = "MCPVIGIL_SECOND_TOKEN"
	ClientSecretVariable = "MCPVIGIL_CLIENT_SECRET"
)

// Credentials say how to authenticate, and what the server should refuse. They override a config's.
type Credentials struct {
	Token string
	// Headers are "Name: value". Env is NAME=value, or NAME to pass on our own.
	Headers, Env []string
	OAuth        configs.OAuth
	// Browser and Device have a person sign in, whom Prompt tells where.
	Browser, Device bool
	RedirectPort    int
	Prompt          func(address, code string)

	Access configs.Access
	// TestTokens are KIND=TOKEN.
	TestTokens []string
	// SecondToken is another user's bearer token.
	SecondToken string
}

// checkShared keeps one server's secret from being sent to the others.
func (c Credentials) checkShared(targets int) error {
	switch {
	case targets > 1 && (c.Token != "" || len(c.Headers) > 0):
		return errors.New("--token and --header would go to every target of the config; name one")
	case targets > 1 && (c.OAuth.ClientID != "" || c.OAuth.ClientSecret != "" || len(c.TestTokens) > 0):
		return errors.New("--client-id, --client-secret and --test-token would go to every target of the config; name one")
	case targets > 1 && c.SecondToken != "":
		return errors.New("--second-token would go to every target of the config; name one")
	}
	return nil
}

// applyHeaders sets the token and the headers. Like applyEnv and applyAuth it
// returns the flags that would do so again, without their secrets.
func (c Credentials) applyHeaders(target *configs.Active) (flags []string, _ error) {
	target.Headers = writableCopy(target.Headers)
	set := func(name, value string) {
		maps.DeleteFunc(target.Headers, func(other, _ string) bool { return strings.EqualFold(name, other) })
		target.Headers[name] = value
	}
	if token := strings.TrimSpace(c.Token); token != "" {
		if !httpguts.ValidHeaderFieldValue(token) {
			return nil, errors.New("the token holds a line break or a control character")
		}
		set("Authorization", "Bearer "+strings.TrimPrefix(token, "Bearer "))
	}
	for _, header := range c.Headers {
		name, value, found := strings.Cut(header, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New(`--header must be "Name: value", on one line`)
		}
		set(name, strings.TrimSpace(value))
		flags = append(flags, redact.Command([]string{"--header", header})...)
	}
	return flags, nil
}

func (c Credentials) applyEnv(target *configs.Target) (flags []string) {
	target.Env = writableCopy(target.Env)
	for _, variable := range c.Env {
		name, value, given := strings.Cut(variable, "=")
		if !given {
			value = os.Getenv(name)
		}
		if target.Env[name] = value; redact.Command([]string{variable})[0] != variable {
			variable = name
		}
		flags = append(flags, "--env="+variable)
	}
	return flags
}

func (c Credentials) applyAuth(options *active.Options) (flags []string, _ error) {
	target, oauth := &options.Target.Active, &options.Target.Active.OAuth
	target.Access, flags = cmp.Or(c.Access, target.Access), appendFlag(flags, "access", string(c.Access))
	if c.OAuth.ClientID != "" {
		// The config's secret belongs to the config's client.
		oauth.ClientID, oauth.ClientSecret = c.OAuth.ClientID, os.Getenv(ClientSecretVariable)
		flags = appendFlag(flags, "client-id", oauth.ClientID)
	}
	oauth.ClientSecret = cmp.Or(c.OAuth.ClientSecret, oauth.ClientSecret)
	if c.OAuth.TokenURL != "" {
		oauth.TokenURL, flags = c.OAuth.TokenURL, appendFlag(flags, "token-url", redact.URL(c.OAuth.TokenURL))
	}
	if len(c.OAuth.Scopes) > 0 {
		oauth.Scopes = strings.Fields(strings.Join(c.OAuth.Scopes, " "))
		flags = appendFlag(flags, "scope", strings.Join(oauth.Scopes, ","))
	}
	switch {
	case c.RedirectPort != 0 && (!c.Browser || c.Device):
		return nil, errors.New("--redirect-port needs --interactive")
	case c.Device:
		options.Interactive, flags = active.Interactive{Prompt: c.Prompt, Device: true}, append(flags, "--device-code")
	case c.Browser:
		options.Interactive, flags = active.Interactive{Prompt: c.Prompt, RedirectPort: c.RedirectPort}, append(flags, "--interactive")
		if c.RedirectPort != 0 {
			flags = appendFlag(flags, "redirect-port", strconv.Itoa(c.RedirectPort))
		}
	case oauth.ClientID == "" && (c.OAuth.ClientSecret != "" || c.OAuth.TokenURL != "" || len(c.OAuth.Scopes) > 0):
		return nil, errors.New("--client-secret, --token-url and --scope need --client-id or --interactive")
	}
	target.TestTokens = writableCopy(target.TestTokens)
	for _, given := range c.TestTokens {
		kind, token, _ := strings.Cut(given, "=")
		target.TestTokens[kind] = strings.TrimPrefix(strings.TrimSpace(token), "Bearer ")
		flags = appendFlag(flags, "test-token", kind+"=TOKEN")
	}
	if token := strings.TrimSpace(c.SecondToken); token != "" {
		if !httpguts.ValidHeaderFieldValue(token) {
			return nil, errors.New("the second token holds a line break or a control character")
		}
		target.SecondHeaders = map[string]string{"Authorization": "Bearer " + strings.TrimPrefix(token, "Bearer ")}
		flags = appendFlag(flags, "second-token", "TOKEN")
	}
	return flags, nil
}

// writableCopy is maps.Clone, except that the copy of a nil map is not nil.
func writableCopy(original map[string]string) map[string]string {
	return maps.Collect(maps.All(original))
}
