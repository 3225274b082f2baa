package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

const clientSecretVariable = "MCPVIGIL_CLIENT_SECRET"

// authFlags say how to sign in with OAuth, and what the server should refuse.
type authFlags struct {
	access              configs.Access
	oauth               configs.OAuth
	interactive, device bool
	testTokens          []string
	conformance         string
}

var authFlagNames = []string{"access", "client-id", "client-secret", "scope", "token-url", "interactive", "device-code", "test-token", "conformance"}

func (f *authFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.oauth.ClientID, "client-id", "", "sign in as this OAuth `client`")
	flags.StringVar(&f.oauth.ClientSecret, "client-secret", "", "that client's `secret` (default $"+clientSecretVariable+")")
	flags.StringSliceVar(&f.oauth.Scopes, "scope", nil, "the OAuth `scopes` to ask for (default: those that the server names)")
	flags.StringVar(&f.oauth.TokenURL, "token-url", "", "send the secret only to this `URL` (default: where the server's metadata says)")
	flags.BoolVar(&f.interactive, "interactive", false, "sign in with OAuth in a browser")
	flags.BoolVar(&f.device, "device-code", false, "sign in with OAuth by entering a code on another device")
}

// addTests adds what only a scan uses.
func (f *authFlags) addTests(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(choice(&f.access, configs.AccessPublic, configs.AccessAuthenticated, configs.AccessEnterprise), "access",
		"who should be able to use the server (default: open access is only noted)")
	flags.StringVar(&f.conformance, "conformance", "", "also run the official conformance suite; --conformance=`PROGRAM` says where it is")
	flags.Lookup("conformance").NoOptDefVal = "conformance"
	flags.StringArrayVar(&f.testTokens, "test-token", nil,
		"a real token that the server must refuse, as `KIND=TOKEN`; repeatable ("+strings.Join(naming.TestTokenKinds(), ", ")+")")
}

// apply adds the flags to a target, and to the words that name it again, without their secrets.
func (f *authFlags) apply(a *app, options *active.Options, targets int) error {
	if targets > 1 && (f.oauth.ClientID != "" || f.oauth.ClientSecret != "" || len(f.testTokens) > 0) {
		return errors.New("--client-id, --client-secret and --test-token would go to every target of the config; name one")
	}
	target := &options.Target.Active
	var words []string
	set := func(field *string, name, value, shown string) {
		if value != "" {
			*field, words = value, append(words, "--"+name+"="+shown)
		}
	}
	set((*string)(&target.Access), "access", string(f.access), string(f.access))
	set(&target.OAuth.ClientID, "client-id", f.oauth.ClientID, f.oauth.ClientID)
	set(&target.OAuth.TokenURL, "token-url", f.oauth.TokenURL, redact.URL(f.oauth.TokenURL))
	target.OAuth.ClientSecret = cmp.Or(f.oauth.ClientSecret, target.OAuth.ClientSecret)
	if f.oauth.ClientID != "" {
		target.OAuth.ClientSecret = cmp.Or(f.oauth.ClientSecret, os.Getenv(clientSecretVariable))
	}
	if len(f.oauth.Scopes) > 0 {
		target.OAuth.Scopes = strings.Fields(strings.Join(f.oauth.Scopes, " "))
		words = append(words, "--scope="+strings.Join(target.OAuth.Scopes, ","))
	}
	if f.interactive || f.device {
		options.Interactive = active.Interactive{Prompt: a.askToSignIn, Device: f.device}
		words = append(words, map[bool]string{false: "--interactive", true: "--device-code"}[f.device])
	} else if target.OAuth.ClientID == "" && (f.oauth.ClientSecret != "" || f.oauth.TokenURL != "" || len(f.oauth.Scopes) > 0) {
		return errors.New("--client-secret, --token-url and --scope need --client-id or --interactive")
	}
	if f.conformance != "" {
		options.Conformance, words = []string{f.conformance}, append(words, "--conformance="+f.conformance)
	}
	tokens := map[string]string{}
	maps.Copy(tokens, target.TestTokens)
	for _, given := range f.testTokens {
		kind, token, _ := strings.Cut(given, "=")
		tokens[kind], words = strings.TrimPrefix(strings.TrimSpace(token), "Bearer "), append(words, "--test-token="+kind+"=TOKEN")
	}
	target.TestTokens, options.Invocation = tokens, append(words, options.Invocation...)
	return nil
}

// askToSignIn only prints the address: it is the server's choice, so the user should see it first.
func (a *app) askToSignIn(address, code string) {
	fmt.Fprintf(a.stderr, "To sign in, open this address in a browser:\n  %s\n", text.Line(address))
	if code != "" {
		fmt.Fprintf(a.stderr, "and enter the code %s\n", text.Line(code))
	}
}
