package quality

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxToolsPerRequest = 128
	maxShownText       = 2048
)

func compatRules() []rule.Rule {
	return []rule.Rule{onTools(rootCombinator, record.Rule{
		ID: "compat/root-combinator", Title: "An input schema has anyOf, oneOf or allOf at its root", Severity: record.SeverityLow,
		Meaning:     "This is valid, but some model APIs refuse the whole request, and so every tool of the server. Nested use is fine.",
		Example:     "`{\"type\":\"object\",\"oneOf\":[{\"required\":[\"id\"]},{\"required\":[\"name\"]}]}`",
		Remediation: "Move the alternatives into a property, or state them in the description and check them in the tool.",
	}), onTools(booleanSchemas, record.Rule{
		ID: "compat/boolean-schema", Title: "A property's schema is true or false", Severity: record.SeverityLow,
		Meaning:     "This is valid JSON Schema, but some clients expect an object there and drop the whole tool list.",
		Example:     "`\"properties\":{\"data\":true}`",
		Remediation: "Write `{}` in place of `true`, or better, give a type. Leave out a property that is `false`.",
	}), onTools(arraysWithoutItems, record.Rule{
		ID: "compat/array-without-items", Title: "An array does not say what it holds", Severity: record.SeverityLow,
		Meaning:     "This is valid, but some clients and model APIs refuse a tool whose schema has an array without `items`.",
		Example:     "`\"tags\":{\"type\":\"array\"}`",
		Remediation: "Add `items`, such as `{\"type\":\"string\"}`.",
	}), onTools(unportableToolName, record.Rule{
		ID: "compat/tool-name", Title: "A tool's name is valid in MCP but not in model APIs", Severity: record.SeverityInfo,
		Meaning:     "MCP allows dots and 128 characters. Model APIs commonly take only letters, digits, `_` and `-`, up to 64 characters, so a client has to rename the tool or fails.",
		Example:     "`billing.invoices.list`",
		Remediation: "Use `_` in place of dots, and keep the name short enough for a client to put the server's name before it.",
	}), onTools(unportableParameterNames, record.Rule{
		ID: "compat/parameter-name", Title: "A parameter's name is refused by some model APIs", Severity: record.SeverityLow,
		Meaning:     "Some model APIs take only letters, digits, `_`, `.` and `-` in a top-level parameter's name, up to 64 characters, and refuse the whole request otherwise.",
		Example:     "`filter[status]` or `$top`",
		Remediation: "Rename the parameter, and map it to the upstream's name inside the tool.",
	}), onToolList(tooManyTools, record.Rule{
		ID: "compat/too-many-tools", Title: "The server lists more tools than some clients take", Severity: record.SeverityLow,
		Meaning:     "Some clients and model APIs take at most 128 tools in a request, from all servers together.",
		Example:     "A server generated from an OpenAPI file lists 300 tools.",
		Remediation: "Split the server, or let users choose sets of tools.",
	}), {
		Rule: record.Rule{
			ID: "compat/long-description", Title: "A description or the instructions may be cut short", Severity: record.SeverityInfo,
			Meaning:     "Some clients pass on only the first 2,048 characters of a tool's description or the server's instructions.",
			Example:     "A description of 5,000 characters ends with its safety advice.",
			Remediation: "Put what matters first, and move detail into the parameters' descriptions or a resource.",
		},
		Kinds: []record.Kind{record.KindTool, record.KindServer}, Definition: longDescription,
	}}
}

func rootCombinator(p *rule.Pass, def *rule.Definition) {
	var found places
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		if branches := def.Value.Get("inputSchema").Get(keyword); branches.Given() {
			found.add(branches, keyword)
		}
	}
	found.report(p, "the input schema has %s at its root, for which some model APIs refuse the whole tool set")
}

func booleanSchemas(p *rule.Pass, def *rule.Definition) {
	var found places
	for _, s := range subschemas(p, def) {
		if s.Kind() == wire.Bool && s.Keyword == "properties" {
			found.add(s.Value, s.Name)
		}
	}
	for name, property := range def.Value.Get("outputSchema").Get("properties").Members() {
		if property.Kind() == wire.Bool {
			found.add(property, name.Text())
		}
	}
	found.report(p, "the schema of %s is a boolean, for which some clients drop the whole tool list")
}

func arraysWithoutItems(p *rule.Pass, def *rule.Definition) {
	var found places
	for _, s := range subschemas(p, def) {
		if hasType(s.Value, "array") && !hasAny(s.Value, "items", "prefixItems") && !delegates(s.Value) {
			found.add(s.Value, s.Name)
		}
	}
	found.report(p, "an array in %s has no items, which some clients refuse")
}

var (
	validToolName     = regexp.MustCompile(`^[\w.-]{1,128}$`)
	portableParameter = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

func unportableToolName(p *rule.Pass, def *rule.Definition) {
	switch at := def.Value.Get("name"); {
	case !validToolName.MatchString(def.Name): // a fault of protocol
	case len(def.Name) > 64:
		p.Report(rule.Problem{Message: fmt.Sprintf("the name has %d characters, and some model APIs take 64", len(def.Name)), At: at})
	case strings.Contains(def.Name, "."):
		p.Report(rule.Problem{Message: "the name has a dot, which some model APIs refuse", At: at})
	}
}

func unportableParameterNames(p *rule.Pass, def *rule.Definition) {
	var found places
	for name := range def.Value.Get("inputSchema").Get("properties").Members() {
		if !portableParameter.Match(name.Bytes()) {
			found.add(name, name.Text())
		}
	}
	found.report(p, "some model APIs refuse a parameter named %s")
}

func tooManyTools(p *rule.Pass, definitions []*rule.Definition) {
	if len(definitions) > maxToolsPerRequest {
		p.Report(rule.Problem{
			Message:  fmt.Sprintf("the server lists more than the %d tools that some clients take", maxToolsPerRequest),
			Evidence: fmt.Sprintf("%d tools", len(definitions)),
		})
	}
}

func longDescription(p *rule.Pass, def *rule.Definition) {
	member := "description"
	if def.Kind == record.KindServer {
		member = "instructions"
	}
	text := def.Value.Get(member)
	if length := utf8.RuneCount(text.Bytes()); length > maxShownText {
		p.Report(rule.Problem{Message: fmt.Sprintf("some clients show only %d of the %d characters of its %s", maxShownText, length, member), At: text})
	}
}
