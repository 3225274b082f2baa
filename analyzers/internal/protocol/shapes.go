package protocol

import (
	"cmp"
	"strconv"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol/shape"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var listedKinds = []record.Kind{record.KindTool, record.KindPrompt, record.KindResource, record.KindTemplate}

var shapeRules = []rule.Rule{
	{Exchange: invalidParams, Rule: record.Rule{
		ID: "protocol/invalid-params", Title: "Params do not fit the revision's schema",
		Meaning:     "A request or notification lacks a required member, or has one of the wrong type. This includes elicitation forms that are not flat.",
		Example:     `{"method":"notifications/message","params":{"level":"warn","data":"disk full"}}`,
		Remediation: "Correct the member that the finding names, by the schema of the negotiated revision.",
		Severity:    medium, Level: must, Clause: "schema", Requirements: []int{5, 48, 75},
	}},
	{Exchange: invalidResult, Rule: record.Rule{
		ID: "protocol/invalid-result", Title: "A result does not fit the revision's schema",
		Meaning: "A result lacks a required member, or has one of the wrong type. Clients that validate fail the whole call. " +
			"It is low if the result would be right in a later revision than the one agreed on.",
		Example:     `{"content":"done"} as the result of tools/call`,
		Remediation: "Correct the member that the finding names. Leave optional members out instead of setting them to null.",
		Severity:    medium, Level: must, Clause: "schema", Requirements: []int{5, 18, 22, 66, 70, 75, 79, 81},
	}},
	{Definition: invalidDefinition, Kinds: listedKinds, Rule: record.Rule{
		ID: "protocol/invalid-definition", Title: "A listed item does not fit the revision's schema",
		Meaning:     "A tool, prompt, resource or template lacks a required member, or has one of the wrong type. Clients that validate drop the whole list.",
		Example:     `{"name":"search","annotations":{"readOnlyHint":"true"}}`,
		Remediation: "Correct the member that the finding names. Leave optional members out instead of setting them to null.",
		Severity:    medium, Level: must, Clause: "schema", Requirements: []int{5},
	}},
}

func methodShapes(revision record.Revision, method string) (*shape.Table, *shape.Method) {
	table := shape.For(revision)
	if table == nil {
		return nil, nil
	}
	return table, table.Methods[method]
}

// paramsFault is what is wrong with the params of a method that MCP defines.
func paramsFault(ex *rule.Exchange) (fault *shape.Fault, judged bool) {
	_, method := methodShapes(ex.Revision, ex.Method)
	switch {
	case method == nil || !ex.Req.Method.Exists():
		return nil, false
	case ex.Req.Params.Kind() == wire.Object:
		return method.Params.Check(ex.Req.Params), true
	case !ex.Req.Params.Exists() && method.NeedsParams():
		return &shape.Fault{At: ex.Req.Root, Problem: "is missing"}, true
	}
	return nil, !ex.Req.Params.Exists()
}

func invalidParams(p *rule.Pass, ex *rule.Exchange) {
	fault, judged := paramsFault(ex)
	if judged && ex.From == record.Server {
		p.Checked()
	}
	if fault != nil {
		blame(p, ex, ex.From, rule.Problem{Key: ex.Method + " " + fault.Path, At: fault.At,
			Message: "In " + ex.Method + " from the " + string(ex.From) + ", " + fault.Describe("params") + "."})
	}
}

const maxCompletions = 100

func invalidResult(p *rule.Pass, ex *rule.Exchange) {
	revision := answerRevision(p, ex)
	if ex.Method == "initialize" && !revision.Known() || ex.Method == "initialize" && revision.Stateless() {
		revision = ""
	}
	if code, failed := errorCode(ex); failed {
		invalidErrorData(p, ex, code)
	}
	result := ex.Resp.Result
	if result.Kind() != wire.Object || !answered(ex) {
		return
	}
	expected := resultShape(revision, ex)
	if expected == nil {
		return
	}
	p.Checked()
	fault := expected.Check(result)
	if values := result.Get("completion").Get("values"); fault == nil && ex.Method == "completion/complete" && values.Len() > maxCompletions {
		fault = &shape.Fault{At: values, Path: "completion.values", Problem: "has more than 100 items"}
	}
	if fault == nil {
		return
	}
	problem := rule.Problem{Key: ex.Method + " " + fault.Path, At: fault.At, Message: "In the answer to " + ex.Method + ", " + fault.Describe("result")}
	if later := resultShape("", ex); later != nil && expected.Check(result) != nil && later.Check(result) == nil && revision < withTasks {
		problem.Severity = low
		problem.Message += " in revision " + string(revision)
	}
	problem.Message += "."
	blame(p, ex, ex.From.Other(), problem)
}

// resultShape returns nil for a result that the revision does not describe.
func resultShape(revision record.Revision, ex *rule.Exchange) *shape.Shape {
	table, method := methodShapes(revision, ex.Method)
	if method == nil {
		return nil
	}
	kind := ex.Resp.Result.Get("resultType")
	switch {
	case startsLegacyTask(ex):
		return table.Task
	case !kind.Exists() || kind.Is("complete") || (revision.Known() && !revision.Stateless()):
		return method.Result
	case !revision.Stateless():
		return nil
	case kind.Is("input_required"):
		return table.InputRequired
	case kind.Is("task"):
		return table.Task
	}
	return nil
}

func invalidErrorData(p *rule.Pass, ex *rule.Exchange, code int64) {
	revision := ex.Revision
	if code == wire.CodeUnsupportedVersion && ex.Req.Meta(wire.MetaProtocolVersion).Exists() {
		revision = stateless // the request names one that may not exist
	}
	table := shape.For(revision)
	if table == nil || table.ErrorData[code] == nil {
		return
	}
	if fault := table.ErrorData[code].Check(ex.Resp.Error.Get("data")); fault != nil {
		name := strconv.FormatInt(code, 10)
		blameGeneral(p, ex, ex.From.Other(), rule.Problem{Key: name + " " + fault.Path, At: ex.Resp.Error, Severity: low,
			Message: "In error " + name + ", " + fault.Describe("data") + "."})
	}
}

// checkDefinition reads null as absent in a saved catalogue, which names no
// revision: the programs that capture them write null for what was not sent.
func checkDefinition(p *rule.Pass, expected *shape.Shape, def *rule.Definition) *shape.Fault {
	if p.Recorded && p.Revision == "" {
		return expected.CheckSaved(def.Value)
	}
	return expected.Check(def.Value)
}

// definitionShapes falls back on what every revision has in common.
func definitionShapes(p *rule.Pass) *shape.Table { return cmp.Or(shape.For(p.Revision), shape.For("")) }

func invalidDefinition(p *rule.Pass, def *rule.Definition) {
	if fault := checkDefinition(p, definitionShapes(p).Definitions[def.Kind], def); fault != nil {
		p.Report(rule.Problem{Key: fault.Path, At: fault.At, Message: "In the list, " + fault.Describe(string(def.Kind)) + "."})
	}
}
