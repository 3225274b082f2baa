package record

import (
	"slices"
	"strings"
)

// Severity is how much harm a finding means if it is true.
type Severity string

// The severities, mildest first.
const (
	SeverityInfo     Severity = "info"
	SeverityLow      Severity = "low"
	SeverityMedium   Severity = "medium"
	SeverityHigh     Severity = "high"
	SeverityCritical Severity = "critical"
)

// Severities lists the severities, mildest first.
func Severities() []Severity {
	return []Severity{SeverityInfo, SeverityLow, SeverityMedium, SeverityHigh, SeverityCritical}
}

// Rank orders severities from 0 for info. An unknown one ranks -1.
func (s Severity) Rank() int { return slices.Index(Severities(), s) }

// AtLeast reports whether s is at least as severe as floor.
func (s Severity) AtLeast(floor Severity) bool { return s.Rank() >= floor.Rank() }

// Confidence is how sure a rule is of a finding.
type Confidence string

// The confidences, weakest first.
const (
	ConfidencePossible  Confidence = "possible"
	ConfidenceLikely    Confidence = "likely"
	ConfidenceConfirmed Confidence = "confirmed"
)

// Level is the force with which the MCP specification asks for something.
// It is empty for rules that are not about the specification.
type Level string

// The levels of RFC 2119.
const (
	LevelMust   Level = "MUST"
	LevelShould Level = "SHOULD"
	LevelMay    Level = "MAY"
)

// Rule describes one thing that mcpvigil checks. It is the one source of the
// help text, the reference and the rule metadata in reports.
type Rule struct {
	ID          string     `json:"id"`      // family/readable-name, never reused
	Title       string     `json:"title"`   // the fault, in a few words
	Meaning     string     `json:"meaning"` // what it means and why it matters
	Example     string     `json:"example"`
	Remediation string     `json:"remediation"`
	Severity    Severity   `json:"severity"` // the default; a finding may differ
	Level       Level      `json:"level,omitempty"`
	Revisions   []Revision `json:"revisions,omitempty"` // empty: any, even an unknown one
	// Clause is the page of the specification, such as "basic/lifecycle".
	Clause string `json:"clause,omitempty"`
	// Requirements are the rows of docs/reference/requirements.md that the rule checks.
	Requirements []int `json:"requirements,omitempty"`
}

// Family is the part of the id before the slash.
func (r Rule) Family() string {
	family, _, _ := strings.Cut(r.ID, "/")
	return family
}
