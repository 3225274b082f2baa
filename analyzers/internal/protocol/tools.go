package protocol

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	onlyTools = []record.Kind{record.KindTool}
	toolCalls = []string{"tools/call", "tools/list", "notifications/tools/list_changed"}
)

var toolRules = []rule.Rule{
	{Definition: schemaNotObject, Kinds: onlyTools, Rule: record.Rule{
		ID: "protocol/schema-not-object", Title: "A tool's schema does not describe an object",
		Meaning: `Every tool has an inputSchema whose root says "type":"object". Before 2026-07-28 the same holds for an outputSchema. ` +
			"Clients that validate drop the whole tool list.",
		Example:     `{"name":"search","inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#"}}`,
		Remediation: `Give the schema "type":"object" and its properties. An empty schema often means that the schema generator and the validation library are of mismatched versions.`,
		Severity:    medium, Level: must, Clause: "server/tools", Requirements: []int{53},
	}},
	{Definition: invalidSchema, Kinds: onlyTools, Rule: record.Rule{
		ID: "protocol/invalid-schema", Title: "A tool's schema is not valid JSON Schema",
		Meaning: "A schema must be valid in the dialect that it names, or in 2020-12 if it names none. Clients and model APIs that compile it refuse the tool. " +
			"Before 2025-11-25 there was no default, so an unnamed older dialect is low there.",
		Example:     `{"type":"object","properties":{"path":{"type":"text"}}}`,
		Remediation: "Correct the keyword that the finding points at, or name the schema's dialect in $schema.",
		Severity:    medium, Level: must, Clause: "server/tools", Requirements: []int{53},
	}},
	{Definition: unanalysedSchema, Kinds: onlyTools, Rule: record.Rule{
		ID: "protocol/schema-not-analysed", Title: "A tool's schema could not be analysed",
		Meaning: "The schema refers to another document, is in an unknown dialect, loops, or is too large. mcpvigil fetches nothing and bounds its work, " +
			"so it checks no call of this tool against the schema. Clients must not fetch references by default either.",
		Example:     `{"type":"object","properties":{"order":{"$ref":"https://example.com/order.json"}}}`,
		Remediation: "Make the schema self-contained, with shared parts under $defs, and keep it small.",
		Severity:    low, Clause: "server/tools", Requirements: []int{59},
	}},
	{Definition: toolName, Kinds: onlyTools, Rule: record.Rule{
		ID: "protocol/tool-name", Title: "A tool's name has characters that clients refuse",
		Meaning:     "A name should be 1 to 128 ASCII letters, digits, underscores, hyphens and dots. Before 2025-11-25 that was only custom.",
		Example:     `{"name":"list open orders"}`,
		Remediation: "Rename the tool, and put the readable form in its title.",
		Severity:    low, Level: should, Clause: "server/tools", Requirements: []int{54},
	}},
	{Listing: duplicateNames, Kinds: []record.Kind{record.KindTool, record.KindPrompt}, Rule: record.Rule{
		ID: "protocol/duplicate-name", Title: "Two tools or prompts share a name",
		Meaning:     "A name picks what is called, so the model may read one definition and run another. Model APIs refuse a tool set with a repeated name.",
		Example:     `{"tools":[{"name":"search"},{"name":"search"}]}`,
		Remediation: "Give each its own name, and make sure that pages do not overlap.",
		Severity:    medium, Level: should, Clause: "server/tools", Requirements: []int{54},
	}},
	{Exchange: invalidArguments, Methods: toolCalls, Rule: record.Rule{
		ID: "protocol/invalid-arguments", Title: "A call's arguments do not fit the tool's inputSchema",
		Meaning:     "The client sent arguments that the tool does not declare. It is the client's fault; many such calls hint at a description that misleads the model.",
		Example:     `{"limit":"ten"} for a tool whose limit is an integer`,
		Remediation: "Validate arguments in the client, and describe the parameter more clearly if models keep getting it wrong.",
		Severity:    low, Clause: "server/tools", Requirements: []int{56},
	}},
	{Exchange: outputMismatch, Methods: slices.Concat(toolCalls, []string{"tasks/get", "tasks/result"}), Rule: record.Rule{
		ID: "protocol/output-schema-mismatch", Title: "A result does not fit the tool's outputSchema",
		Meaning:     "A tool that declares an outputSchema must return structuredContent that fits it, unless the result is an error. Clients that validate fail the call.",
		Example:     `{"structuredContent":{"total":"12"}} where total is declared as a number`,
		Remediation: "Return structuredContent that fits the schema, or correct the schema. Set isError on failures.",
		Severity:    medium, Level: must, Clause: "server/tools", Requirements: []int{55},
	}},
	{Exchange: structuredOnly, Methods: []string{"tools/call"}, Rule: record.Rule{
		ID: "protocol/structured-content-only", Title: "A structured result comes without text",
		Meaning:     "A tool that returns structuredContent should also return it as text. Clients that read only content show the model an empty result.",
		Example:     `{"content":[],"structuredContent":{"total":12}}`,
		Remediation: "Add a text block that holds the same JSON.",
		Severity:    info, Level: should, Revisions: between(withElicitation, stateless), Clause: "server/tools", Requirements: []int{55},
	}},
}

func schemaNotObject(p *rule.Pass, def *rule.Definition) {
	if def.Value.Kind() != wire.Object {
		return
	}
	if fault := checkDefinition(p, definitionShapes(p).ToolSchemas, def); fault != nil {
		member, _, _ := strings.Cut(fault.Path, ".")
		p.Report(rule.Problem{Key: member, At: fault.At, Message: "The tool's " + fault.Describe("") + "."})
	}
}

// hasOutputSchemas reports whether the revision may have them.
func hasOutputSchemas(revision record.Revision) bool {
	return !revision.Known() || revision >= withElicitation
}

func eachSchema(p *rule.Pass, def *rule.Definition, visit func(member string, s *schema.Schema)) {
	if def.Value.Get("inputSchema").Kind() == wire.Object {
		visit("inputSchema", def.InputSchema())
	}
	if def.Value.Get("outputSchema").Kind() == wire.Object && hasOutputSchemas(p.Revision) {
		visit("outputSchema", def.OutputSchema())
	}
}

func invalidSchema(p *rule.Pass, def *rule.Definition) {
	// Before 2025-11-25 no dialect was the default, and validity was only implied.
	early := p.Revision.Known() && p.Revision < withTasks
	eachSchema(p, def, func(member string, s *schema.Schema) {
		switch {
		case s.Result.Status == schema.NotAnalysed:
			p.NotReached(def.Name, s.Result.Reason)
		case s.Result.Status == schema.Invalid:
			problem := rule.Problem{Key: member, At: s.Result.At,
				Message: "The tool's " + member + " is not valid JSON Schema" + place(s.Result.At) + ": " + s.Result.Reason + "."}
			if early {
				problem.Level = should
			}
			p.Report(problem)
		case s.Outdated.Status == schema.Invalid:
			problem := rule.Problem{Key: member, At: s.Outdated.At,
				Message: "The tool's " + member + " names no dialect and is valid only in an older one than 2020-12" + place(s.Outdated.At) + ": " + s.Outdated.Reason + "."}
			if early {
				problem.Level, problem.Severity = record.LevelMay, low
			}
			p.Report(problem)
		}
	})
}

func place(at wire.Value) string {
	if pointer := at.Pointer(); pointer != "" {
		return " at " + pointer
	}
	return ""
}

func unanalysedSchema(p *rule.Pass, def *rule.Definition) {
	eachSchema(p, def, func(member string, s *schema.Schema) {
		if s.Result.Status == schema.NotAnalysed {
			p.Report(rule.Problem{Key: member, At: def.Value.Get(member),
				Message: "The tool's " + member + " was not analysed: " + s.Result.Reason + "."})
		}
	})
}

var validToolName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

func toolName(p *rule.Pass, def *rule.Definition) {
	name := def.Value.Get("name")
	if name.Kind() != wire.String || validToolName.Match(name.Bytes()) || wire.HasPlaceholder(name.Bytes()) {
		return
	}
	problem := rule.Problem{At: name, Evidence: string(name.Raw()),
		Message: "The tool's name is not 1 to 128 letters, digits, underscores, hyphens and dots."}
	if p.Revision.Known() && p.Revision < withTasks {
		problem.Level = record.LevelMay
	}
	p.Report(problem)
}

func duplicateNames(p *rule.Pass, listing *rule.Listing) {
	seen := make(map[string]int, len(listing.Definitions))
	for _, def := range listing.Definitions {
		if seen[def.Name]++; seen[def.Name] == 2 && def.Name != "" {
			p.Report(rule.Problem{Kind: def.Kind, Subject: def.Name, At: def.Value,
				Message: "The list holds more than one " + string(def.Kind) + " of this name."})
		}
	}
}

// toolsChanged is set from the server's notification that its tools changed until they are listed again.
type toolsChanged bool

// currentTool returns the definition that a call is to be judged by, if any.
func currentTool(p *rule.Pass, ex *rule.Exchange) *rule.Definition {
	changed := rule.Recall[toolsChanged](p.RuleState)
	if ex.Method != "tools/call" && !strings.HasPrefix(ex.Method, "tasks/") {
		*changed = ex.Method != "tools/list"
		return nil
	}
	tool := cmp.Or(ex.Tool, ex.Task.Tool)
	if tool != nil && *changed {
		p.NotReached(cmp.Or(ex.Task.Name, ex.Name), "the tools changed and have not been listed since")
		return nil
	}
	return tool
}

func invalidArguments(p *rule.Pass, ex *rule.Exchange) {
	if ex.Origin == record.OriginScan {
		return
	}
	if currentTool(p, ex) == nil {
		return
	}
	if result, invalid := ex.InvalidArguments(); invalid {
		blame(p, ex, record.Client, rule.Problem{Key: result.Keyword, At: result.At,
			Message: "The client's arguments do not fit the inputSchema" + place(result.At) + ": " + result.Reason + "."})
	}
}

func outputMismatch(p *rule.Pass, ex *rule.Exchange) {
	tool, result := currentTool(p, ex), ex.Resp.Result
	if ex.Method == "tasks/get" {
		result = result.Get("result") // only a completed task has one
	}
	if tool == nil || ex.Outcome != record.OutcomeOK || result.Kind() != wire.Object || !hasOutputSchemas(ex.Revision) ||
		tool.OutputSchema() == nil || !complete(ex) || result.Get("isError").True() {
		return
	}
	structured := result.Get("structuredContent")
	if !structured.Exists() {
		// Traffic that names no revision may be of one without structured results.
		if ex.Revision.Known() || ex.HTTP == nil {
			p.Report(rule.Problem{Key: "missing", At: result, Message: "The tool declares an outputSchema, but its result has no structuredContent."})
		}
		return
	}
	switch verdict := tool.OutputSchema().Validate(structured); verdict.Status {
	case schema.Valid:
		p.Checked()
	case schema.NotAnalysed:
		p.NotReached(cmp.Or(ex.Task.Name, ex.Name), verdict.Reason)
	case schema.Invalid:
		p.Report(rule.Problem{Key: verdict.Keyword, At: verdict.At,
			Message: "The result does not fit the outputSchema" + place(verdict.At) + ": " + verdict.Reason + "."})
	}
}

func structuredOnly(p *rule.Pass, ex *rule.Exchange) {
	structured, content := ex.Resp.Result.Get("structuredContent"), ex.Resp.Result.Get("content")
	if !structured.Given() || content.Kind() != wire.Array {
		return
	}
	p.Checked()
	if len(content.Raw()) < len(`[{"type":""}]`) {
		p.Report(rule.Problem{At: ex.Resp.Result, Message: "The result has structuredContent and an empty content."})
	}
}
