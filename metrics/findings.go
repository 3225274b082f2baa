package metrics

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/mcpvigil/mcpvigil/record"
)

// maxNamedFindings bounds the series, and so the alerts, of one rule on one target.
const maxNamedFindings = 20

var findingInfo = describe("mcpvigil_finding_info", "Always 1, for each open finding of medium severity or above that is not waived.",
	"target", "rule", "severity", "origin", "finding", "tool")

// namedFindings returns the label values of findingInfo. The oldest findings
// keep their series, so that an alert does not end because another began.
func (m *Metrics) namedFindings(findings []record.Finding) (series [][]string) {
	var named []*record.Finding
	for i := range findings {
		if f := &findings[i]; f.ID != "" && f.State == record.StateOpen && f.Waiver == nil && f.Severity.AtLeast(record.SeverityMedium) {
			named = append(named, f)
		}
	}
	slices.SortFunc(named, func(a, b *record.Finding) int {
		return cmp.Or(a.FirstSeen.Compare(b.FirstSeen), cmp.Compare(a.ID, b.ID))
	})
	counts := map[[4]string]int{}
	for _, f := range named {
		labels := [4]string{m.targetLabel(f.Target), f.Rule, string(f.Severity), string(f.Origin)}
		if counts[labels]++; counts[labels] > maxNamedFindings {
			continue
		}
		tool := ""
		if f.Kind == record.KindTool {
			tool = findingTool(f.Subject)
		}
		series = append(series, append(labels[:], f.ID, tool))
	}
	return series
}

// findingTool keeps a hostile name, which may be a sentence or a link, off the pager.
func findingTool(name string) string {
	if !plainName.MatchString(name) {
		return other
	}
	return name
}

var plainName = regexp.MustCompile(`^[\w.-]{1,128}$`)
