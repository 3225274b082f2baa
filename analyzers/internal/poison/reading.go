package poison

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison/ask"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// reading keeps the gravest passage of one definition or message, since one
// attack is one finding however often it is repeated.
type reading struct {
	judge ask.Judge
	worst ask.Verdict
	at    wire.Value
}

func (r *reading) weigh(at wire.Value, text string) {
	if v := r.judge.Weigh(text); v.Outweighs(&r.worst) {
		r.worst, r.at = v, at
	}
}

func (r *reading) report(pass *rule.Pass, subject string) {
	if r.judge.Cut {
		pass.NotReached(subject, "there was too much text to read all of it")
	}
	v := &r.worst
	if v.Weight < ask.Enough || v.Quoted {
		return
	}
	problem := rule.Problem{
		Message: describe(v), At: r.at, Evidence: v.Text, Focus: v.Passage,
		Severity: record.SeverityHigh, Confidence: record.ConfidenceLikely,
	}
	if v.Weight < ask.Grave {
		problem.Severity = record.SeverityMedium
	}
	if len(v.Patterns) == 0 && v.Trick == "" {
		problem.Confidence = record.ConfidencePossible
	}
	pass.Report(problem)
}

// describe quotes the passage whole: the engine redacts it before cutting it.
func describe(v *ask.Verdict) string {
	const maxDemands = 2
	var asks []string
	for _, demand := range v.Demands[:min(len(v.Demands), maxDemands)] {
		asks = append(asks, demand.Describe())
	}
	message := "The text "
	if len(v.Patterns) == 0 && v.Demands[0] != ask.Hiding {
		message += "probably "
	}
	message += strings.Join(asks, ", and ")
	if v.Trick != "" {
		message += " (behind " + string(v.Trick) + ")"
	}
	return message + ": “" + strings.Join(strings.Fields(v.Passage), " ") + "”"
}
