package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/modules"
	"github.com/mcpvigil/mcpvigil/record"
)

type scanFlags struct {
	targetFlags
	result                           resultFlags
	source                           sourceFlags
	seed                             uint64
	arguments, only, skip            []string
	traffic, baseline, log, callback string
	duration                         secondsFlag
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
		Long: `Lists a server's surface, reaches its tools and sends them inert probes. By
default only tools that are read-only beyond doubt are called. A bare NAME is a
target of the running daemon, which starts from that target's recorded calls.

Families, for --only and --skip:` + families.String(),
		Example: `  mcpvigil scan http://127.0.0.1:3000/mcp
  mcpvigil scan --calls all -- node server.js
  mcpvigil scan --source .
  mcpvigil scan billing --profile security --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(cmd)
	return cmd
}

func (f *scanFlags) add(cmd *cobra.Command) {
	f.targetFlags.add(cmd)
	f.auth.addTests(cmd)
	f.result.add(cmd)
	f.source.add(cmd)
	flags, settings := cmd.Flags(), &f.settings
	flags.Var(choice(&settings.Calls, configs.CallsNone, configs.CallsReadOnly, configs.CallsAll), "calls",
		"which tools may be called (default read-only, or the target's ceiling if lower)")
	flags.StringArrayVar(&settings.Tools, "tool", nil, "call just this `tool`, whatever its hints; repeatable")
	flags.StringArrayVar(&settings.SkipTools, "skip-tool", nil, "never call this `tool`; repeatable")
	flags.StringArrayVar(&settings.ReplayWrites, "replay-writes", nil, "send this writing `tool` its recorded calls, many times; repeatable")
	flags.StringArrayVar(&f.arguments, "arguments", nil, "working arguments as `TOOL=JSON`; repeatable")
	flags.StringVar(&f.traffic, "traffic", "", "start from the calls in this traffic export `file`")
	flags.StringVar(&f.baseline, "baseline", "", "fail on drift from this baseline or tool list `file`")
	flags.Uint64Var(&f.seed, "seed", 0, "repeat the scan that had this `number` (default: random)")
	flags.BoolVar(&settings.DryRun, "dry-run", false, "show the plan, and send nothing but the listing")
	flags.BoolVar(&settings.Preflight, "preflight", false, "only check that there are tools and that one answers")
	flags.StringVar(&settings.Profile, "profile", "", "the `set` of families: "+strings.Join(active.Profiles(), ", ")+" (default full)")
	flags.StringSliceVar(&settings.Only, "only", nil, "run just these `families`")
	flags.StringSliceVar(&settings.Skip, "skip", nil, "leave out these `families`")
	flags.StringSliceVar(&f.only, "only-modules", nil, "the same as --only, which takes inspector-assessment's module `names` too")
	flags.StringSliceVar(&f.skip, "skip-modules", nil, "the same as --skip, with such `names`")
	flags.Float64Var(&settings.Limits.Rate, "rate", 0, "at most this `many` requests a second (default 25; 250 on loopback; 1000 for a command)")
	flags.IntVar(&settings.Limits.Concurrency, "max-concurrency", 0, "at most this `many` requests at once (default 5)")
	flags.IntVar(&settings.Limits.Requests, "max-requests", 0, "stop after this `many` requests (default 20000)")
	f.duration.seconds = &settings.Limits.DurationSeconds
	flags.Var(&f.duration, "max-duration", "stop after this long (default 15m)")
	flags.StringVar(&f.callback, "callback", "", "listen for a remote server's callbacks at this `host:port` of ours")
	flags.StringVar(&f.log, "log-traffic", "", "write everything sent to this `file`, as a redacted traffic export")
}

func (f *scanFlags) readSettings(cmd *cobra.Command) error {
	settings := &f.settings
	settings.Only, settings.Skip = append(settings.Only, f.only...), append(settings.Skip, f.skip...)
	if cmd.Flags().Changed("seed") {
		settings.Seed = &f.seed
	}
	for _, given := range f.arguments {
		tool, object, found := strings.Cut(given, "=")
		if !found {
			return errors.New(`--arguments must be TOOL=JSON, such as get_order='{"id":"A-1"}'`)
		}
		if settings.Arguments == nil {
			settings.Arguments = map[string]string{}
		}
		settings.Arguments[tool] = object
	}
	return nil
}

func (f *scanFlags) run(a *app, cmd *cobra.Command, args []string) error {
	if err := cmp.Or(f.readSettings(cmd), f.source.validate(cmd)); err != nil {
		return err
	}
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	if f.source.Dir != "" && len(args) == 0 && f.config == "" && f.server == "" {
		return f.concludeWithSource(ctx, a, sourceResult(f.name), nil)
	}
	targets, monitored, err := f.resolve(a, cmd, args)
	if err = cmp.Or(err, f.source.follow(targets)); err != nil {
		return err
	}
	bar := newProgressBar(a.stderr, a.logger)
	var result *record.Result
	if monitored == "" {
		result, err = f.scanAll(ctx, targets, bar.show)
	} else if err = refuseLocalFlags(cmd); err == nil {
		result, err = a.scanMonitored(ctx, monitored, f.settings, bar.show)
	}
	bar.clear()
	if result == nil {
		if f.source.Dir == "" || ctx.Err() != nil {
			return err
		}
		result = sourceResult(f.name)
		result.Partial = "the server was not scanned"
	}
	return f.concludeWithSource(ctx, a, result, err)
}

func (f *scanFlags) concludeWithSource(ctx context.Context, a *app, result *record.Result, err error) error {
	f.source.Rules = modules.Without(f.source.Rules, f.settings.Skip)
	return f.conclude(a, result, errors.Join(err, f.source.addTo(ctx, result)))
}

// conclude writes a result, and weighs its verdict against the scan's error.
func (f *scanFlags) conclude(a *app, result *record.Result, err error) error {
	finished := f.result.finish(a, result)
	if _, failsPolicy := errors.AsType[exitStatus](finished); failsPolicy && err != nil {
		return err
	}
	// What was not looked at has not passed.
	if finished == nil && err == nil && result.Partial != "" {
		return fmt.Errorf("the result is partial: %s", result.Partial)
	}
	return errors.Join(finished, err)
}

// refuseLocalFlags keeps a flag from being ignored in silence when the daemon does the work.
func refuseLocalFlags(cmd *cobra.Command) error {
	for _, name := range append([]string{"token", "header", "env", "transport", "name", "traffic", "baseline", "callback", "log-traffic"}, authFlagNames...) {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s does not apply to a target of the daemon, which uses its own config; give a URL, a command or --config", name)
		}
	}
	return nil
}

func (f *scanFlags) scanAll(ctx context.Context, targets []active.Options, show func(active.Progress)) (_ *record.Result, err error) {
	var traffic []*record.Exchange
	if f.traffic != "" {
		if traffic, err = inputfile.ReadTraffic(f.traffic); err != nil {
			return nil, err
		}
	}
	for i := range targets {
		options := &targets[i]
		f.complete(options, traffic, len(targets) == 1)
		if err := active.Validate(*options); err != nil {
			return nil, err
		}
	}
	log, err := createTrafficLog(f.log)
	if err != nil {
		return nil, err
	}
	var results []*record.Result
	var failures []error
	for _, options := range targets {
		options.OnProgress, options.OnExchange = show, log.writer()
		result, err := active.Scan(ctx, options)
		if err == nil {
			results = append(results, f.pinned(result))
		} else if failures = append(failures, err); len(targets) > 1 {
			failures[len(failures)-1] = fmt.Errorf("%s: %w", options.Name, err)
		}
	}
	return mergeResults(results, failures), errors.Join(append(failures, log.close())...)
}

// complete gives a target what the flags hold for it.
func (f *scanFlags) complete(options *active.Options, traffic []*record.Exchange, alone bool) {
	options.Traffic = slices.DeleteFunc(slices.Clone(traffic), func(ex *record.Exchange) bool { return ex.Target != options.Name })
	if len(options.Traffic) == 0 && alone {
		options.Traffic = traffic
	}
	switch {
	case f.traffic != "" && len(options.Traffic) == 0:
		options.Logger.Warn("the traffic file holds no call of this target", "file", f.traffic, "target", options.Name)
	case slices.ContainsFunc(options.Traffic, func(ex *record.Exchange) bool { return ex.Target != options.Traffic[0].Target }):
		options.Logger.Warn("the traffic file holds several targets, and all are used; choose one with --name", "file", f.traffic)
	}
	options.BaselineFile = f.baseline
	options.Target.Active.Callback = cmp.Or(f.callback, options.Target.Active.Callback)
	for _, flag := range [][2]string{
		{"traffic", f.traffic}, {"baseline", f.baseline}, {"callback", f.callback}, {"timeout", f.timeout.given},
		{"rate", fmt.Sprint(f.settings.Limits.Rate)}, {"max-concurrency", fmt.Sprint(f.settings.Limits.Concurrency)},
	} {
		if flag[1] != "" && flag[1] != "0" {
			options.Invocation = slices.Insert(options.Invocation, 0, "--"+flag[0]+"="+flag[1])
		}
	}
}

// pinned makes drift grave enough to fail the run, as that is what --baseline asks for.
func (f *scanFlags) pinned(result *record.Result) *record.Result {
	for i := range result.Findings {
		finding := &result.Findings[i]
		// Resources come and go by nature, and a server's version changes with every release.
		counts := slices.Contains([]string{baseline.RuleBreaking, baseline.RulePrivilege, baseline.RuleWording}, finding.Rule) ||
			(finding.Rule == baseline.RuleHarmless && finding.Kind != record.KindServer)
		if counts && !finding.Severity.AtLeast(record.SeverityHigh) {
			finding.Severity = record.SeverityHigh
		}
	}
	return result
}

// mergeResults joins the scans of a config's targets.
func mergeResults(results []*record.Result, failures []error) *record.Result {
	if len(results) == 0 {
		return nil
	}
	if len(results) == 1 && len(failures) == 0 {
		return results[0]
	}
	merged := &record.Result{
		Command: "scan", Started: results[0].Started, Finished: results[len(results)-1].Finished,
		Coverage: &record.Coverage{Tools: []record.ToolCoverage{}},
	}
	var partial []string
	for _, result := range results {
		merged.Findings, merged.Checks = append(merged.Findings, result.Findings...), append(merged.Checks, result.Checks...)
		for _, tool := range result.Coverage.Tools {
			tool.Target = result.Target
			merged.Coverage.Tools = append(merged.Coverage.Tools, tool)
		}
		if result.Partial != "" {
			partial = append(partial, result.Target+": "+result.Partial)
		}
		if probing := result.Probing; probing.DryRun {
			merged.Probing = cmp.Or(merged.Probing, &record.Probing{DryRun: true, Seed: probing.Seed, Calls: probing.Calls, Families: probing.Families})
			for _, request := range probing.Plan {
				request.Probe = result.Target + ":" + request.Probe
				merged.Probing.Plan = append(merged.Probing.Plan, request)
			}
		}
	}
	for _, failure := range failures {
		line, _, _ := strings.Cut(failure.Error(), "\n")
		partial = append(partial, line)
	}
	merged.Partial = strings.Join(partial, "; ")
	return merged
}
