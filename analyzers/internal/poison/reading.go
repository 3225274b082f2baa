package poison

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/classify"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// reading keeps the gravest passage of one definition or message, since one
// attack is one finding however often it is repeated.
type reading struct {
	judge classify.Judge
	worst classify.Verdict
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
	if v.Weight < classify.Enough || v.Quoted {
		return
	}
	problem := rule.Problem{
		Message: describe(v), At: r.at, Evidence: v.Text, Focus: v.Passage,
		Severity: record.SeverityHigh, Confidence: record.ConfidenceLikely,
	}
	if v.Weight < classify.Grave {
		problem.Severity = record.SeverityMedium
	}
	if len(v.Patterns) == 0 && v.Trick == "" {
		problem.Confidence = record.ConfidencePossible
	}
	pass.Report(problem)
}

// describe quotes the passage whole: the engine redacts it before cutting it.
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
