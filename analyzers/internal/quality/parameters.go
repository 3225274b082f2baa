package quality

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func parameterRules() []rule.Rule {
	return []rule.Rule{onTools(undescribedParameters, record.Rule{
		ID: "quality/undescribed-parameter", Title: "A parameter is not described", Severity: record.SeverityInfo,
		Meaning:     "A top-level parameter has no description and no list of choices, and the tool's description does not mention it. The model has to guess its meaning, unit and form.",
		Example:     "`\"properties\":{\"t\":{\"type\":\"number\"}}`",
		Remediation: "Give each parameter a `description`.",
	}), onTools(shapelessParameters, record.Rule{
		ID: "quality/shapeless-parameter", Title: "A parameter's schema does not say what to send", Severity: record.SeverityLow,
		Meaning:     "A parameter has no type, or is an object with no stated members, and no description makes up for it.",
		Example:     "`\"properties\":{\"options\":{\"type\":\"object\"}}`",
		Remediation: "Declare the `type` and, for an object, its `properties`. If it really is free-form, say so in its description.",
	}), onTools(unconstrainedParameters, record.Rule{
		ID: "quality/unconstrained-parameter", Title: "A string's choices or format are not in its schema", Severity: record.SeverityInfo,
		Meaning:     "A description lists a string's choices but there is no `enum`, so no client can hold the model to them. Or the string is a date, and nothing says how to write one.",
		Example:     "`\"order\":{\"type\":\"string\",\"description\":\"One of: asc, desc\"}`",
		Remediation: "Add `enum`, `format` or `pattern`.",
	}), onTools(undeclaredRequired, record.Rule{
		ID: "quality/undeclared-required", Title: "A required parameter is not declared", Severity: record.SeverityLow,
		Meaning:     "`required` names a member that `properties` lacks, so the model is not told what to send for it. Some model APIs refuse such a schema.",
		Example:     "`\"properties\":{\"user_id\":{…}},\"required\":[\"userId\"]`",
		Remediation: "Declare the member, or correct its name in `required`.",
	}), onTools(impossibleDefaults, record.Rule{
		ID: "quality/invalid-default", Title: "A default does not fit its own schema", Severity: record.SeverityLow,
		Meaning:     "Models copy defaults into their calls. This one has the wrong type or is not among the choices, so such a call is invalid. A default of null is taken to mean that there is none.",
		Example:     "`{\"type\":\"integer\",\"default\":\"10\"}`",
		Remediation: "Correct the default, or widen the schema.",
	})}
}

// maxSearched bounds the text in which each parameter's name is looked for.
const maxSearched = 16 << 10

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// withoutSeparators makes "user_id", "userId" and "user ID" equal.
func withoutSeparators(text string) string {
	return separators.Replace(strings.ToLower(text[:min(len(text), maxSearched)]))
}

// mentions returns a test of whether a text speaks of a parameter.
func mentions(text string) func(name string) bool {
	all, words := withoutSeparators(text), intent.Words(text[:min(len(text), maxSearched)])
	return func(name string) bool {
		if name = withoutSeparators(name); len(name) < 4 { // too short to look for within words
			return slices.Contains(words, name)
		}
		return strings.Contains(all, name)
	}
}

// parameters returns the top-level ones that are described by an object.
func parameters(p *rule.Pass, def *rule.Definition) []schema.Subschema {
	return slices.DeleteFunc(slices.Clone(subschemas(p, def)), func(s schema.Subschema) bool { return len(s.Path) != 1 || s.Kind() != wire.Object })
}

// explained reports whether a schema, or one that it wraps, says what it is for.
func explained(schema wire.Value) bool {
	speaks := func(v wire.Value) bool {
		return descriptionOf(v) != "" || hasAny(v, "enum", "const", "$ref", "examples")
	}
	if speaks(schema) || speaks(schema.Get("items")) {
		return true
	}
	for _, inner := range []wire.Value{schema, schema.Get("items")} {
		for _, member := range inner.Get("properties").Members() {
			if speaks(member) {
				return true
			}
		}
	}
	return slices.ContainsFunc([]string{"anyOf", "oneOf", "allOf"}, func(keyword string) bool {
		return slices.ContainsFunc(slices.Collect(schema.Get(keyword).Items()), speaks)
	})
}

func undescribedParameters(p *rule.Pass, def *rule.Definition) {
	var found places
	mentioned := mentions(descriptionOf(def.Value))
	for _, s := range parameters(p, def) {
		if !explained(s.Value) && !mentioned(s.Name) {
			found.add(s.Value, s.Name)
		}
	}
	found.report(p, "nothing describes %s")
}

func shapelessParameters(p *rule.Pass, def *rule.Definition) {
	var found places
	mentioned := mentions(descriptionOf(def.Value))
	for _, s := range parameters(p, def) {
		if delegates(s.Value) || explained(s.Value) || hasAny(s.Value, "properties", "patternProperties", "items") ||
			s.Get("additionalProperties").Len() > 0 {
			continue
		}
		if (!s.Get("type").Given() || hasType(s.Value, "object")) && !mentioned(s.Name) {
			found.add(s.Value, s.Name)
		}
	}
	found.report(p, "neither a shape nor a description is given for %s")
}

var (
	listsChoices = regexp.MustCompile(`(?i)\b(one of|(valid|allowed|possible) (values|options)( are)?)\s*:?\s*[\[(]?\s*["'\x60]?[\w.-]+["'\x60]?\s*(,|\||or\b)\s*["'\x60]?\w`)
	openEnded    = regexp.MustCompile(`(?i)comma|separated|or more|e\.g|etc\b|such as|for example|\.\.\.|…`)
	showsFormat  = regexp.MustCompile(`(?i)\d|iso|rfc|yy|format|unix|epoch|e\.g`)
)

func unconstrainedParameters(p *rule.Pass, def *rule.Definition) {
	var choices, dates places
	toolShowsFormat := showsFormat.MatchString(descriptionOf(def.Value))
	for _, s := range parameters(p, def) {
		if !hasType(s.Value, "string") || delegates(s.Value) || hasAny(s.Value, "enum", "const", "format", "pattern") {
			continue
		}
		description, words := descriptionOf(s.Value), intent.Words(s.Name)
		switch {
		case listsChoices.MatchString(description) && !openEnded.MatchString(description):
			choices.add(s.Value, s.Name)
		case len(words) > 0 && slices.Contains([]string{"date", "datetime", "timestamp"}, words[len(words)-1]) &&
			!toolShowsFormat && !showsFormat.MatchString(description) && !hasAny(s.Value, "default", "examples"):
			dates.add(s.Value, s.Name)
		}
	}
	if choices.report(p, "the choices for %s are in prose, not in an enum"); len(p.Problems) > 0 {
		p.Problems[0].Key = "choices"
	}
	dates.report(p, "nothing says how to write the date in %s")
}

func undeclaredRequired(p *rule.Pass, def *rule.Definition) {
	var found places
	for _, s := range subschemas(p, def) {
		if s.Partial || s.Get("required").Len() == 0 || delegates(s.Value) || hasAny(s.Value, "patternProperties") {
			continue
		}
		declared := map[string]bool{}
		for name := range s.Get("properties").Members() {
			declared[name.Text()] = true
		}
		for name := range s.Get("required").Items() {
			if name.Kind() == wire.String && !declared[name.Text()] {
				found.add(name, name.Text())
			}
		}
	}
	found.report(p, "required names %s, which properties does not declare")
}

var typesOfKind = map[wire.Kind][]string{
	wire.Bool: {"boolean"}, wire.Number: {"number", "integer"}, wire.String: {"string"}, wire.Array: {"array"}, wire.Object: {"object"},
}

func impossibleDefaults(p *rule.Pass, def *rule.Definition) {
	var found places
	for _, s := range subschemas(p, def) {
		value := s.Get("default")
		if !value.Given() {
			continue
		}
		mistyped := s.Get("type").Given() && !slices.ContainsFunc(typesOfKind[value.Kind()], func(name string) bool { return hasType(s.Value, name) })
		choices := slices.Collect(s.Get("enum").Items())
		unlisted := value.Kind() == wire.String && choices != nil && !slices.ContainsFunc(choices, func(c wire.Value) bool { return c.Is(value.Text()) })
		if mistyped || unlisted {
			found.add(s.Value, s.Name)
		}
	}
	found.report(p, "the default of %s does not fit its own schema")
}
