package scanrun

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/source"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/modules"
	"github.com/mcpvigil/mcpvigil/record"
)

// emptyResult is the result of a scan that reached no server.
func (s Scan) emptyResult(partial string) *record.Result {
	return &record.Result{
		Command: "scan", Target: cmp.Or(s.Name, "default"), Started: time.Now(), Partial: partial, Coverage: &record.Coverage{Tools: []record.ToolCoverage{}},
	}
}

// addSource checks the source tree, and adds what it finds to result.
func (s Scan) addSource(ctx context.Context, result *record.Result) (*record.Result, error) {
	options := s.Source
	options.Target, options.Rules = result.Target, modules.Without(options.Rules, s.Settings.Skip)
	if result.Server != nil {
		options.Live = result
	}
	report, err := source.Check(ctx, options)
	if err != nil {
		report = &source.Report{Partial: "the source was not checked: " + err.Error()}
	}
	reproduce := []string{"mcpvigil", "scan", "--source=" + options.Dir, "--name=" + result.Target}
	if options.Audit {
		reproduce = append(reproduce, "--audit-dependencies")
	}
	for i := range report.Findings {
		report.Findings[i].Reproduce = shellquote.Join(reproduce...)
	}
	result.Findings, result.Checks = append(result.Findings, report.Findings...), append(result.Checks, report.Checks...)
	result.Partial, result.Finished = strings.Trim(result.Partial+"; "+report.Partial, "; "), time.Now()
	return result, err
}

// raiseDrift makes drift severe enough to fail the run, as that is what
// --baseline asks for. A severity that the config gives a rule is kept.
func raiseDrift(findings []record.Finding, rules configs.Rules) {
	for i, f := range findings {
		// Resources come and go by nature, and a server's version changes with every release.
		counts := slices.Contains([]string{baseline.RuleBreaking, baseline.RulePrivilege, baseline.RuleWording}, f.Rule) ||
			(f.Rule == baseline.RuleHarmless && f.Kind != record.KindServer)
		if counts && finding.ConfiguredSeverity(rules, f.Rule) == "" && !f.Severity.AtLeast(record.SeverityHigh) {
			findings[i].Severity = record.SeverityHigh
		}
	}
}

// merge joins the scans of a config's targets.
func merge(results []*record.Result, failures []error) *record.Result {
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
	merged.Partial, merged.Probing = strings.Join(partial, "; "), cmp.Or(merged.Probing, leftBehind(results))
	return merged
}

// leftBehind sums up several scans if any has left something, under "target:tool". Otherwise it is nil.
func leftBehind(results []*record.Result) *record.Probing {
	var all *record.Probing
	requests := 0
	for _, result := range results {
		probing := result.Probing
		requests += probing.Requests
		for _, left := range probing.LeftBehind {
			all = cmp.Or(all, &record.Probing{Seed: probing.Seed, Calls: probing.Calls, Families: probing.Families, Marker: "mcpvigil"})
			left.Tool = result.Target + ":" + left.Tool
			all.LeftBehind = append(all.LeftBehind, left)
		}
	}
	if all != nil {
		all.Requests = requests
	}
	return all
}
