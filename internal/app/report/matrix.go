package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

// matrix is tools by groups of checks.
type matrix struct {
	Columns []string
	Rows    []matrixRow
}

type matrixRow struct {
	Name  string
	Reach record.Reach // empty if the result has no coverage
	Cells []cell
}

// cell is the most important outcome of a group of rules on one tool.
type cell struct {
	Class, Text string
	Anchor      string // of the cause, if it has a finding
	Rules       []string
	weight      int
}

// groups are the columns, in order. Injection has its own, as passive rules
// that pass would otherwise hide that no probe arrived.
var groups = []string{"Protocol", "Poisoning", "Injection", "Access", "Leaks", "Drift", "Operations", "Quality", "Policy", "Other"}

var groupOfFamily = map[string]string{
	"protocol": "Protocol", "compat": "Protocol", "security": "Access", "auth": "Access", "leak": "Leaks", "drift": "Drift",
	"robustness": "Operations", "ops": "Operations", "quality": "Quality", "policy": "Policy",
}

func groupOf(rule string) string {
	family := record.Rule{ID: rule}.Family()
	switch {
	case family == "security" && assess.DimensionOf(rule) != "security":
		return "Poisoning"
	case assess.IsAttack(rule) || strings.HasSuffix(rule, "-injection"):
		return "Injection"
	}
	return cmp.Or(groupOfFamily[family], "Other")
}

var checkCells = map[record.Status]cell{
	record.StatusNotApplicable: {Class: "none", Text: "n/a", weight: 1},
	record.StatusNotReached:    {Class: "untested", Text: "not tested", weight: 2},
	record.StatusPassed:        {Class: "passed", Text: "✓", weight: 3},
}

type tool struct{ target, name string }

// cells gathers the checks and findings by tool and group.
func (v *view) cells() map[tool]map[string]cell {
	cells := map[tool]map[string]cell{}
	note := func(about tool, rule string, next cell) {
		if cells[about] == nil {
			cells[about] = map[string]cell{}
		}
		group := groupOf(rule)
		if current := cells[about][group]; current.weight > next.weight {
			return
		} else if current.weight == next.weight {
			next = current
		}
		if !slices.Contains(next.Rules, rule) {
			next.Rules = append(next.Rules, rule)
		}
		cells[about][group] = next
	}
	unreached := map[tool][]string{} // groups
	for _, check := range v.Checks {
		if next, known := checkCells[check.Status]; known && check.Kind == record.KindTool && check.Subject != "" {
			note(tool{check.Target, check.Subject}, check.Rule, next)
			if about := (tool{check.Target, check.Subject}); check.Status == record.StatusNotReached {
				unreached[about] = append(unreached[about], groupOf(check.Rule))
			}
		}
	}
	for about, groups := range unreached {
		for _, group := range groups {
			if found := cells[about][group]; found.Class == "passed" {
				found.Class, found.Text = "none", "(✓)"
				cells[about][group] = found
			}
		}
	}
	for _, c := range slices.Concat(v.Problems, v.Advice, v.Uncounted) {
		next := cell{Class: string(c.Severity), Text: string(c.Severity), Anchor: c.Anchor, weight: 5 + c.Severity.Rank()}
		if c.Waiver != nil {
			next = cell{Class: "none", Text: "waived", Anchor: c.Anchor, weight: 4}
		} else if !assess.Counts(c.Finding) {
			continue
		}
		for _, finding := range c.Findings {
			if finding.Kind == record.KindTool && finding.Subject != "" {
				note(tool{finding.Target, finding.Subject}, finding.Rule, next)
			}
		}
	}
	return cells
}

// Matrix returns nil if the result knows no tool.
func (v *view) Matrix() *matrix {
	cells := v.cells()
	used, targets := map[string]bool{"Injection": v.Trust != nil}, map[string]bool{}
	for about, byGroup := range cells {
		for group := range byGroup {
			used[group], targets[about.target] = true, true
		}
	}
	m := &matrix{Columns: slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return !used[group] })}
	reach := map[tool]record.Reach{}
	if v.Coverage != nil {
		for _, covered := range v.Coverage.Tools {
			reach[tool{covered.Target, covered.Name}] = covered.Status
		}
	}
	for about, byGroup := range cells {
		r := matrixRow{Name: text.Clip(about.name, 80), Reach: cmp.Or(reach[about], reach[tool{name: about.name}])}
		if len(targets) > 1 {
			r.Name = about.target + ": " + r.Name
		}
		for _, group := range m.Columns {
			found, known := byGroup[group]
			if !known {
				found = cell{Class: "none", Text: "–"}
			}
			// A clean definition says nothing of what the tool returns.
			if group == "Leaks" && found.Class == "passed" && v.Coverage != nil && r.Reach != record.Reached {
				found = checkCells[record.StatusNotReached]
			}
			r.Cells = append(r.Cells, found)
		}
		m.Rows = append(m.Rows, r)
	}
	if len(m.Rows) == 0 {
		return nil
	}
	slices.SortFunc(m.Rows, func(a, b matrixRow) int {
		return cmp.Or(b.sortWeight()-a.sortWeight(), strings.Compare(a.Name, b.Name))
	})
	return m
}

// sortWeight puts the tools with a finding of medium or above first.
func (r matrixRow) sortWeight() int {
	worst := 5 + record.SeverityLow.Rank()
	for _, c := range r.Cells {
		worst = max(worst, c.weight)
	}
	return worst
}
