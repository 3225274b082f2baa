// Package assess works out what a result's findings and checks amount to. It
// is a pure function of them, so a saved result can be assessed again.
package assess

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Options are the choices that an assessment depends on.
type Options struct {
	Policy Policy // default: balanced
	// MinCoverage is the percentage of the tools that must have been reached, under any policy.
	MinCoverage float64
	// Trust asks for a trust level and profiles, which scans and reports get anyway.
	Trust bool
	// Profiles names the client profiles to judge by. The default is all.
	Profiles []string
	Waivers  []Waiver
	// Now is when waivers must still be in force. If it is zero none has expired.
	Now time.Time
	// Earlier is a result to compare with.
	Earlier *record.Result
}

// Apply orders the findings, most severe first, and fills in the assessment.
func Apply(result *record.Result, options Options) {
	policy := cmp.Or(options.Policy, Balanced)
	result.SchemaVersion = record.SchemaVersion
	if result.Findings == nil {
		result.Findings = []record.Finding{}
	}
	slices.SortStableFunc(result.Findings, BySeverity)
	waive(result.Findings, options.Waivers, options.Now)

	result.Assessment = record.Assessment{Policy: string(policy), Verdict: record.VerdictPass, Blockers: policy.blockers(result)}
	if shortfall := coverageShortfall(result, options.MinCoverage); shortfall != "" {
		result.Blockers = append(result.Blockers, shortfall)
	}
	if len(result.Blockers) > 0 {
		result.Verdict = record.VerdictFail
	}
	result.Standing = Standing(result)
	if options.Trust || result.Command == "scan" || result.Command == "report" {
		result.Coverage = cmp.Or(result.Coverage, &record.Coverage{})
		result.Trust = Trust(result)
		result.ClientProfiles = judgeProfiles(result, options.Profiles)
		result.Directory = judgeDirectory(result)
	}
	if result.Coverage != nil && result.Coverage.Tools == nil {
		result.Coverage.Tools = []record.ToolCoverage{}
	}
	if options.Earlier != nil {
		result.Comparison = Compare(options.Earlier, result)
	}
}

// Standing tells a pass that was earned from one that only lacks a finding.
func Standing(result *record.Result) record.Standing {
	switch {
	case result.Verdict != record.VerdictPass:
		return record.Standing(result.Verdict)
	case len(result.Outages) > 0:
		return record.StandingFailing
	case !Tested(result):
		return record.StandingNotTested
	case result.Partial != "":
		return record.StandingPartial
	}
	return record.StandingPass
}

// Tested reports whether any check passed or failed. A diff lists only what differs.
func Tested(result *record.Result) bool {
	return result.Command == "diff" || len(result.Findings) > 0 || slices.ContainsFunc(result.Checks, func(check record.Check) bool {
		return check.Status == record.StatusPassed || check.Status == record.StatusFailed
	})
}

// BySeverity orders findings by falling severity, then by rule and subject.
func BySeverity(a, b record.Finding) int {
	return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Target, b.Target),
		cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.ID, b.ID))
}

// Counts reports whether a finding counts against the server: it is open, not
// waived and not a client's fault.
func Counts(finding record.Finding) bool {
	return isOpen(finding) && finding.Waiver == nil && finding.Fault != record.Client
}

func isOpen(finding record.Finding) bool {
	return finding.State == "" || finding.State == record.StateOpen
}

// filter returns the items that pass the test, in a slice of its own.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
