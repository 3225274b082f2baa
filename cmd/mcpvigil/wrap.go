package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/configfile"
	"github.com/mcpvigil/mcpvigil/internal/app/wrapper"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/memory"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/proxy"
)

type wrapFlags struct {
	name, configFile string
	enforce          bool
}

func (a *app) wrapCommand() *cobra.Command {
	var f wrapFlags
	cmd := &cobra.Command{
		Use:   "wrap --name NAME -- COMMAND...",
		Short: "Monitor a stdio server that a client starts",
		Long: `Run a stdio server and relay its traffic unchanged, while recording and analyzing a copy.
Any number of wrappers can share a data folder, with or without a daemon.
It exits with the server's exit status.`,
		Example: "  mcpvigil wrap --name memory -- npx -y @modelcontextprotocol/server-memory",
		RunE: func(cmd *cobra.Command, command []string) error {
			config, err := f.config(command)
			if err != nil {
				return err
			}
			if budget, source := memory.Configure(int64(config.Limits.Memory)); budget > 0 {
				a.logger.Debug("memory budget", "target", f.name, "size", humanize.IBytes(uint64(budget)), "from", source)
			}
			var dirErr error
			config.DataDir, dirErr = a.dataDir(config.DataDir)
			exit, err := wrapper.Run(cmd.Context(), config, dirErr, proxy.WrapOptions{
				Name: f.name, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, Logger: a.logger,
			})
			if err != nil {
				return err
			}
			exit.Raise()
			return exitStatus(exit.Status)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&f.name, "name", "", "the target's `name` in findings and metrics (required)")
	cmd.Flags().StringVarP(&f.configFile, "config", "c", "", "take limits, rules and the settings of the target NAME from this `file`")
	cmd.Flags().BoolVar(&f.enforce, "enforce", false, enforceUsage)
	return cmd
}

// config returns a config whose only target is the wrapped one.
func (f *wrapFlags) config(command []string) (configs.Config, error) {
	if f.name == "" {
		return configs.Config{}, errors.New("wrap needs --name, which names the server in findings and metrics")
	}
	if err := naming.CheckTarget(f.name); err != nil {
		return configs.Config{}, fmt.Errorf("--name %q: %w", f.name, err)
	}
	config, err := configfile.Load(f.configFile, f.name)
	if err != nil {
		return config, err
	}
	target := config.Targets[f.name]
	if len(command) > 0 {
		target.Command = append(clientconfig.SplitCommand(command[0], target.Dir), command[1:]...)
	}
	if len(target.Command) == 0 {
		return config, errors.New("wrap needs the server's command after --")
	}
	config.Targets = map[string]configs.Target{f.name: target}
	config.Enforce = config.Enforce || f.enforce
	return config, nil
}
