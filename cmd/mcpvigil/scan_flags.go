package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/scanrun"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// addTargetFlags adds the flags that name the servers to contact.
func addTargetFlags(cmd *cobra.Command, s *scanrun.Selection) {
	flags := cmd.Flags()
	flags.StringVarP(&s.ConfigFile, "config", "c", "", "take the targets from this `file`: mcpvigil's, an MCP client's or inspector-assessment's")
	flags.StringVarP(&s.Server, "server", "s", "", "the `target`: a URL, a quoted command, or with --config a name")
	flags.StringVar(&s.Name, "name", "", "the `name` of a URL or command in the results (default \"default\")")
}

// addConnectionFlags adds the flags that say how to connect and authenticate.
func (a *app) addConnectionFlags(cmd *cobra.Command, s *scanrun.Selection) {
	flags, c := cmd.Flags(), &s.Credentials
	flags.Var(choice(&s.Transport, record.TransportHTTP, record.TransportSSE), "transport", "use this transport instead of detecting it")
	flags.Var(choice(&s.Settings.Revision, append(record.Revisions(), "latest")...), "mcpspec", "use this protocol revision, such as 2025-06-18 (default: the server's newest)")
	flags.Func("timeout", "the longest `duration` of one request (default 10s)", func(given string) error {
		s.TimeoutFlag = given
		return parseSeconds(&s.Settings.Limits.TimeoutSeconds, given)
	})
	flags.StringVar(&c.Token, "token", "", "a bearer `token` (default $"+scanrun.TokenVariable+")")
	flags.StringArrayVarP(&c.Headers, "header", "H", nil, "a `\"Name: value\"` header; repeatable")
	flags.StringArrayVar(&c.Env, "env", nil, "a `NAME=value` variable for a command, or NAME to pass on its current value; repeatable")
	flags.StringVar(&c.OAuth.ClientID, "client-id", "", "sign in as this OAuth `client`")
	flags.StringVar(&c.OAuth.ClientSecret, "client-secret", "", "that client's `secret` (default $"+scanrun.ClientSecretVariable+")")
	flags.StringSliceVar(&c.OAuth.Scopes, "scope", nil, "the OAuth `scopes` to request (default: those that the server names)")
	flags.StringVar(&c.OAuth.TokenURL, "token-url", "", "send the secret only to this `URL` (default: the one in the server's metadata)")
	flags.BoolVar(&c.Browser, "interactive", false, "sign in with OAuth in a browser")
	flags.IntVar(&c.RedirectPort, "redirect-port", 0, "with --interactive, redirect to http://127.0.0.1:`PORT`/callback (default: any free port)")
	flags.BoolVar(&c.Device, "device-code", false, "sign in with OAuth by entering a code on another device")
	c.Prompt = a.askToSignIn
}

// addAuthTestFlags adds the flags that say what a server should refuse.
func addAuthTestFlags(cmd *cobra.Command, c *scanrun.Credentials) {
	cmd.Flags().Var(choice(&c.Access, configs.AccessPublic, configs.AccessAuthenticated, configs.AccessEnterprise), "access",
		"who should be able to use the server (default: open access is only noted)")
	cmd.Flags().StringArrayVar(&c.TestTokens, "test-token", nil,
		"a real token that the server must refuse, as `KIND=TOKEN`; repeatable ("+strings.Join(naming.TestTokenKinds(), ", ")+")")
	cmd.Flags().StringVar(&c.SecondToken, "second-token", "",
		"another user's bearer `token`, to test that users are kept apart (default $"+scanrun.SecondTokenVariable+")")
}

// addConsentFlags adds the flags that say which tools may be called.
func addConsentFlags(cmd *cobra.Command, settings *active.Settings) {
	flags := cmd.Flags()
	flags.Var(choice(&settings.Calls, configs.CallsNone, configs.CallsReadOnly, configs.CallsAll), "calls",
		"which tools may be called (default read-only, or the target's ceiling if lower)")
	flags.StringArrayVar(&settings.Tools, "tool", nil, "call only this `tool`, whatever its annotations say; repeatable")
	flags.StringArrayVar(&settings.SkipTools, "skip-tool", nil, "never call this `tool`; repeatable")
	flags.StringArrayVar(&settings.ReplayWrites, "replay-writes", nil, "replay this `tool`'s recorded calls, many times, although it may write; repeatable")
}

// addLimitFlags adds the flags that bound the load on a server.
func addLimitFlags(cmd *cobra.Command, limits *active.Limits) {
	flags := cmd.Flags()
	flags.Float64Var(&limits.Rate, "rate", 0, "send at most this `many` requests a second (default 25; 250 on loopback; 1000 for a command)")
	flags.IntVar(&limits.Concurrency, "max-concurrency", 0, "send at most this `many` requests at once (default 5)")
	flags.IntVar(&limits.Requests, "max-requests", 0, "stop after this `many` requests (default 20000)")
	flags.Func("max-duration", "stop after this `duration` (default 15m)", func(given string) error { return parseSeconds(&limits.DurationSeconds, given) })
}

// parseSeconds takes a duration, or a plain number of seconds as other scanners do.
func parseSeconds(seconds *float64, given string) (err error) {
	if *seconds, err = strconv.ParseFloat(given, 64); err == nil {
		return nil
	}
	duration, err := span.Parse(given)
	*seconds = duration.Seconds()
	return err
}

// completeSelection adds the arguments to a selection whose flags are parsed.
func (a *app) completeSelection(cmd *cobra.Command, args []string, s *scanrun.Selection) {
	s.Args, s.Command = splitAtDash(cmd, args)
	s.Logger = a.logger
	if s.Settings.Revision == "latest" {
		s.Settings.Revision = ""
	}
}

// explainNoTarget adds the ways to name a server to scanrun.ErrNoTarget.
func explainNoTarget(cmd *cobra.Command, err error) error {
	if errors.Is(err, scanrun.ErrNoTarget) {
		return fmt.Errorf("%[2]w: %[1]s URL, %[1]s -- COMMAND, %[1]s NAME or %[1]s --config FILE", cmd.Name(), err)
	}
	return err
}

// daemonClient is for work on a target of the daemon. It refuses the flags that the daemon would ignore.
func (a *app) daemonClient(cmd *cobra.Command) (admin.Client, error) {
	for _, name := range []string{
		"token", "header", "env", "transport", "name", "traffic", "baseline", "callback", "log-traffic",
		"access", "client-id", "client-secret", "scope", "token-url", "interactive", "redirect-port", "device-code", "test-token", "second-token", "conformance",
	} {
		if cmd.Flags().Changed(name) {
			return admin.Client{}, fmt.Errorf("--%s does not apply to a target of the daemon, which uses its own config; give a URL, a command or --config", name)
		}
	}
	return a.client()
}

// askToSignIn opens no browser: the server chooses the address, so the user should see it first.
func (a *app) askToSignIn(address, code string) {
	fmt.Fprintf(a.stderr, "To sign in, open this address in a browser:\n  %s\n", text.Line(address))
	if code != "" {
		fmt.Fprintf(a.stderr, "and enter the code %s\n", text.Line(code))
	}
}
