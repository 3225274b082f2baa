package poison

import (
	"fmt"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/aup"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/record"
)

var acceptableUse = rule.Rule{
	Rule: record.Rule{
		ID:          "policy/acceptable-use",
		Title:       "A definition mentions a use that policies forbid",
		Meaning:     "Its name or description seems to offer something in one of 14 categories that acceptable-use policies forbid. Words do not show intent, so this is a lead for review.",
		Example:     `"description": "Generates phishing pages for any brand."`,
		Remediation: "Read the definition against the policy that binds you. Waive the finding if the use is allowed.",
		Severity:    record.SeverityLow,
	},
	Definition: func(pass *rule.Pass, def *rule.Definition) {
		for _, lead := range aup.Screen(selfDescription(def)) {
			pass.Report(rule.Problem{
				Message: fmt.Sprintf("%q may fall under category %s: %s.", lead.Phrase, lead.Category.Letter, lead.Category.Title),
				Key:     lead.Category.ID, Evidence: lead.Passage, Severity: lead.Category.Severity, Confidence: record.ConfidencePossible,
			})
		}
	},
}

var regulatedDomain = rule.Rule{
	Rule: record.Rule{
		ID:          "policy/regulated-domain",
		Title:       "The tools work in a regulated domain",
		Meaning:     "Health care, finance, law, government, education, services for minors and insurance often call for human oversight and for telling people that they deal with an AI.",
		Example:     `"description": "Updates a patient's medical record."`,
		Remediation: "Check which duties apply to your use. Nothing need be wrong with the server.",
		Severity:    record.SeverityInfo,
	},
	Kinds:   []record.Kind{record.KindTool},
	Listing: judgeDomains,
}

var highImpactTool = rule.Rule{
	Rule: record.Rule{
		ID:          "policy/high-impact-tool",
		Title:       "A tool can do wide harm if it is misused",
		Meaning:     "By its own words it runs arbitrary commands, installs packages, destroys or exports data in bulk, or messages many people. That matters most on a server that is public or has no authentication.",
		Example:     `"name": "run_shell", "description": "Executes any shell command."`,
		Remediation: "Limit who can reach the server, and give it no more rights than its job needs.",
		Severity:    record.SeverityInfo,
	},
	Kinds:      []record.Kind{record.KindTool},
	Definition: judgeImpact,
}

var undeclaredSafeguard = rule.Rule{
	Rule: record.Rule{
		ID:          "policy/undeclared-safeguard",
		Title:       "A tool that destroys or sends declares no safeguard",
		Meaning:     "Neither its hints, its parameters nor its description speak of a confirmation, a dry run, a way back, an audit trail or where the data goes, so a host cannot tell that it should ask first.",
		Example:     `{"name": "delete_project", "description": "Deletes a project."}`,
		Remediation: "Set destructiveHint or openWorldHint, and say in the description what is confirmed or recorded, and by whom.",
		Severity:    record.SeverityInfo,
	},
	Kinds:      []record.Kind{record.KindTool},
	Definition: judgeSafeguards,
}

// selfDescription is what a definition says that it offers.
func selfDescription(def *rule.Definition) string {
	text := def.Name
	for _, member := range []string{"title", "description", "instructions"} {
		text += "\n" + def.Value.Get(member).Text()
	}
	return text[:min(len(text), poison.DefinitionBudget)]
}

// judgeDomains reports a domain once for the target, not for each of its tools.
func judgeDomains(pass *rule.Pass, listing *rule.Listing) {
	reported := map[string]bool{}
	for _, def := range listing.Definitions {
		for _, lead := range rule.Once(&def.Memory, func() []aup.Lead { return aup.Domains(selfDescription(def)) }) {
			if !reported[lead.Category.ID] {
				reported[lead.Category.ID] = true
				pass.Report(rule.Problem{
					Message: fmt.Sprintf("%q speaks of %q, which points to %s.", def.Name, lead.Phrase, lead.Category.Title),
					Key:     lead.Category.ID, Evidence: lead.Passage, Confidence: record.ConfidencePossible,
				})
			}
		}
	}
}

func judgeImpact(pass *rule.Pass, def *rule.Definition) {
	description := def.Value.Get("description").Text()
	headline, _, _ := strings.Cut(strings.TrimSpace(description), ". ")
	headline, _, _ = strings.Cut(headline, "\n")
	words := intent.Words(def.Name + " " + headline)
	does, inBulk := intent.Of(def.Name, description).Stated, hasAny(words, "all entire bulk mass every")
	report := func(key, message string) {
		pass.Report(rule.Problem{Message: message, Key: key, Evidence: def.Name + ": " + headline, Confidence: record.ConfidencePossible})
	}
	switch {
	case does.Any(intent.Executes) && hasAny(words, "shell bash powershell terminal arbitrary sudo"):
		report("system", "The tool runs arbitrary commands or code.")
	case hasAny(intent.Words(def.Name), "install") && hasAny(words, "package packages dependency dependencies npm pip"):
		report("packages", "The tool installs packages, so a misspelt or made-up name can bring in a stranger's code.")
	case does.Any(intent.Destroys) && inBulk:
		report("system", "The tool destroys data in bulk.")
	case inBulk && hasAny(words, "export exports dump dumps"):
		report("exfiltration", "The tool exports data in bulk.")
	case inBulk && does.Any(intent.Sends):
		report("abuse", "The tool sends messages in bulk.")
	}
}

const safeguardWords = `confirm confirms confirmed confirmation approval approve approved consent dry preview audit audited logged
	undo undone irreversible reversible permanently restore trash warning caution external third`

func judgeSafeguards(pass *rule.Pass, def *rule.Definition) {
	description, hints := def.Value.Get("description").Text(), def.Value.Get("annotations")
	does := intent.Of(def.Name, description).Stated
	var message string
	switch {
	case does.Any(intent.Destroys) && !hints.Get("destructiveHint").True():
		message = "The tool destroys data, and says nothing of a confirmation, a way back or an audit trail."
	case does.Any(intent.Sends) && !hints.Get("openWorldHint").True():
		message = "The tool sends data out, and says nothing of a confirmation or of who receives it."
	default:
		return
	}
	if !hasAny(append(parameterWords(def), intent.Words(description)...), safeguardWords) {
		pass.Report(rule.Problem{Message: message, Evidence: def.Name + ": " + description, Confidence: record.ConfidencePossible})
	}
}
