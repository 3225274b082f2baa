package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/clientsetup"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
)

func (a *app) installCommand() *cobra.Command {
	var flags clientFlags
	var options clientsetup.Options
	var via string
	cmd := &cobra.Command{
		Use:   "install CLIENT|FILE...",
		Short: "Route an MCP client's servers through mcpvigil",
		Long: `Puts "mcpvigil wrap" in front of each command in a client's config, and with --via
points its remote servers at a daemon. It shows the change, keeps a backup and
changes nothing else in the file. Running it again is safe; uninstall undoes it.

` + clientNames(),
		Example: `  mcpvigil install cursor --dry-run
  mcpvigil install .vscode/mcp.json --via mcpvigil.yaml`,
		RunE: func(_ *cobra.Command, args []string) error {
			options.Servers = flags.servers
			if err := a.completeInstall(&options, via); err != nil {
				return err
			}
			return flags.apply(a, args, func(path string) (*clientsetup.Plan, error) { return clientsetup.Install(path, options) })
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&via, "via", "", "route remote servers to the daemon that has this config `file`")
	cmd.Flags().StringVar(&options.Program, "program", "", "the `path` by which the client starts mcpvigil (default: this program)")
	cmd.Flags().StringVar(&options.Prefix, "prefix", "", "put this `text` before the name of each wrapped target")
	cmd.Flags().BoolVar(&options.Enforce, "enforce", false, "have the wrappers block as well as report")
	return cmd
}

func (a *app) uninstallCommand() *cobra.Command {
	var flags clientFlags
	cmd := &cobra.Command{
		Use:     "uninstall CLIENT|FILE...",
		Short:   "Undo install",
		Long:    "Lets a client reach its servers directly again. Edits made since install are kept.\n\n" + clientNames(),
		Example: "  mcpvigil uninstall --all",
		RunE: func(_ *cobra.Command, args []string) error {
			return flags.apply(a, args, func(path string) (*clientsetup.Plan, error) { return clientsetup.Uninstall(path, flags.servers) })
		},
	}
	flags.add(cmd)
	return cmd
}

func (a *app) completeInstall(options *clientsetup.Options, via string) (err error) {
	var daemon configs.Config
	if via != "" {
		if daemon, err = configs.Load(via); err != nil {
			return err
		}
		new(addressFlags).apply(&daemon) // the variables move the listeners, as they do for serve
		options.Daemon = &daemon
	}
	if options.Program == "" {
		if options.Program, err = clientsetup.Executable(); err != nil {
			return err
		}
	}
	// A client starts wrappers in another folder, and without this shell's variables.
	if cmp.Or(a.dataDirFlag, os.Getenv(datadir.Variable), daemon.DataDir, os.Getenv("XDG_STATE_HOME")) != "" {
		options.DataDir, err = a.dataDir(daemon.DataDir)
	}
	return err
}

// clientFlags choose what install and uninstall change.
type clientFlags struct {
	clients     []string
	servers     []string
	all, dryRun bool
}

func (f *clientFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.servers, "server", nil, "change only the server of this `name` (repeatable)")
	flags.BoolVar(&f.all, "all", false, "change every client config that is found")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the change and write nothing")
	// Other commands take the same file by these names.
	for _, name := range []string{"from", "config"} {
		flags.Func(name, "", func(client string) error {
			f.clients = append(f.clients, client)
			return nil
		})
		flags.Lookup(name).Hidden = true
	}
}

func (f *clientFlags) paths(args []string) (paths []string, err error) {
	clients := slices.Concat(args, f.clients)
	if f.all {
		for _, known := range clientsetup.Found() {
			clients = append(clients, known.Path)
		}
	}
	if len(clients) == 0 && f.all {
		return nil, errWhichClient("no client's config was found in this folder or your home folder; give the path of one")
	}
	if len(clients) == 0 {
		return nil, errWhichClient("name a client or its config file")
	}
	seen := map[string]bool{}
	for _, client := range clients {
		path, err := clientsetup.Locate(client)
		if err != nil {
			return nil, err
		}
		if full, _ := filepath.Abs(path); !seen[full] {
			seen[full], paths = true, append(paths, path)
		}
	}
	return paths, nil
}

// apply plans every file before it writes any, so that a broken one changes nothing.
func (f *clientFlags) apply(a *app, args []string, plan func(path string) (*clientsetup.Plan, error)) error {
	paths, err := f.paths(args)
	if err != nil {
		return err
	}
	plans := map[string]*clientsetup.Plan{}
	for _, path := range paths {
		if plans[path], err = plan(path); err != nil && (!f.all || !errors.Is(err, clientconfig.ErrNoServers)) {
			return err
		}
	}
	for _, path := range paths {
		if plans[path] == nil {
			fmt.Fprintf(a.stdout, "%s lists no server.\n", text.Line(path))
		} else if err := f.showAndSave(a, path, plans[path]); err != nil {
			return err
		}
	}
	return nil
}

func (f *clientFlags) showAndSave(a *app, path string, plan *clientsetup.Plan) error {
	say := func(format string, args ...any) { fmt.Fprintln(a.stdout, text.Line(fmt.Sprintf(format, args...))) }
	for _, change := range plan.Changes {
		if change.After == "" {
			say("%s:%d: %s is left alone: %s", path, change.Line, change.Server, change.Note)
			continue
		}
		say("%s:%d: %s", path, change.Line, change.Server)
		say("  - %s", change.Before)
		say("  + %s", change.After)
		if change.Note != "" {
			say("  note: %s", change.Note)
		}
	}
	switch {
	case plan.Count() == 0:
		say("Nothing to change in %s.", path)
	case f.dryRun:
		say("Dry run: %s was not written.", path)
	default:
		if err := plan.Save(); err != nil {
			return err
		}
		say("Wrote %s. Restart the client for it to take effect.", path)
		if _, err := os.Stat(clientsetup.BackupPath(path)); err == nil {
			say("Backup: %s", clientsetup.BackupPath(path))
		}
	}
	return nil
}
