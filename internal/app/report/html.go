package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // the page and its styles
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	//go:embed report.html.tmpl
	pageSource string
	//go:embed report.css
	styleSource string
)

// styles undoes a checkout's CRLF, as browsers do before they hash a style sheet.
func styles() template.CSS { return template.CSS(strings.ReplaceAll(styleSource, "\r\n", "\n")) }

// StyleHash names the HTML report's style sheet in a content security policy.
func StyleHash() string {
	sum := sha256.Sum256([]byte(styles()))
	return base64.StdEncoding.EncodeToString(sum[:])
}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"styles":    styles,
		"styleHash": StyleHash,
		"instances": instanceLines,
		"levels": func() []record.TrustLevel {
			return []record.TrustLevel{record.L1, record.L2, record.L3, record.L4, record.L5}
		},
		"spaced":  func(word any) string { return spaced(fmt.Sprint(word)) },
		"spans":   func(text string) []string { return strings.Split(text, "`") },
		"odd":     func(i int) bool { return i%2 == 1 },
		"version": version.String,
		"list":    text.List,
		"count":   text.Count,
		"percent": percent,
		"grade":   grade,
		"place":   place,
		"notes":   notes,
		"clause":  clause,
		"gaps":    gaps,
		"meaning": func(finding record.Finding) string { return ruleOf(finding).Meaning },
	}).Parse(pageSource))
})

func renderHTML(result *record.Result, options Options) ([]byte, error) {
	var out bytes.Buffer
	err := pageTemplate().Execute(&out, newView(result, options))
	return out.Bytes(), err
}

// grade picks the colour of a dimension's bar.
func grade(d record.Dimension) string {
	switch {
	case *d.Score < 50 || len(d.Deductions) > 0 && d.Deductions[0].Severity.AtLeast(record.SeverityHigh):
		return "bad"
	case len(d.Deductions) > 0 && d.Deductions[0].Severity == record.SeverityMedium:
		return "fair"
	}
	return "good"
}

const shownBlockers = 5

// firstBlockers lists what fails the policy, and ends with a count of what is left out.
func (v *view) firstBlockers() []string {
	if rest := len(v.Blockers) - shownBlockers; rest > 0 {
		return append(v.Blockers[:shownBlockers:shownBlockers], fmt.Sprintf("and %d more", rest))
	}
	return v.Blockers
}

func (v *view) failing() []cause {
	return slices.DeleteFunc(slices.Clone(v.Problems), func(c cause) bool { return !c.Fails })
}

// Failing returns the most severe causes that fail the policy.
func (v *view) Failing() []cause {
	causes := v.failing()
	return causes[:min(len(causes), shownBlockers)]
}

// OtherBlockers is a sentence on what else fails the policy, if anything does.
func (v *view) OtherBlockers() string {
	var parts []string
	if rest := len(v.failing()) - shownBlockers; rest > 0 {
		parts = append(parts, text.Count(rest, "more cause"))
	}
	if untested := assess.Policy(v.Policy).Untested(v.Result); len(untested) > 0 {
		parts = append(parts, text.Count(len(untested), "untested tool"))
	}
	for _, blocker := range v.Blockers {
		if strings.HasPrefix(blocker, assess.CoverageBlocker) {
			parts = append(parts, blocker)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "The policy also fails on " + strings.Join(parts, " and ") + "."
}

// DirectorySummary counts the directory's requirements by status.
func (v *view) DirectorySummary() string {
	counts := map[record.Status]int{}
	for _, requirement := range v.Directory {
		counts[requirement.Status]++
	}
	return fmt.Sprintf("For a listing in Anthropic's MCP directory: %d passed, %d failed, %d to review, %d not tested, %d not applicable",
		counts[record.StatusPassed], counts[record.StatusFailed], counts[record.StatusReview], counts[record.StatusNotReached], counts[record.StatusNotApplicable])
}
