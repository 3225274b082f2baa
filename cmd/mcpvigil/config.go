package main

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/admin"
	"github.com/mcpvigil/mcpvigil/internal/app/daemon"
	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// loadConfig reads a config file. Without one it gives the defaults.
func loadConfig(path string) (configs.Config, error) { return loadConfigFor(path, "") }

// loadConfigFor is loadConfig for work on one target.
func loadConfigFor(path, target string) (config configs.Config, err error) {
	config = configs.Default()
	if path != "" {
		if config, err = configs.LoadFor(path, target); err != nil {
			return config, err
		}
		if err = analyzers.ValidateConfig(config, rules.All()); err != nil {
			return config, fmt.Errorf("%s: %w", path, err)
		}
	}
	if config.Targets == nil {
		config.Targets = map[string]configs.Target{}
	}
	return config, err
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Check a config file, or have the daemon reload its own"}
	cmd.AddCommand(&cobra.Command{
		Use:   "check FILE",
		Short: "Check a config file and the certificates that it names, starting nothing",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := loadConfig(args[0])
			if err != nil {
				return err
			}
			if len(config.Targets) == 0 && config.Fleet.Role != configs.RoleCollector {
				fmt.Fprintf(a.stderr, "mcpvigil: %s has no targets, so serve needs --upstream or a command as well\n", args[0])
			}
			if err := daemon.Check(config); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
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
