package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// wrapFlushTimeout is short, since a client waits for its server to exit.
const wrapFlushTimeout = 5 * time.Second

type wrapFlags struct {
	name, configFile string
	enforce          bool
}

func (a *app) wrapCommand() *cobra.Command {
	var f wrapFlags
	cmd := &cobra.Command{
		Use:   "wrap --name NAME -- COMMAND...",
		Short: "Stand between a client and the stdio server that it starts",
		Long: `Run a stdio server and relay its every byte, while recording and judging a copy.
Any number of wrappers can share a data folder, with or without a daemon.
It exits as the server does.`,
		Example: "  mcpvigil wrap --name memory -- npx -y @modelcontextprotocol/server-memory",
		RunE: func(cmd *cobra.Command, command []string) error {
			config, err := f.config(command)
			if err != nil {
				return err
			}
			return a.wrap(cmd.Context(), f.name, config)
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
	config, err := loadConfigFor(f.configFile, f.name)
	if err != nil {
		return config, err
	}
	target := config.Targets[f.name]
	if len(command) > 0 {
		target.Command = command
	}
	if len(target.Command) == 0 {
		return config, errors.New("wrap needs the server's command after --")
	}
	config.Targets = map[string]configs.Target{f.name: target}
	config.Enforce = config.Enforce || f.enforce
	return config, nil
}

func (a *app) wrap(ctx context.Context, name string, config configs.Config) error {
	gate, err := a.gateForWrapper(name, config)
	if err != nil {
		return err
	}
	observe, flush := a.recordForWrapper(config)
	exit, err := proxy.Wrap(ctx, proxy.WrapOptions{
		Name: name, Target: config.Targets[name], Limits: config.Limits,
		Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, Observe: observe, Flush: flush, Gate: gate, Logger: a.logger,
	})
	if err != nil {
		return err
	}
	exit.Raise()
	return exitStatus(exit.Status)
}

// gateForWrapper fails where recording only warns: a server that cannot be enforced is not started.
func (a *app) gateForWrapper(name string, config configs.Config) (_ proxy.Gate, err error) {
	if !enforce.Needed(config, name) {
		return nil, nil
	}
	if config.DataDir, err = a.dataDir(config.DataDir); err != nil {
		return nil, err
	}
	gates := new(enforce.Gates)
	raise, err := gates.Prepare(config, a.logger)
	if err != nil {
		return nil, err
	}
	raise()
	return gates.For(name), nil
}

// recordForWrapper only warns of trouble: the client needs its server more than we need the recording.
func (a *app) recordForWrapper(config configs.Config) (observe func(*record.Exchange), flush func()) {
	var recorder *monitor.Recorder
	dir, err := a.dataDir(config.DataDir)
	if err == nil {
		recorder, err = monitor.NewRecorder(dir, config, a.logger)
	}
	if err != nil {
		a.logger.Warn("mcpvigil cannot record; traffic is still relayed", "error", err)
		return func(*record.Exchange) {}, func() {}
	}
	return recorder.Observe, func() {
		ctx, cancel := context.WithTimeout(context.Background(), wrapFlushTimeout)
		defer cancel()
		if err := recorder.Close(ctx); err != nil {
			a.logger.Warn("mcpvigil could not record everything", "error", err)
		}
	}
}
