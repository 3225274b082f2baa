package assess

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// Compare sorts the open findings of two results into new, unchanged and fixed.
func Compare(earlier, later *record.Result) *record.Comparison {
	comparison := &record.Comparison{
		Since: earlier.Started, New: []string{}, Unchanged: []string{}, Fixed: []record.Finding{}, NotRechecked: []record.Finding{},
	}
	// An id holds the target's name, which differs between two files or two
	// addresses of one server. Then findings are matched by their place.
	before, after := targetsOf(earlier), targetsOf(later)
	renamed := len(before) == 1 && len(after) == 1 && before[0] != after[0]
	identity := func(f record.Finding) string {
		if renamed {
			return strings.Join([]string{f.Rule, string(f.Kind), f.Subject, f.Pointer}, "\x00")
		}
		return f.ID
	}

	unmatched := map[string]int{}
	for _, finding := range filter(earlier.Findings, isOpen) {
		unmatched[identity(finding)]++
	}
	for _, finding := range filter(later.Findings, isOpen) {
		if key := identity(finding); unmatched[key] > 0 {
			unmatched[key]--
			comparison.Unchanged = append(comparison.Unchanged, finding.ID)
		} else {
			comparison.New = append(comparison.New, finding.ID)
		}
	}
	for _, finding := range filter(earlier.Findings, isOpen) {
		if key := identity(finding); unmatched[key] > 0 {
			unmatched[key]--
			if wasRechecked(finding, later, renamed) {
				comparison.Fixed = append(comparison.Fixed, finding)
			} else {
				comparison.NotRechecked = append(comparison.NotRechecked, finding)
			}
		}
	}
	return comparison
}

func targetsOf(result *record.Result) []string {
	targets := map[string]bool{}
	for _, finding := range result.Findings {
		targets[finding.Target] = true
	}
	for _, check := range result.Checks {
		targets[check.Target] = true
	}
	return slices.Sorted(maps.Keys(targets))
}

// probeFamily finds, in a finding's command, the family of probes that showed it.
var probeFamily = regexp.MustCompile(`^mcpvigil scan --seed \d+ --only (\S+)`)

// wasRechecked reports whether the later run repeated the very check that raised
// the finding: the same rule, on the same subject, under the same probes.
func wasRechecked(finding record.Finding, later *record.Result, renamed bool) bool {
	if len(later.Checks) == 0 && later.Probing == nil {
		return later.Partial == "" // a result that keeps no checks
	}
	checks := filter(later.Checks, func(check record.Check) bool { return renamed || check.Target == finding.Target })
	if isGone(finding, later, checks) {
		return true
	}
	// A passive rule judges every scan, but a quick one does not provoke what a full one did.
	if family := probeFamily.FindStringSubmatch(finding.Reproduce); family != nil && later.Probing != nil &&
		(!slices.Contains(later.Probing.Families, family[1]) || later.Probing.DryRun) {
		return false
	}
	checks = filter(checks, func(check record.Check) bool { return check.Rule == finding.Rule })
	reached := func(check record.Check) bool { return check.Status != record.StatusNotReached }
	if at := slices.IndexFunc(checks, func(check record.Check) bool { return check.Subject == finding.Subject }); at >= 0 {
		return reached(checks[at])
	}
	// Some rules have one check for a whole list or folder, or only the failed ones.
	if later.Partial != "" || !slices.ContainsFunc(checks, reached) || attacks.has(finding.Rule) && !wasAttacked(later) {
		return false
	}
	if later.Probing != nil && slices.ContainsFunc(checks, func(check record.Check) bool { return check.Subject != "" && check.Status != record.StatusFailed }) {
		return false // it is checked subject by subject, and this one was left out
	}
	return finding.Kind != record.KindTool || !slices.ContainsFunc(untestedTools(later), func(tool record.ToolCoverage) bool {
		return tool.Name == finding.Subject && (tool.Target == "" || tool.Target == finding.Target)
	})
}

// isGone reports whether the finding's tool is missing from a whole listing.
func isGone(finding record.Finding, later *record.Result, checks []record.Check) bool {
	return finding.Kind == record.KindTool && finding.Subject != "" && later.Surface != nil && len(checks) > 0 &&
		slices.Contains(later.Surface.Listed, record.KindTool) &&
		!slices.ContainsFunc(later.Surface.Tools, func(tool record.ToolFacts) bool { return tool.Name == finding.Subject }) &&
		!slices.ContainsFunc(checks, func(check record.Check) bool { return check.Subject == finding.Subject })
}
