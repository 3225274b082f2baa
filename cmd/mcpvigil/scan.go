package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/scanrun"
	"github.com/mcpvigil/mcpvigil/record"
)

type scanFlags struct {
	scanrun.Scan
	result                resultFlags
	seed                  uint64
	arguments, only, skip []string
}

func (a *app) scanCommand() *cobra.Command {
	var f scanFlags
	var families strings.Builder
	for _, family := range active.Families() {
		fmt.Fprintf(&families, "\n  %-12s%s", family.Name, family.Summary)
	}
	cmd := &cobra.Command{
		Use:     "scan [URL | NAME | --config FILE [NAME] | -- COMMAND...]",
		Aliases: []string{"validate"},
		Short:   "Probe a server of your own for flaws",
		Long: `Lists what a server offers, finds working arguments for its tools and sends them
harmless probes. By default only tools that are clearly read-only are called. A
bare NAME is a target of the running daemon, which starts from its recorded calls.

Families, for --only and --skip:` + families.String(),
		Example: `  mcpvigil scan http://127.0.0.1:3000/mcp
  mcpvigil scan --calls all -- node server.js
  mcpvigil scan --source .
  mcpvigil scan billing --profile security --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(a, cmd)
	return cmd
}

func (f *scanFlags) add(a *app, cmd *cobra.Command) {
	flags, settings := cmd.Flags(), &f.Settings
	addTargetFlags(cmd, &f.Selection)
	a.addConnectionFlags(cmd, &f.Selection)
	addAuthTestFlags(cmd, &f.Credentials)
	addConsentFlags(cmd, settings)
	addLimitFlags(cmd, &settings.Limits)
	f.result.add(cmd)
	flags.Func("min-coverage", "fail unless this `percent` of the tools was reached", func(given string) error {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(given, "%"), 64)
		if f.result.assess.MinCoverage = percent; err != nil || !(percent >= 0 && percent <= 100) {
			return errors.New("give a percentage from 0 to 100, such as 80")
		}
		return nil
	})
	flags.StringArrayVar(&f.arguments, "arguments", nil, "working arguments as `TOOL=JSON`; repeatable")
	flags.StringVar(&f.TrafficFile, "traffic", "", "start from the calls in this traffic export `file`")
	flags.StringVar(&f.BaselineFile, "baseline", "", "fail on drift from this baseline or tool list `file`")
	flags.Uint64Var(&f.seed, "seed", 0, "repeat the scan that used this seed `number` (default: random)")
	flags.BoolVar(&settings.DryRun, "dry-run", false, "show the plan, and send only list requests")
	flags.BoolVar(&settings.Preflight, "preflight", false, "only check that there are tools and that one answers")
	flags.StringVar(&settings.Profile, "profile", "", "the `set` of probe families: "+strings.Join(active.Profiles(), ", ")+" (default full)")
	flags.StringSliceVar(&settings.Only, "only", nil, "run only these probe `families`")
	flags.StringSliceVar(&settings.Skip, "skip", nil, "skip these probe `families`")
	flags.StringSliceVar(&f.only, "only-modules", nil, "the same as --only; both also take inspector-assessment's module `names`")
	flags.StringSliceVar(&f.skip, "skip-modules", nil, "the same as --skip; both also take inspector-assessment's module `names`")
	flags.StringVar(&f.Callback, "callback", "", "listen for a remote server's callbacks at this local `host:port`")
	flags.StringVar(&f.LogFile, "log-traffic", "", "write everything sent to this `file`, as a redacted traffic export")
	flags.StringVar(&f.Conformance, "conformance", "", "also run the official conformance suite; --conformance=`PROGRAM` says where it is")
	flags.Lookup("conformance").NoOptDefVal = "conformance"
	flags.StringVar(&f.Source.Dir, "source", "", "also check the server's source in this `folder`; without a server, check only that")
	flags.BoolVar(&f.Source.Audit, "audit-dependencies", false, "with --source, run npm audit, pip-audit or govulncheck, which use the network")
}

// complete applies the flags that can only be read once all are parsed.
func (f *scanFlags) complete(cmd *cobra.Command) error {
	settings := &f.Settings
	settings.Only, settings.Skip = append(settings.Only, f.only...), append(settings.Skip, f.skip...)
	if cmd.Flags().Changed("seed") {
		settings.Seed = &f.seed
	}
	settings.Arguments = map[string]string{}
	for _, given := range f.arguments {
		tool, object, found := strings.Cut(given, "=")
		if !found {
			return errors.New(`--arguments must be TOOL=JSON, such as get_order='{"id":"A-1"}'`)
		}
		settings.Arguments[tool] = object
	}
	if f.Source.Dir == "" && (f.Source.Audit || cmd.Flags().Changed("source")) {
		return errors.New("give --source the folder that holds the server's source")
	}
	return nil
}

func (f *scanFlags) run(a *app, cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	a.completeSelection(cmd, args, &f.Selection)
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	bar := &progressBar{out: a.stderr, logger: a.logger}
	f.OnProgress = bar.show
	f.Daemon = func(ctx context.Context, name string) (*record.Result, error) {
		client, err := a.daemonClient(cmd)
		if err != nil {
			return nil, err
		}
		return client.Scan(ctx, name, f.Settings, bar.show)
	}
	result, err := f.Run(ctx)
	bar.clear()
	return f.result.finishRun(a, result, explainNoTarget(cmd, err))
}
