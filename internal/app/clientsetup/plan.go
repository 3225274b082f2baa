// Package clientsetup moves a client's servers behind mcpvigil and back, and
// starts our own config from a client's. Nothing that it returns for display
// holds a credential.
package clientsetup

import (
	"errors"
	"slices"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
)

// Options says how servers are routed.
type Options struct {
	// Program is mcpvigil, as the client is to start it.
	Program string
	// Prefix comes before each wrapped server's name in the name of its target.
	Prefix string
	// DataDir and Enforce, if set, become flags of the wrap command.
	DataDir string
	Enforce bool
	// Servers, if not empty, are the only ones to change.
	Servers []string
	// Daemon is the config of the daemon that serves remote servers. If it is
	// nil, they are left alone.
	Daemon *configs.Config
}

// Change is what happens to one server.
type Change struct {
	Server string
	Line   int
	// Before and After are its command or address. Both are empty if it is left alone.
	Before, After string
	// Note is why it is left alone, or what to know about the change.
	Note string
}

// errNoDaemon is the note on a remote server when Options.Daemon is nil.
var errNoDaemon = errors.New("it is remote, so it needs a running mcpvigil serve; route it with --via")

// Plan is a set of changes to a client's config that are not yet saved.
type Plan struct {
	Changes []Change

	*saved
	editor     *clientconfig.Editor
	installing bool
	targets    map[string]bool // the names that wrappers have, in lower case
}

// Install plans to route a config's servers through mcpvigil.
func Install(path string, options Options) (*Plan, error) {
	return plan(path, options.Servers, true, func(p *Plan, server *clientconfig.Server) (Change, error) {
		switch {
		case server.Skipped != "":
			return Change{}, errors.New(server.Skipped)
		case len(server.Command) == 0:
			return p.route(server, options)
		}
		return p.wrap(server, options)
	})
}

// Uninstall plans to undo Install for the named servers, or for all.
func Uninstall(path string, servers []string) (*Plan, error) {
	return plan(path, servers, false, func(p *Plan, server *clientconfig.Server) (Change, error) {
		if !server.Installed {
			return Change{}, errors.New("it does not go through mcpvigil")
		}
		p.editor.Restore(server, p.backup)
		if len(server.Command) == 0 {
			return Change{Before: server.Address(), After: masked("", server.URL)}, nil
		}
		own := maskedCommand(server.Command)
		return Change{Before: joinWords(server.Wrapper()) + " " + own, After: own}, nil
	})
}

func plan(path string, only []string, installing bool, change func(*Plan, *clientconfig.Server) (Change, error)) (*Plan, error) {
	current, err := readSaved(path)
	if err != nil {
		return nil, err
	}
	if err := current.checkNames(only); err != nil {
		return nil, err
	}
	p := &Plan{saved: current, editor: current.file.Edit(), installing: installing, targets: wrappedTargets(current.file)}
	for _, server := range current.file.Servers {
		if len(only) > 0 && !slices.Contains(only, server.Name) {
			continue
		}
		made, leftAlone := change(p, &server)
		if leftAlone != nil {
			made = Change{Note: leftAlone.Error()}
		}
		made.Server, made.Line = server.Name, server.Line
		p.Changes = append(p.Changes, made)
	}
	return p, nil
}

var errInstalled = errors.New("it goes through mcpvigil already")

func (p *Plan) route(server *clientconfig.Server, options Options) (Change, error) {
	if options.Daemon == nil {
		if server.Installed {
			return Change{}, errInstalled
		}
		return Change{}, errNoDaemon
	}
	address, err := addressAt(options.Daemon, server)
	if err != nil {
		return Change{}, err
	}
	if address == server.Address() {
		return Change{}, errInstalled
	}
	change := Change{Before: masked("", server.URL), After: address}
	if server.Installed {
		change.Before = server.Address()
	}
	if len(server.Headers) == 0 {
		change.Note = "if it signs in with OAuth, its metadata must name this address; see rewrite_resource"
	}
	return change, p.editor.Route(server, address)
}

// Count returns how many servers change.
func (p *Plan) Count() (count int) {
	for _, change := range p.Changes {
		if change.After != "" {
			count++
		}
	}
	return count
}
