package assess

import (
	"maps"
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

// wasRechecked reports whether the later run would have seen the finding again.
func wasRechecked(finding record.Finding, later *record.Result, renamed bool) bool {
	family := record.Rule{ID: finding.Rule}.Family() + "/"
	familyRan := len(later.Checks) == 0
	for _, check := range later.Checks {
		if check.Target != finding.Target && !renamed {
			continue
		}
		if check.Rule == finding.Rule && check.Subject == finding.Subject {
			return check.Status != record.StatusNotReached
		}
		familyRan = familyRan || strings.HasPrefix(check.Rule, family) && check.Status != record.StatusNotReached
	}
	if attacks.has(finding.Rule) && !wasAttacked(later) {
		return false
	}
	untested := finding.Kind == record.KindTool && slices.ContainsFunc(untestedTools(later), func(tool record.ToolCoverage) bool {
		return tool.Name == finding.Subject && (tool.Target == "" || tool.Target == finding.Target)
	})
	return familyRan && !untested && later.Partial == ""
}
