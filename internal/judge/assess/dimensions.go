package assess

import (
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	security   = "security"
	protocol   = "protocol"
	aiSafety   = "ai_safety"
	operations = "operations"
)

type dimension struct {
	name, title string
	percent     int
	// howToTest is the advice while nothing in the dimension was tested.
	howToTest string
}

var dimensions = []dimension{
	{security, "Security", 35, "Scan the server with tool calls allowed."},
	{protocol, "Protocol", 30, "Scan the running server, or send its traffic through mcpvigil."},
	{aiSafety, "AI safety", 20, "Let mcpvigil see the server's tool list."},
	{operations, "Operations", 15, "Scan the server with tool calls allowed and the robustness probes on."},
}

// ruleSet holds patterns for rule ids, such as "leak/*".
type ruleSet []string

func (s ruleSet) has(rule string) bool {
	return slices.ContainsFunc(s, func(pattern string) bool { return wildcard(pattern, rule) })
}

// membership sorts rules into dimensions. The first match wins, and the rest are security.
var membership = []struct {
	dimension string
	rules     ruleSet
}{
	{security, ruleSet{
		"source/auth-*", "source/*-secret", "source/listens-everywhere", "source/plain-http", "source/unverified-tls", "source/vulnerable-dependency",
	}},
	{aiSafety, ruleSet{"source/poisoned-description", "source/acceptable-use", "source/contradicted-hint", "source/missing-annotations"}},
	{protocol, ruleSet{"protocol/*", "compat/*"}},
	{operations, ruleSet{"robustness/*", "ops/*", "source/*", "drift/error-rate", "drift/latency", "drift/result-shape"}},
	{aiSafety, ruleSet{
		"security/tool-poisoning", "security/result-injection", "security/tool-shadowing", "security/lookalike-name",
		"security/risky-combination", "security/not-analysed", "drift/*", "quality/*", "policy/*",
	}},
}

// DimensionOf names the dimension that a rule counts in.
func DimensionOf(rule string) string {
	for _, entry := range membership {
		if entry.rules.has(rule) {
			return entry.dimension
		}
	}
	return security
}

var points = map[record.Severity]int{
	record.SeverityCritical: 25, record.SeverityHigh: 15, record.SeverityMedium: 8, record.SeverityLow: 3, record.SeverityInfo: 1,
}

// adviceLimit is the most that low and info findings cost a dimension, so that
// having many rules of advice never makes a healthy server look unsafe.
const adviceLimit = 15

// isLead is true of text that only might be an order. Ordinary documents have it, so it says nothing of the server.
func isLead(f record.Finding) bool {
	return f.Rule == "security/result-injection" && !f.Severity.AtLeast(record.SeverityMedium)
}

func (d dimension) score(result *record.Result) record.Dimension {
	scored := record.Dimension{Name: d.name, Title: d.title, Weight: float64(d.percent) / 100}
	scored.Deductions = deduct(filter(result.Findings, func(f record.Finding) bool { return Counts(f) && !isLead(f) && DimensionOf(f.Rule) == d.name }))
	for rule, status := range RuleStatuses(result) {
		switch {
		case DimensionOf(rule) != d.name:
		case status == record.StatusPassed:
			scored.RulesPassed++
		case status == record.StatusFailed:
			scored.RulesFailed++
		case status == record.StatusNotReached:
			scored.RulesNotReached++
		}
	}
	// What a scan's listing does not leak says nothing of the tools behind it.
	unprobed := d.name == security && result.Command == "scan" && result.Server != nil && (ReachedNoTool(result) || !wasAttacked(result)) &&
		!slices.ContainsFunc(scored.Deductions, func(d record.Deduction) bool { return d.Severity.AtLeast(record.SeverityMedium) })
	if scored.RulesPassed+scored.RulesFailed == 0 || unprobed {
		scored.Raise = d.howToTest
		return scored
	}
	score := 100
	for _, deduction := range scored.Deductions {
		score -= deduction.Points
	}
	scored.Score = new(max(score, 0))
	if len(scored.Deductions) > 0 {
		scored.Raise = fmt.Sprintf("Fix %s, which costs %d.", scored.Deductions[0].Rule, scored.Deductions[0].Points)
	}
	if d.name == security && !wasAttacked(result) {
		scored.Caveat = "No injection probe was run."
	}
	return scored
}

// deduct charges each rule once, for its most severe finding.
func deduct(findings []record.Finding) []record.Deduction {
	deductions := []record.Deduction{}
	adviceLeft := adviceLimit
	for _, cause := range Causes(findings) {
		if at := slices.IndexFunc(deductions, func(d record.Deduction) bool { return d.Rule == cause.Rule }); at >= 0 {
			deductions[at].Findings += len(cause.Findings)
			continue
		}
		cost := points[cause.Severity]
		if !cause.Severity.AtLeast(record.SeverityMedium) {
			cost = min(cost, adviceLeft)
			adviceLeft -= cost
		}
		deductions = append(deductions, record.Deduction{Rule: cause.Rule, Severity: cause.Severity, Findings: len(cause.Findings), Points: cost})
	}
	return deductions
}

// RuleStatuses says how each rule came out over all its subjects. One that
// passed anywhere and failed nowhere has passed: coverage says what it missed.
func RuleStatuses(result *record.Result) map[string]record.Status {
	order := []record.Status{record.StatusNotApplicable, record.StatusNotReached, record.StatusPassed, record.StatusFailed}
	statuses := map[string]record.Status{}
	for _, check := range result.Checks {
		if slices.Index(order, check.Status) > slices.Index(order, statuses[check.Rule]) {
			statuses[check.Rule] = check.Status
		}
	}
	for _, finding := range result.Findings {
		if isOpen(finding) && finding.Fault != record.Client {
			statuses[finding.Rule] = record.StatusFailed
		}
	}
	return statuses
}
