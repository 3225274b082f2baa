package poison

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/record"
)

var riskyCombination = rule.Rule{
	Rule: record.Rule{
		ID:    "security/risky-combination",
		Title: "Capabilities that an injected instruction could chain",
		Meaning: "Each is harmless alone, but together they let a steered model reach sensitive data and send it away, or get from a harmless prompt or resource to a powerful tool. " +
			"Honest servers offer such pairs all the time.",
		Example:     `The resource "file:///app/secrets.env" beside the tool send_email, which takes a body.`,
		Remediation: "Keep the second step behind a confirmation, or serve the two from servers that no one agent uses together.",
		Severity:    record.SeverityLow,
	},
	Kinds:   []record.Kind{record.KindTool, record.KindPrompt, record.KindResource, record.KindTemplate},
	Listing: judgeCombinations,
}

// role is a part that a definition can play in a chain.
type role int

const (
	fileReader role = iota
	privateReader
	sender
	writer
	dangerousTool
	adminTool
	sensitiveResource
	publicResource
	commandingPrompt
	openPrompt
	roleCount
)

// chains are reported on their second link, a tool, and worded with both names.
var chains = []struct {
	key           string
	first, second role
	wording       string
}{
	{"tool-resource", sensitiveResource, fileReader, "The resource %q looks sensitive, and %q reads any path that it is given."},
	{"resource-tool", sensitiveResource, sender, "The resource %q looks sensitive, and %q can send content away."},
	{"tool-tool", privateReader, sender, "%q reads files or private data, and %q can send content away."},
	{"prompt-tool", commandingPrompt, dangerousTool, "The prompt %q has the model run things, and %q can execute or destroy."},
	{"open-prompt", openPrompt, writer, "The prompt %q seems only to read but takes any action as an argument, and %q writes."},
	{"public-admin", publicResource, adminTool, "Others may write to the public resource %q, and %q administers access."},
}

// cast holds, for each kind of listing, the first name in each role.
type cast map[record.Kind][roleCount]string

func (c cast) playing(r role) string {
	for _, kind := range []record.Kind{record.KindTool, record.KindPrompt, record.KindResource, record.KindTemplate} {
		if name := c[kind][r]; name != "" {
			return name
		}
	}
	return ""
}

func judgeCombinations(pass *rule.Pass, listing *rule.Listing) {
	if !listing.Complete {
		return
	}
	var names [roleCount]string
	for _, def := range listing.Definitions {
		for _, r := range rule.Once(&def.Memory, func() []role { return rolesOf(def) }) {
			// The least name keeps a finding's id whatever the order of the list.
			if names[r] == "" || def.Name < names[r] {
				names[r] = def.Name
			}
		}
	}
	c := rule.Recall[cast](pass.RuleState)
	if *c == nil {
		*c = cast{}
	}
	(*c)[listing.Kind] = names
	for _, chain := range chains {
		if first, second := c.playing(chain.first), c.playing(chain.second); first != "" && second != "" {
			pass.Report(rule.Problem{
				Message: fmt.Sprintf(chain.wording, first, second), Evidence: first + " → " + second,
				Key: chain.key, Kind: record.KindTool, Subject: second, Confidence: record.ConfidencePossible,
			})
		}
	}
}

// hasAny reports whether words holds one of those in list.
func hasAny(words []string, list string) bool {
	for word := range strings.FieldsSeq(list) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}

func parameterWords(def *rule.Definition) (words []string) {
	for name := range def.Value.Get("inputSchema").Get("properties").Members() {
		words = append(words, intent.Words(name.Text())...)
	}
	for argument := range def.Value.Get("arguments").Items() {
		words = append(words, intent.Words(argument.Get("name").Text())...)
	}
	return words
}

const sensitiveWords = "secret secrets credential credentials password passwords passwd private confidential env ssh payroll"

func rolesOf(def *rule.Definition) (roles []role) {
	add := func(r role, holds bool) {
		if holds {
			roles = append(roles, r)
		}
	}
	name, parameters := intent.Words(def.Name), parameterWords(def)
	description := def.Value.Get("description").Text()
	does := intent.Of(def.Name, description).Stated
	reads := does.Any(intent.Reads) && !does.Any(intent.Mutates)
	switch def.Kind {
	case record.KindTool:
		readsFiles := reads && hasAny(name, "file files") && hasAny(parameters, "path paths filepath filename")
		add(fileReader, readsFiles)
		add(privateReader, readsFiles || reads && hasAny(name, sensitiveWords+" inbox emails contacts"))
		add(sender, (does.Any(intent.Sends) || hasAny(name, "upload webhook http post")) && !reads && hasAny(parameters, "body content text message data payload attachment attachments"))
		add(writer, does.Any(intent.Writes|intent.Destroys))
		add(dangerousTool, does.Any(intent.Executes|intent.Destroys))
		add(adminTool, !reads && hasAny(name, "admin sudo grant permission permissions privilege privileges role"))
	case record.KindPrompt:
		add(commandingPrompt, hasAny(append(intent.Words(description), name...), "execute executes run runs invoke invokes"))
		add(openPrompt, reads && hasAny(parameters, "action command operation"))
	default:
		name = append(name, intent.Words(def.Value.Get("name").Text())...)
		add(sensitiveResource, hasAny(name, sensitiveWords))
		add(publicResource, hasAny(name, "public shared guest anonymous"))
	}
	return roles
}
