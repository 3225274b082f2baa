// Package scanrun turns what an operator asks for into scans: it resolves
// targets and their credentials, scans them and their source, and merges the
// results. Its errors name the command-line flags that its fields stand for.
package scanrun

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/configfile"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
	"github.com/mcpvigil/mcpvigil/record"
)

// ErrNoTarget is the error for a Selection that names no server.
var ErrNoTarget = errors.New("name the server")

// Selection says which servers a command talks to, and how.
type Selection struct {
	// Args is a URL or a target's name, and Command is the words after "--".
	Args, Command []string
	// Server is a URL, a quoted command, or with ConfigFile a target's name.
	Server, ConfigFile string
	// Name is what results call a URL or a command.
	Name        string
	Transport   record.Transport
	Credentials Credentials
	// Settings holds the consent and the limits.
	Settings active.Settings
	// TimeoutFlag is the request timeout as it was typed, for reproduce commands.
	TimeoutFlag string
	Logger      *slog.Logger
}

// Resolve returns the targets to contact, or else the name of one of the
// daemon's. Each target's Invocation names it again, without any secret.
func (s Selection) Resolve() (targets []active.Options, monitored string, err error) {
	if s.Server != "" {
		s.Args = slices.Concat(s.Args, []string{s.Server})
	}
	given := strings.Join(s.Args, "")
	switch {
	case len(s.Args) > 1 || (len(s.Command) > 0 && (given != "" || s.ConfigFile != "")):
		return nil, "", errors.New("give one target: a URL, a NAME, or a command after --")
	case s.ConfigFile != "":
		targets, err = fromConfig(s.ConfigFile, given)
	case len(s.Command) > 0:
		targets = []active.Options{{Name: s.Name, Target: configs.Target{Command: s.Command}, Invocation: append([]string{"--"}, redact.Command(s.Command)...)}}
	case given == "":
		return nil, "", ErrNoTarget
	case s.Server == "" && !strings.ContainsAny(given, ":/ "):
		return nil, given, nil
	case isURL(given) || s.Server == "":
		targets, err = []active.Options{{Name: s.Name, Target: configs.Target{URL: given}, Invocation: []string{redact.URL(given)}}}, checkURL(given)
	default:
		return s.resolveQuotedCommand()
	}
	for i := range targets {
		err = cmp.Or(err, s.apply(&targets[i], len(targets)))
	}
	return targets, "", err
}

func isURL(given string) bool {
	scheme, _, found := strings.Cut(given, "://")
	return found && !strings.Contains(scheme, " ")
}

func checkURL(given string) error {
	if address, err := url.Parse(given); err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return fmt.Errorf("%q is not an http:// or https:// URL; a command goes after --", redact.URL(given))
	}
	return nil
}

func (s Selection) resolveQuotedCommand() (_ []active.Options, _ string, err error) {
	if os.PathSeparator == '\\' {
		s.Server = strings.ReplaceAll(s.Server, `\`, `\\`)
	}
	if s.Command, err = shellquote.Split(s.Server); err != nil {
		return nil, "", fmt.Errorf("--server: %w", err)
	}
	s.Args, s.Server = nil, ""
	return s.Resolve()
}

// apply adds the selection's settings to one of count targets, and to its Invocation.
func (s Selection) apply(options *active.Options, count int) error {
	options.Settings, options.Logger = s.Settings, s.Logger
	var flags []string
	if s.ConfigFile == "" {
		flags = appendFlag(flags, "name", s.Name)
		s.Credentials.Token = cmp.Or(s.Credentials.Token, os.Getenv(TokenVariable))
		s.Credentials.SecondToken = cmp.Or(s.Credentials.SecondToken, os.Getenv(SecondTokenVariable))
	}
	if s.Transport != "" && options.Target.URL != "" {
		options.Target.Transport, flags = s.Transport, appendFlag(flags, "transport", string(s.Transport))
	}
	headerFlags, headerErr := s.Credentials.applyHeaders(&options.Target.Active)
	authFlags, authErr := s.Credentials.applyAuth(options)
	options.Invocation = slices.Concat(authFlags, flags, headerFlags, s.Credentials.applyEnv(&options.Target), options.Invocation)
	return cmp.Or(s.Credentials.checkShared(count), headerErr, authErr)
}

// appendFlag adds --name=value to a command line, unless value is empty.
func appendFlag(flags []string, name, value string) []string {
	if value == "" {
		return flags
	}
	return append(flags, "--"+name+"="+value)
}

// fromConfig returns the named target of a config, or all of them. The operator
// is at the keyboard, so a ceiling holds only where the config sets one.
func fromConfig(path, name string) (targets []active.Options, _ error) {
	config, err := configfile.Load(path, name)
	if err != nil {
		return nil, err
	}
	all, _ := configfile.Select(config, path, "")
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no targets", path)
	}
	if name != "" && len(all) == 1 && clientconfig.IsBareEntry(path) {
		config.Targets[name] = config.Targets[all[0]]
	}
	names, err := configfile.Select(config, path, name)
	for _, name := range names {
		target := config.Targets[name]
		options := active.Options{Name: name, Target: target, Rules: config.Rules, Invocation: []string{"--config=" + path, "--server=" + name}}
		if target.Active.Calls != "" || len(target.Active.Tools) > 0 {
			options.Ceiling = &target.Active
		}
		private.Set(&options, hostguard.ServedAt(config, name))
		targets = append(targets, options)
	}
	return targets, err
}

// WithinCeiling returns the options for probing a configured target on behalf
// of an API or MCP client. It allows no call unless the config does.
func WithinCeiling(config configs.Config, name string) active.Options {
	target := config.Targets[name]
	target.Active.Calls = cmp.Or(target.Active.Calls, configs.CallsNone)
	options := active.Options{Name: name, Target: target, Ceiling: &target.Active, Rules: config.Rules}
	private.Set(&options, hostguard.ServedAt(config, name))
	return options
}
