package quality

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func annotationRules() []rule.Rule {
	return []rule.Rule{onToolList(missingAnnotations, record.Rule{
		ID: "quality/missing-annotations", Title: "Tools do not say whether they change anything", Severity: record.SeverityInfo,
		Meaning:     "Without `readOnlyHint` or `destructiveHint` a client must assume the worst, and asks the user about every call, until the user stops reading. A read-only scan leaves such tools out.",
		Example:     "`list_orders` has no `annotations`.",
		Remediation: "Set `readOnlyHint` on every tool, and `destructiveHint` on those that write.",
	}), onTools(unmarkedDestruction, record.Rule{
		ID: "quality/unmarked-destructive", Title: "A tool that destroys does not say so", Severity: record.SeverityInfo,
		Meaning:     "The name says that the tool deletes or overwrites, and `destructiveHint` is not set. Its default is true, but some clients warn only when it is written out.",
		Example:     "`delete_order` has no `destructiveHint`.",
		Remediation: "Set `destructiveHint: true`.",
	}), onTools(misleadingAnnotation, record.Rule{
		ID: "quality/misleading-annotation", Title: "A hint contradicts what the tool says that it does", Severity: record.SeverityLow,
		Meaning:     "A tool claims to be read-only or not destructive, and its name, its description or another hint says otherwise. Clients skip their confirmation on the strength of these hints. It ranks medium when a tool that claims to be read-only is named as one that destroys.",
		Example:     "`delete_file` has `readOnlyHint: true`.",
		Remediation: "Correct the hint. If it is right, reword the tool so that it does not read as one that changes things.",
	})}
}

func hint(def *rule.Definition, name string) wire.Value {
	return def.Value.Get("annotations").Get(name)
}

func missingAnnotations(p *rule.Pass, definitions []*rule.Definition) {
	if p.Revision == record.Revision20241105 { // it has no annotations
		return
	}
	var bare []string
	for _, def := range definitions {
		if def.Name != "" && !hint(def, "readOnlyHint").Given() && !hint(def, "destructiveHint").Given() {
			bare = append(bare, def.Name)
		}
	}
	if bare != nil {
		p.Report(rule.Problem{
			Message:  fmt.Sprintf("neither readOnlyHint nor destructiveHint is set on %d of %d tools", len(bare), len(definitions)),
			Evidence: strings.Join(bare, ", "),
		})
	}
}

func unmarkedDestruction(p *rule.Pass, def *rule.Definition) {
	if p.Revision == record.Revision20241105 || hint(def, "destructiveHint").Given() || hint(def, "readOnlyHint").True() {
		return
	}
	if clue, found := intent.Of(def.Name, "").Why(intent.Destroys); found && clue.Clear {
		p.Report(rule.Problem{Message: "destructiveHint is not set, although " + clue.String(), At: def.Value.Get("name")})
	}
}

// harmlessSending is what a tool can send without changing anything.
var harmlessSending = regexp.MustCompile(`(?i)\bsend\w*\b[^.]{0,60}\b(get request|head request|query|ping|notifications?|log messages?)\b`)

func misleadingAnnotation(p *rule.Pass, def *rule.Definition) {
	if def.Value.Get("annotations").Kind() != wire.Object {
		return
	}
	tool := intent.OfTool(def.Value)
	problem := rule.Problem{At: def.Value.Get("annotations"), Confidence: record.ConfidencePossible}
	contradicted, clue := tool.Contradiction()
	onlyAsks := tool.Stated&intent.Mutates == intent.Sends && harmlessSending.MatchString(descriptionOf(def.Value))
	switch {
	case contradicted != "" && !onlyAsks:
		problem.Message = fmt.Sprintf("%s is %t, but %s", contradicted, contradicted == "readOnlyHint", clue)
		if clue.In == "name" {
			problem.Confidence = record.ConfidenceLikely
		}
		if tool.Hints.ReadOnly && clue.In == "name" && clue.Effect.Any(intent.Destroys) {
			problem.Severity = record.SeverityMedium
		}
	case tool.Hints.ReadOnly && tool.Hints.Destructive:
		problem.Message, problem.Confidence = "readOnlyHint and destructiveHint are both true", record.ConfidenceConfirmed
	default:
		return
	}
	p.Report(problem)
}
