package main

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

func (a *app) rootCommand() *cobra.Command {
	level, format := "info", "text"
	root := &cobra.Command{
		Use:   "mcpvigil",
		Short: "Monitor MCP servers inline, and scan them on demand",
		Long: `mcpvigil sits between AI agents and their MCP servers, records the traffic and
checks it for protocol errors, drift, poisoning and leaks. Try: mcpvigil demo

Exit status: 0 passed, 1 findings fail the policy, 2 could not do the job.`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			return a.setLogger(level, format)
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.dataDirFlag, "data-dir", "", "the data `folder` (default $MCPVIGIL_DATA_DIR, else the user's state folder)")
	a.remote.add(root)
	flags.Var(choice(&level, "debug", "info", "warn", "error"), "log-level", "the minimum level to log")
	flags.Var(choice(&format, "text", "json"), "log-format", "the format of the log on stderr")
	flags.BoolFunc("verbose", "the same as --log-level debug", func(given string) error {
		verbose, err := strconv.ParseBool(given)
		if verbose {
			level = "debug"
		}
		return err
	})
	root.AddCommand(
		a.demoCommand(),
		a.serveCommand(),
		a.wrapCommand(),
		a.targetsCommand(),
		a.findingsCommand(),
		a.trafficCommand(),
		a.usageCommand(),
		a.baselineCommand(),
		a.blockCommand(),
		a.unblockCommand(),
		a.auditCommand(),
		a.fleetCommand(),
		a.storeCommand(),
		a.configCommand(),
		a.caCommand(),
		a.mcpCommand(),
		a.scanCommand(),
		a.replayCommand(),
		a.discoverCommand(),
		a.healthCommand(),
		a.checkCommand(),
		a.diffCommand(),
		a.rulesCommand(),
		a.reportCommand(),
		a.initCommand(),
		a.installCommand(),
		a.uninstallCommand(),
		a.versionCommand(),
	)
	return root
}

func (a *app) setLogger(level, format string) error {
	var minimum slog.Level
	if err := minimum.UnmarshalText([]byte(level)); err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: minimum, ReplaceAttr: maskSecrets}
	a.logger = slog.New(slog.NewTextHandler(a.stderr, options))
	if format == "json" {
		a.logger = slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return nil
}

// maskSecrets covers every log line at once: errors and refusals quote what agents and servers sent.
func maskSecrets(_ []string, attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case string:
		return slog.String(attr.Key, redact.Mask(value))
	case error:
		return slog.String(attr.Key, redact.Mask(value.Error()))
	}
	return attr
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "mcpvigil", version.String()) },
	}
}

// group makes a command that only holds others refuse a misspelt one, rather than print help and exit 0.
func group(cmd *cobra.Command) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, child := range cmd.Commands() {
			names = append(names, child.Name())
		}
		if len(args) == 0 {
			return fmt.Errorf("%s needs one of: %s", cmd.CommandPath(), strings.Join(names, ", "))
		}
		return fmt.Errorf("unknown command %q for %q; %s", args[0], cmd.CommandPath(), text.Hint(args[0], names))
	}
	return cmd
}
