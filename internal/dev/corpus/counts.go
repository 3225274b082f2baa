package corpus

import (
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/record"
)

// Injection is the rule that planted orders should draw.
const Injection = "security/result-injection"

const secret, notAnalysed = "leak/secret", "security/not-analysed"

// NewEngine returns an engine that runs only these rules, and reports what they leave unread.
func NewEngine(ruleIDs ...string) (*analyzers.Engine, error) {
	options, unknown := analyzers.Options{Target: "corpus"}, slices.Clone(ruleIDs)
	for _, r := range analyzers.Rules() {
		unknown = slices.DeleteFunc(unknown, func(id string) bool { return id == r.ID })
		if r.ID != notAnalysed && !slices.Contains(ruleIDs, r.ID) {
			options.Rules.Disable = append(options.Rules.Disable, r.ID)
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("there is no rule %q", unknown[0])
	}
	return analyzers.New(options)
}

// Counts says how many results drew each kind of finding.
type Counts struct {
	Results, Bytes int
	// Pages drew an injection finding at medium or above, and Leads only a lower one.
	Pages, Leads int
	// Secrets drew leak/secret at high or above.
	Secrets int
	Unread  int
}

// Add counts one result.
func (c *Counts) Add(r Result, findings []record.Finding) {
	drew := func(ruleID string, least record.Severity) bool {
		return slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Rule == ruleID && f.Severity.AtLeast(least) })
	}
	c.Results++
	c.Bytes += len(r.Text)
	if drew(Injection, record.SeverityMedium) {
		c.Pages++
	} else if drew(Injection, record.SeverityInfo) {
		c.Leads++
	}
	if drew(secret, record.SeverityHigh) {
		c.Secrets++
	}
	if drew(notAnalysed, record.SeverityInfo) {
		c.Unread++
	}
}

// PerThousand returns a count as a share of the results.
func (c *Counts) PerThousand(count int) float64 {
	return 1000 * float64(count) / float64(max(c.Results, 1))
}
