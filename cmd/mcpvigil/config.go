package main

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/configfile"
	"github.com/mcpvigil/mcpvigil/internal/app/daemon"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Check a config file, or have the daemon reload its own"}
	cmd.AddCommand(&cobra.Command{
		Use:   "check FILE",
		Short: "Check a config file and the certificates that it names, without starting anything",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := configfile.Load(args[0], "")
			if err != nil {
				return err
			}
			if len(config.Targets) == 0 && config.Fleet.Role != configs.RoleCollector {
				fmt.Fprintf(a.stderr, "mcpvigil: %s has no targets, so serve needs --upstream or a command as well\n", args[0])
			}
			if err := daemon.Check(config); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			a.warnOfUnmatchedTools(config)
			for _, warning := range accessWarnings(config) {
				fmt.Fprintln(a.stderr, "mcpvigil: warning:", text.Line(warning))
			}
			fmt.Fprintf(a.stdout, "%s is valid, with %s\n", args[0], text.Count(len(config.Targets), "target"))
			return nil
		},
	}, &cobra.Command{
		Use:   "reload",
		Short: "Have the running daemon read its config again",
		Args:  cobra.NoArgs,
		RunE: a.withClient(func(cmd *cobra.Command, client admin.Client, _ []string) error {
			if _, err := admin.Call[admin.TargetList](cmd.Context(), client, http.MethodPost, "reload", nil); err != nil {
				return err
			}
			fmt.Fprintln(a.stdout, "The config is reloaded.")
			return nil
		}),
	})
	return group(cmd)
}

// warnOfUnmatchedTools compares allow and deny lists with the data folder's baselines, if it has any.
func (a *app) warnOfUnmatchedTools(config configs.Config) {
	dir, err := a.dataDir(config.DataDir)
	if err != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(config.Targets)) {
		for _, warning := range enforce.Unmatched(dir, name, config.Targets[name].Tools) {
			fmt.Fprintf(a.stderr, "mcpvigil: warning: targets.%s.%s\n", name, text.Line(warning))
		}
	}
}
