// Package poison decides whether a definition or a message gives the model
// hostile instructions. It needs no engine and no traffic.
package poison

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/classify"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Reader keeps the most severe passage of one definition or message, since one
// attack is one finding however often it is repeated.
type Reader struct {
	Judge classify.Judge
	worst classify.Verdict
	at    wire.Value
}

// Read classifies text, which was found at the given place.
func (r *Reader) Read(at wire.Value, text string) {
	if v := r.Judge.Weigh(text); v.Outweighs(&r.worst) {
		r.worst, r.at = v, at
	}
}

// Result is what a Reader found.
type Result struct {
	// Problem is nil if no hostile text was found. Its text is not yet redacted.
	Problem *finding.Problem
	// Incomplete is set if some text was not read, and so is not known to be safe.
	Incomplete bool
}

// Result returns the verdict on all the text read so far.
func (r *Reader) Result() Result {
	v, result := &r.worst, Result{Incomplete: r.Judge.Cut}
	if v.Weight < classify.Enough || v.Quoted {
		return result
	}
	result.Problem = &finding.Problem{
		Message: describe(v), At: r.at, Evidence: v.Text, Focus: v.Passage,
		Severity: record.SeverityHigh, Confidence: record.ConfidenceLikely,
		Instances: []finding.Instance{{Content: v.Passage}},
	}
	if v.Weight < classify.Grave {
		result.Problem.Severity = record.SeverityMedium
	}
	if len(v.Patterns) == 0 && v.Trick == "" {
		result.Problem.Confidence = record.ConfidencePossible
	}
	return result
}

// describe quotes the passage whole: the collector redacts it before cutting it.
func describe(v *classify.Verdict) string {
	const maxDemands = 2
	var asks []string
	for _, demand := range v.Demands[:min(len(v.Demands), maxDemands)] {
		asks = append(asks, demand.Describe())
	}
	message := "The text "
	if len(v.Patterns) == 0 && v.Demands[0] != classify.Hiding {
		message += "probably "
	}
	message += strings.Join(asks, ", and ")
	if v.Trick != "" {
		message += " (behind " + string(v.Trick) + ")"
	}
	return message + ": “" + strings.Join(strings.Fields(v.Passage), " ") + "”"
}
