package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/app/configfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// savedFileFlags are shared by the commands that judge files.
type savedFileFlags struct {
	result  resultFlags
	config  string
	options analyzers.Options
}

func (f *savedFileFlags) add(cmd *cobra.Command) {
	f.result.add(cmd)
	cmd.Flags().StringVar(&f.config, "config", "", "take rule settings from this `file`")
	cmd.Flags().StringVar(&f.options.Target, "target", "", "take ignore paths from the config's target of this `name` (default: its only one)")
	cmd.Flags().StringArrayVar(&f.options.Drift.Ignore, "ignore", nil, "leave this `path` out of comparisons, such as /tools/*/description (repeatable)")
}

// run judges files under the flags, and writes the result.
func (f *savedFileFlags) run(a *app, judge func(analyzers.Options) (*record.Result, error)) error {
	f.options.Logger = a.logger
	if err := configfile.AddRules(&f.options, f.config); err != nil {
		return err
	}
	result, err := judge(f.options)
	if err != nil {
		return err
	}
	return f.result.finish(a, result)
}

func (a *app) checkCommand() *cobra.Command {
	var flags savedFileFlags
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Run the passive rules on saved tool lists or traffic",
		Long: `Run the passive rules on files, without a server or a store.

A file is a tool list (an array, {"tools":[...]} or a JSON-RPC reply), a
baseline or a traffic export; - is standard input. Each file is a target named
after the file, and rules that compare targets see them all.`,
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
			return flags.run(a, func(options analyzers.Options) (*record.Result, error) {
				return analyzers.CheckFiles(options, paths...)
			})
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.options.BaselineFile, "baseline", "", "also report drift from this baseline or tool list `file`")
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	var flags savedFileFlags
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show the drift between two saved tool lists or baselines",
		Long: `Compare two tool lists or baselines field by field, and classify each change as
breaking, more privilege, wording or harmless. A different order, or a default
value that is made explicit, is not a change.`,
		Example: `  mcpvigil diff v1.json v2.json
  mcpvigil diff baseline.json tools.json --ignore '/tools/*/icons' --policy strict`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("diff needs two files, BEFORE and AFTER, and got %d", len(args))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, paths []string) error {
			return flags.run(a, func(options analyzers.Options) (*record.Result, error) {
				return analyzers.DiffFiles(options, paths[0], paths[1])
			})
		},
	}
	flags.add(cmd)
	return cmd
}
