package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/tailscale/hujson"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const tokenVariable = "MCPVIGIL_TOKEN"

// targetFlags say which server scan, discover and health talk to, and how.
type targetFlags struct {
	config, server, name, token string
	headers, env                []string
	transport                   record.Transport
	settings                    active.Settings
	timeout                     secondsFlag
	auth                        authFlags
}

func (f *targetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.config, "config", "c", "", "take the targets from this `file`: ours, an MCP client's or inspector-assessment's")
	flags.StringVarP(&f.server, "server", "s", "", "the `target`: a URL, a quoted command, or with --config a name")
	flags.StringVar(&f.name, "name", "", "the `name` of a URL or command in the results (default \"default\")")
	flags.StringVar(&f.token, "token", "", "a bearer `token` (default $"+tokenVariable+")")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a `\"Name: value\"` header; repeatable")
	flags.StringArrayVar(&f.env, "env", nil, "a `NAME=value` variable for a command, or NAME to pass on our own; repeatable")
	flags.Var(choice(&f.transport, record.TransportHTTP, record.TransportSSE), "transport", "spare a URL the detection")
	flags.Var(choice(&f.settings.Revision, append(record.Revisions(), "latest")...), "mcpspec", "speak this revision, such as 2025-06-18 (default: the server's newest)")
	f.timeout.seconds = &f.settings.Limits.TimeoutSeconds
	flags.Var(&f.timeout, "timeout", "how long one request may take (default 10s)")
	f.auth.add(cmd)
}

// resolve returns the targets to talk to, or else the name of one of the daemon's.
func (f *targetFlags) resolve(a *app, cmd *cobra.Command, args []string) (all []active.Options, monitored string, err error) {
	if f.settings.Revision == "latest" {
		f.settings.Revision = ""
	}
	own, command := splitAtDash(cmd, args)
	if f.server != "" {
		own = append(own, f.server)
	}
	given := strings.Join(own, "")
	switch {
	case len(own) > 1 || (len(command) > 0 && (given != "" || f.config != "")):
		return nil, "", errors.New("give one target: a URL, a NAME, or a command after --")
	case f.config != "":
		all, err = f.fromConfig(given)
	case len(command) > 0:
		all = []active.Options{{Name: f.name, Target: configs.Target{Command: command}}}
	case given == "":
		return nil, "", fmt.Errorf("name the server: %[1]s URL, %[1]s -- COMMAND, %[1]s NAME or %[1]s --config FILE", cmd.Name())
	case f.server == "" && !strings.ContainsAny(given, ":/ "):
		return nil, given, nil
	default:
		all = []active.Options{{Name: f.name}}
		all[0].Target, err = f.parseTarget(given)
	}
	for i := range all {
		all[i].Settings, all[i].Logger = f.settings, a.logger
		err = cmp.Or(err, f.apply(&all[i], len(all)), f.auth.apply(a, &all[i], len(all)))
	}
	return all, "", err
}

func (f *targetFlags) parseTarget(given string) (target configs.Target, err error) {
	if scheme, _, found := strings.Cut(given, "://"); (found && !strings.Contains(scheme, " ")) || f.server == "" {
		if address, err := url.Parse(given); err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
			return target, fmt.Errorf("%q is not an http:// or https:// URL; a command goes after --", redact.URL(given))
		}
		return configs.Target{URL: given}, nil
	}
	if os.PathSeparator == '\\' {
		given = strings.ReplaceAll(given, `\`, `\\`)
	}
	if target.Command, err = shellquote.Split(given); err != nil {
		return target, fmt.Errorf("--server: %w", err)
	}
	return target, nil
}

func (f *targetFlags) fromConfig(name string) (all []active.Options, err error) {
	config, err := loadConfigFor(f.config, name)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(config.Targets))
	_, known := config.Targets[name]
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no targets", f.config)
	case known:
		names = []string{name}
	case name != "" && len(names) == 1 && isBareEntry(f.config):
		config.Targets[name], names = config.Targets[names[0]], []string{name}
	case name != "":
		return nil, fmt.Errorf("%s has no target %q; %s", f.config, name, text.Hint(name, names))
	}
	for _, name := range names {
		target := config.Targets[name]
		options := active.Options{Name: name, Target: target, Rules: config.Rules, Invocation: []string{"--config=" + f.config, "--server=" + name}}
		if target.Active.Calls != "" || len(target.Active.Tools) > 0 {
			options.Ceiling = &target.Active
		}
		all = append(all, options)
	}
	return all, nil
}

// apply adds the flags to a target, and to the words that name it again.
func (f *targetFlags) apply(options *active.Options, targets int) error {
	target := &options.Target
	var words []string
	if f.name != "" && f.config == "" {
		words = append(words, "--name="+f.name)
	}
	if f.transport != "" && target.URL != "" {
		target.Transport, words = f.transport, append(words, "--transport="+string(f.transport))
	}
	if targets > 1 && (f.token != "" || len(f.headers) > 0) {
		return errors.New("--token and --header would go to every target of the config; name one")
	}
	headers := map[string]string{}
	maps.Copy(headers, target.Active.Headers)
	set := func(name, value string) {
		maps.DeleteFunc(headers, func(other, _ string) bool { return strings.EqualFold(name, other) })
		headers[name] = value
	}
	token := f.token
	if f.config == "" {
		token = cmp.Or(token, os.Getenv(tokenVariable))
	}
	if token = strings.TrimSpace(token); token != "" {
		if !httpguts.ValidHeaderFieldValue(token) {
			return errors.New("the token holds a line break or a control character")
		}
		set("Authorization", "Bearer "+strings.TrimPrefix(token, "Bearer "))
	}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return errors.New(`--header must be "Name: value", on one line`)
		}
		set(name, strings.TrimSpace(value))
		words = append(words, redact.Command([]string{"--header", header})...)
	}
	target.Active.Headers = headers
	words = append(words, f.applyEnv(target)...)

	switch {
	case options.Invocation != nil:
		options.Invocation = slices.Concat(words, options.Invocation)
	case target.URL != "":
		options.Invocation = slices.Concat(words, []string{redact.URL(target.URL)})
	default:
		options.Invocation = slices.Concat(words, []string{"--"}, redact.Command(target.Command))
	}
	return nil
}

func (f *targetFlags) applyEnv(target *configs.Target) (words []string) {
	env := map[string]string{}
	maps.Copy(env, target.Env)
	for _, variable := range f.env {
		name, value, given := strings.Cut(variable, "=")
		if !given {
			value = os.Getenv(name)
		}
		if env[name] = value; redact.Command([]string{variable})[0] != variable {
			variable = name
		}
		words = append(words, "--env="+variable)
	}
	target.Env = env
	return words
}

// isBareEntry reports whether a config is inspector-assessment's: one server, which the command line names.
func isBareEntry(path string) bool {
	text, _ := textfile.Read(path) // it has been loaded
	text, _ = hujson.Standardize(text)
	root, _ := wire.Parse(text)
	return root.Get("url").Exists() || root.Get("command").Exists()
}
