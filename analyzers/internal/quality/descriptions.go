package quality

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func descriptionRules() []rule.Rule {
	return []rule.Rule{{
		Rule: record.Rule{
			ID: "quality/missing-description", Title: "A tool or prompt has no description", Severity: record.SeverityLow,
			Meaning:     "The model picks a tool by its description, and a user a prompt. Without one they guess from the name.",
			Example:     "`{\"name\":\"sync\",\"inputSchema\":{\"type\":\"object\"}}`",
			Remediation: "Say what it does, when to use it and what it returns.",
		},
		Kinds: []record.Kind{record.KindTool, record.KindPrompt}, Definition: missingDescription,
	}, onTools(vagueDescription, record.Rule{
		ID: "quality/vague-description", Title: "A description says no more than the name", Severity: record.SeverityInfo,
		Meaning:     "The description only repeats the tool's name, or is a placeholder, which ranks low.",
		Example:     "`get_data` is described as `Gets the data.` or `TODO`.",
		Remediation: "Say what the tool acts on, when to prefer it to its neighbours and what it returns.",
	}), onToolList(duplicateDescriptions, record.Rule{
		ID: "quality/duplicate-description", Title: "Different tools have the same description", Severity: record.SeverityLow,
		Meaning:     "The model can tell these tools apart by name alone. It is often a slip of copy and paste, so that one description is wrong.",
		Example:     "`get_user` and `delete_user` are both described as `Gets a user by id.`",
		Remediation: "Describe each tool by what sets it apart.",
	})}
}

func descriptionOf(v wire.Value) string { return strings.TrimSpace(v.Get("description").Text()) }

func missingDescription(p *rule.Pass, def *rule.Definition) {
	if def.Value.Kind() == wire.Object && descriptionOf(def.Value) == "" {
		p.Report(rule.Problem{Message: fmt.Sprintf("the %s has no description", def.Kind), At: def.Value})
	}
}

var (
	placeholder = regexp.MustCompile(`(?i)^\W*((todo|tbd|fixme)\s*([:-].*)?|n/?a|none|null|undefined|test|string|placeholder|lorem ipsum.*|(no |tool |a )?description( here| available| provided)?|(a |my |the )?tool|does (stuff|things|something))?\W*$`)
	latinOnly   = regexp.MustCompile(`^[ -~\s]*$`)
	fillers     = []string{"a", "an", "the", "to", "of", "for", "this", "tool", "function", "is", "used", "use"}
)

func vagueDescription(p *rule.Pass, def *rule.Definition) {
	const longest = 200
	description, at := descriptionOf(def.Value), def.Value.Get("description")
	if description == "" || len(description) > longest || len(def.Name) > longest || !latinOnly.MatchString(description) {
		return
	}
	if placeholder.MatchString(description) {
		p.Report(rule.Problem{Message: "the description is a placeholder", At: at, Severity: record.SeverityLow})
		return
	}
	name := intent.Words(def.Name)
	addsMeaning := func(word string) bool {
		return !slices.Contains(fillers, word) &&
			!slices.ContainsFunc(name, func(other string) bool { return strings.TrimSuffix(word, "s") == strings.TrimSuffix(other, "s") })
	}
	if !slices.ContainsFunc(intent.Words(description), addsMeaning) {
		p.Report(rule.Problem{Message: "the description only repeats the name", At: at})
	}
}

func duplicateDescriptions(p *rule.Pass, definitions []*rule.Definition) {
	first := map[string]string{}
	for _, def := range definitions {
		description := descriptionOf(def.Value)
		switch other, taken := first[description]; {
		case description == "":
		case !taken:
			first[description] = def.Name
		case other != def.Name:
			p.Report(rule.Problem{
				Kind: record.KindTool, Subject: def.Name, At: def.Value.Get("description"),
				Message: "the tool has the same description as " + quoteNames([]string{other}),
			})
		}
	}
}
