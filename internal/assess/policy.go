// Package assess works out what a result's findings and checks amount to. It
// is a pure function of them, so a saved result can be assessed again.
package assess

import (
	"cmp"
	"slices"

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

// Options are the choices that an assessment depends on.
type Options struct {
	Policy Policy // default: balanced
}

// Apply orders the findings, gravest first, and fills in the assessment.
func Apply(result *record.Result, options Options) {
	policy := cmp.Or(options.Policy, Balanced)
	result.SchemaVersion = record.SchemaVersion
	if result.Findings == nil {
		result.Findings = []record.Finding{}
	}
	slices.SortStableFunc(result.Findings, Gravest)
	result.Assessment = record.Assessment{Policy: string(policy), Verdict: record.VerdictPass}
	if slices.ContainsFunc(result.Findings, policy.Fails) || (policy == Strict && hasUntestedTool(result)) {
		result.Verdict = record.VerdictFail
	}
}

// Gravest orders findings by falling severity, then by rule and subject.
func Gravest(a, b record.Finding) int {
	return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Target, b.Target), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID))
}

// Fails reports whether a finding fails the policy. A client's fault never
// counts against the server, and a waived finding against nobody.
func (p Policy) Fails(finding record.Finding) bool {
	if p == Advisory || finding.Waiver != nil || finding.Fault == record.Client {
		return false
	}
	if p == Strict && (finding.Level == record.LevelShould || finding.Severity.AtLeast(record.SeverityMedium)) {
		return true
	}
	return finding.Level == record.LevelMust || finding.Severity.AtLeast(record.SeverityHigh)
}

func hasUntestedTool(result *record.Result) bool {
	return result.Coverage != nil && slices.ContainsFunc(result.Coverage.Tools, func(tool record.ToolCoverage) bool {
		return tool.Status != record.Reached
	})
}
