package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// savedFileFlags are shared by the commands that judge files.
type savedFileFlags struct {
	result         resultFlags
	config, target string
	ignore         []string
}

func (f *savedFileFlags) add(cmd *cobra.Command) {
	f.result.add(cmd)
	cmd.Flags().StringVar(&f.config, "config", "", "take rule settings from this `file`")
	cmd.Flags().StringVar(&f.target, "target", "", "take ignore paths from the config's target of this `name` (default: its only one)")
	cmd.Flags().StringArrayVar(&f.ignore, "ignore", nil, "leave this `path` out of comparisons, such as /tools/*/description (repeatable)")
}

func (f *savedFileFlags) options(a *app) (analyzers.Options, error) {
	options := analyzers.Options{Target: f.target, Logger: a.logger, Drift: configs.Drift{Ignore: f.ignore}}
	if f.config == "" {
		if f.target != "" {
			return options, errors.New("--target names a target of a config; give --config as well")
		}
		return options, nil
	}
	config, err := loadConfig(f.config)
	if err != nil {
		return options, err
	}
	names, name := slices.Sorted(maps.Keys(config.Targets)), f.target
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	target, known := config.Targets[name]
	if name != "" && !known {
		return options, fmt.Errorf("%s has no target %q; %s", f.config, name, text.Hint(name, names))
	}
	options.Rules, options.Drift.Ignore = config.Rules, slices.Concat(target.Drift.Ignore, f.ignore)
	return options, nil
}

func (a *app) checkCommand() *cobra.Command {
	var flags savedFileFlags
	var baselineFile string
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Run the passive rules on saved tool lists or traffic",
		Long: `Run the passive rules on files, without a server or a store.

A file is a tool list (an array, {"tools":[...]} or a JSON-RPC reply), a
baseline or a traffic export; - is standard input. Each file is a target named
by its stem, and rules that compare targets see them all.`,
		Example: `  mcpvigil check tools.json
  mcpvigil check catalogs/*.json --format sarif -o mcpvigil.sarif
  mcpvigil traffic --format jsonl --limit 0 | mcpvigil check -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("check needs a file: a tool list, a baseline or a traffic export")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, paths []string) error {
			options, err := flags.options(a)
			if err != nil {
				return err
			}
			options.BaselineFile = baselineFile
			result, err := analyzers.CheckFiles(options, paths...)
			if err != nil {
				return err
			}
			return flags.result.finish(a, result)
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&baselineFile, "baseline", "", "also report drift from this baseline or tool list `file`")
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	var flags savedFileFlags
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show the drift between two saved tool lists or baselines",
		Long: `Compare two tool lists or baselines field by field, and class each change as
breaking, more privilege, wording or harmless. Order, and a value that is written
out at its default, are no change.`,
		Example: `  mcpvigil diff v1.json v2.json
  mcpvigil diff baseline.json tools.json --ignore '/tools/*/icons' --policy strict`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("diff needs two files, BEFORE and AFTER, and got %d", len(args))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, paths []string) error {
			options, err := flags.options(a)
			if err != nil {
				return err
			}
			result, err := analyzers.DiffFiles(options, paths[0], paths[1])
			if err != nil {
				return err
			}
			return flags.result.finish(a, result)
		},
	}
	flags.add(cmd)
	return cmd
}
