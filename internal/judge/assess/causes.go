package assess

import (
	"cmp"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// Cause is the findings of one rule that weigh the same. A fault that a server
// repeats on every tool is one cause.
type Cause struct {
	record.Finding // the first of Findings
	Findings       []record.Finding
}

// Causes groups findings, most severe first.
func Causes(findings []record.Finding) []Cause {
	type key struct {
		rule, target                string
		severity                    record.Severity
		level                       record.Level
		byClient, isWaived, isEnded bool
	}
	var causes []Cause
	positions := map[key]int{}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), BySeverity) {
		k := key{f.Rule, f.Target, f.Severity, f.Level, f.Fault == record.Client, f.Waiver != nil, !isOpen(f)}
		at, known := positions[k]
		if !known {
			at, positions[k] = len(causes), len(causes)
			causes = append(causes, Cause{Finding: f})
		}
		causes[at].Findings = append(causes[at].Findings, f)
	}
	return causes
}

// Subjects names each subject of the cause once.
func (c Cause) Subjects() []string {
	var names []string
	for _, finding := range c.Findings {
		names = append(names, Subject(finding))
	}
	return slices.Compact(names)
}

// Where names up to limit of the subjects.
func (c Cause) Where(limit int) string { return text.List(c.Subjects(), limit) }

// Subject names what a finding is about, in a length that fits a line.
func Subject(finding record.Finding) string {
	if finding.Kind == record.KindFile {
		return text.Clip(cmp.Or(finding.Subject, finding.File, "the source"), 80)
	}
	return text.Clip(cmp.Or(finding.Subject, "the server"), 80)
}
