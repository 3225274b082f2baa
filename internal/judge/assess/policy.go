package assess

import (
	"fmt"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// Policy is which findings fail a run.
type Policy string

// The policies, most lenient first.
const (
	Advisory Policy = "advisory"
	Balanced Policy = "balanced"
	Strict   Policy = "strict"
)

// Policies lists the policies, most lenient first.
func Policies() []Policy { return []Policy{Advisory, Balanced, Strict} }

// Fails reports whether a finding fails the policy.
func (p Policy) Fails(finding record.Finding) bool {
	if p == Advisory || !Counts(finding) {
		return false
	}
	if p == Strict && (finding.Level == record.LevelShould || finding.Severity.AtLeast(record.SeverityMedium)) {
		return true
	}
	return finding.Level == record.LevelMust || finding.Severity.AtLeast(record.SeverityHigh)
}

// Untested returns the tools that fail the policy because no call reached them.
func (p Policy) Untested(result *record.Result) []record.ToolCoverage {
	if p != Strict {
		return nil
	}
	return untestedTools(result)
}

func untestedTools(result *record.Result) []record.ToolCoverage {
	if result.Coverage == nil {
		return nil
	}
	return filter(result.Coverage.Tools, func(tool record.ToolCoverage) bool { return tool.Status != record.Reached })
}

func (p Policy) blockers(result *record.Result) []string {
	var blockers []string
	for _, cause := range Causes(filter(result.Findings, p.Fails)) {
		why := string(cause.Severity)
		if cause.Level == record.LevelMust || cause.Level == record.LevelShould {
			why += ", " + string(cause.Level)
		}
		blockers = append(blockers, fmt.Sprintf("%s (%s) on %s", cause.Rule, why, cause.Where(3)))
	}
	if untested := p.Untested(result); len(untested) > 0 {
		blockers = append(blockers, text.Count(len(untested), "untested tool")+": "+text.List(toolNames(untested), 3))
	}
	// A replay gates a deploy, so one that could not compare must not read as a pass.
	if result.Command == "replay" && result.Partial != "" {
		blockers = append(blockers, "the replay is incomplete")
	}
	return blockers
}

// CoverageBlocker begins the blocker of a result with too little coverage.
const CoverageBlocker = "coverage: "

// coverageShortfall is empty if that share of the tools was reached. A server without tools has no share to show.
func coverageShortfall(result *record.Result, percent float64) string {
	tools := 0
	if result.Coverage != nil {
		tools = len(result.Coverage.Tools)
	}
	reached := tools - len(untestedTools(result))
	if float64(reached)*100 >= percent*float64(max(tools, 1)) {
		return ""
	}
	return fmt.Sprintf("%s%d of %s reached, less than the %g%% that --min-coverage asks for", CoverageBlocker, reached, text.Count(tools, "tool"), percent)
}

// ReachedNoTool reports whether a scan listed tools, and no call to any of them did its job.
func ReachedNoTool(result *record.Result) bool {
	return result.Command == "scan" && result.Coverage != nil && len(result.Coverage.Tools) > 0 && len(untestedTools(result)) == len(result.Coverage.Tools)
}

func toolNames(tools []record.ToolCoverage) []string {
	var names []string
	for _, tool := range tools {
		names = append(names, ToolName(tool))
	}
	return names
}

// ToolName names a tool, with its target if the result has several.
func ToolName(tool record.ToolCoverage) string {
	if tool.Target == "" {
		return text.Clip(tool.Name, 80)
	}
	return tool.Target + "/" + text.Clip(tool.Name, 80)
}
