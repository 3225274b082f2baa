package protocol

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol/shape"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var errorRules = []rule.Rule{
	{Exchange: wrongErrorCode, Rule: record.Rule{
		ID: "protocol/wrong-error-code", Title: "An error has another code than the one for its cause",
		Meaning: "Clients act on the code: -32700 for broken JSON, -32600 for an invalid request, -32601 for an unknown method, and -32602 for an unknown tool, prompt or task, " +
			"a missing prompt argument, a bad cursor or a bad log level. A missing resource is -32002, and -32602 from 2026-07-28.",
		Example:     `{"code":-32603,"message":"Unknown prompt: greet"}`,
		Remediation: "Return the code that the finding names. A plain exception in a handler usually becomes -32603.",
		Severity:    low, Level: should, Clause: "basic", Requirements: []int{6, 43, 62, 64, 80, 81},
	}},
	{Exchange: reservedErrorCode, Rule: record.Rule{
		ID: "protocol/reserved-error-code", Title: "An error uses a code that the specification reserves",
		Meaning:     "From 2026-07-28, -32002 and -32042 are banned, -32020 to -32099 belong to the specification, and -32000 to -32019 should not be used.",
		Example:     `{"code":-32002,"message":"Resource not found"} in revision 2026-07-28`,
		Remediation: "Use -32602 for a missing resource, and a code outside -32768 to -32000 for errors of your own.",
		Severity:    low, Level: must, Clause: "basic", Requirements: []int{23, 62},
	}},
	{Exchange: toolErrorForm, Methods: []string{"tools/call"}, Rule: record.Rule{
		ID: "protocol/tool-error-form", Title: "A tool call fails in the wrong form",
		Meaning: "An unknown tool is a JSON-RPC error, which is for the client. From 2025-11-25 bad arguments are a result with isError, " +
			"so that the model reads it and can correct itself.",
		Example:     `{"isError":true,"content":[{"type":"text","text":"Unknown tool: serach"}]}`,
		Remediation: "Answer an unknown tool with error -32602, and a tool's own failures with isError.",
		Severity:    info, Level: should, Clause: "server/tools#error-handling", Requirements: []int{57},
	}},
}

var (
	saysUnknown = regexp.MustCompile(`(?i)\b(unknown|unsupported|no such|not found|not exist|not implemented)\b`)
	saysMissing = regexp.MustCompile(`(?i)\b(missing|required)\b.{0,40}\bargument|\bargument.{0,60}\b(missing|required)\b`)
	saysCursor  = regexp.MustCompile(`(?i)\b(invalid|bad|unknown|malformed)\b.{0,20}\bcursor`)

	// These name what was asked for, where "user not found" would be the handler's own failure.
	saysNoMethod   = unknownThing("method")
	saysNoTool     = unknownThing("tool")
	saysNoPrompt   = unknownThing("prompt")
	saysNoResource = unknownThing("resource")
	saysNoTask     = unknownThing("task")
	saysBadInput   = regexp.MustCompile(`(?i)\b(invalid (tool )?(arguments|params|parameters|input)|validation error|validating "arguments")`)
)

func unknownThing(noun string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(\W*(mcp )?error[ \d-]*: *)*((unknown|no such|unsupported) ` + noun + `\b|` + noun + `:? (\S+ )?(not found|does not exist))`)
}

// expectation is the code that an error's cause calls for.
type expectation struct {
	cause string
	code  int64
	level record.Level
}

func expectedCode(ex *rule.Exchange, revision record.Revision, code int64) expectation {
	message, levelFromStateless := ex.Resp.Error.Get("message"), should
	if revision.Stateless() && ex.Transport != record.TransportStdio {
		levelFromStateless = must // the clause is one of Streamable HTTP
	}
	switch {
	case ex.Req.Broken != nil:
		return expectation{"broken JSON", wire.CodeParse, should}
	case ex.Req.Root.Kind() == wire.Object && ex.Req.Method.Kind() != wire.String && !ex.Req.Result.Exists() && !ex.Req.Error.Exists():
		return expectation{"an invalid request", wire.CodeInvalidRequest, should}
	case !ex.Req.IsRequest():
	case !shape.Defined(ex.Method) && (messageMatches(message, saysNoMethod) || (strings.HasPrefix(ex.Method, "mcpvigil/") && reachedMethods(ex))):
		return expectation{"an unknown method", wire.CodeMethodNotFound, levelFromStateless}
	case code == wire.CodeMethodNotFound && ex.Method == "tools/call" && lacksSubject(ex):
		return expectation{"an unknown tool", wire.CodeInvalidParams, should}
	case code == wire.CodeMethodNotFound && !messageMatches(message, saysUnknown), messageMatches(message, saysNoMethod):
		// The feature is not offered at all.
	case ex.Method == "resources/read" && messageMatches(message, saysNoResource) && revision.Known():
		if revision.Stateless() {
			return expectation{"a missing resource", wire.CodeInvalidParams, must}
		}
		return expectation{"a missing resource", wire.CodeResourceNotFound, should}
	case strings.HasPrefix(ex.Method, "tasks/") && messageMatches(message, saysNoTask):
		return expectation{"an unknown task", wire.CodeInvalidParams, unknownTaskLevel(ex.Method, revision)}
	default:
		return expectation{invalidParamsCause(ex, message), wire.CodeInvalidParams, should}
	}
	return expectation{}
}

// unknownTaskLevel follows 2025-11-25, where the code is a MUST for each method,
// and the later extension, which keeps that for tasks/get alone.
func unknownTaskLevel(method string, revision record.Revision) record.Level {
	if method == "tasks/get" || revision == withTasks {
		return must
	}
	return should
}

// lacksSubject reports whether an error is about the tool, prompt or resource that was asked for, and not about the method.
func lacksSubject(ex *rule.Exchange) bool {
	message := ex.Resp.Error.Get("message")
	switch {
	case !slices.Contains(contentMethods, ex.Method) || ex.Name == "" || ex.Tool != nil:
		return false
	case ex.Origin == record.OriginScan:
		return true // it asks only for features that the server has shown
	}
	return messageMatches(message, saysNoTool) || messageMatches(message, saysNoPrompt) || messageMatches(message, saysNoResource) ||
		messageMatches(message, saysUnknown) && strings.Contains(message.Text(), ex.Name) && !strings.Contains(message.Text(), ex.Method)
}

// reachedMethods reports whether a request got past the transport's own checks.
func reachedMethods(ex *rule.Exchange) bool { return ex.Resp.ID.Given() }

func invalidParamsCause(ex *rule.Exchange, message wire.Value) string {
	switch {
	case ex.Method == "prompts/get" && messageMatches(message, saysNoPrompt):
		return "an unknown prompt"
	case ex.Method == "prompts/get" && messageMatches(message, saysMissing):
		return "a missing prompt argument"
	case ex.Req.Params.Get("cursor").Exists() && messageMatches(message, saysCursor):
		return "a bad cursor"
	case ex.Method == "logging/setLevel" && reachedMethods(ex):
		if fault, _ := paramsFault(ex); fault != nil && fault.Path == "level" {
			return "a bad log level"
		}
	}
	return ""
}

func wrongErrorCode(p *rule.Pass, ex *rule.Exchange) {
	revision := answerRevision(p, ex)
	code, failed := errorCode(ex)
	if !failed || ex.Request == nil || ex.Request.Omitted != "" || negotiating(p, ex) {
		return
	}
	want := expectedCode(ex, revision, code)
	// In the stateless revision a request that cannot be read also fails the header checks.
	if want.cause == "" || code == wire.CodeHeaderMismatch || code == wire.CodeUnsupportedVersion {
		return
	}
	p.Checked()
	if code != want.code {
		blameGeneral(p, ex, ex.From.Other(), rule.Problem{Key: want.cause, Level: want.level, At: ex.Resp.Error,
			Message: fmt.Sprintf("The %s answered %s with error %d instead of %d.", ex.From.Other(), want.cause, code, want.code)})
	}
}

func reservedErrorCode(p *rule.Pass, ex *rule.Exchange) {
	if !speaksStateless(p, ex) || ex.From != record.Client {
		return
	}
	code, failed := errorCode(ex)
	if !failed {
		return
	}
	p.Checked()
	name := strconv.FormatInt(code, 10)
	problem := rule.Problem{Key: name, At: ex.Resp.Error}
	switch {
	case code == wire.CodeResourceNotFound || code == wire.CodeURLElicitation:
		problem.Message = "The server sent error " + name + ", which revision 2026-07-28 bans."
	case code < wire.CodeUnsupportedVersion && code >= -32099:
		problem.Message = "The server sent error " + name + ", which the specification reserves and has not defined."
	case code <= -32000 && code > wire.CodeHeaderMismatch:
		problem.Level, problem.Severity = should, info
		problem.Message = "The server sent error " + name + ", from a range that has no meaning in revision 2026-07-28."
	default:
		return
	}
	blameGeneral(p, ex, record.Server, problem)
}

func toolErrorForm(p *rule.Pass, ex *rule.Exchange) {
	switch ex.Outcome {
	case record.OutcomeToolError:
		p.Checked()
		for block := range ex.Resp.Result.Get("content").Items() {
			if text := block.Get("text"); ex.Tool == nil && ex.Name != "" && messageMatches(text, saysNoTool) && strings.Contains(text.Text(), ex.Name) {
				blameGeneral(p, ex, record.Server, rule.Problem{Key: "unknown", At: text,
					Message: "The server answered a call to an unknown tool with isError instead of a JSON-RPC error."})
			}
		}
	case record.OutcomeRPCError:
		p.Checked()
		code, _ := errorCode(ex)
		fault, _ := paramsFault(ex)
		if code == wire.CodeInvalidParams && ex.Tool != nil && fault == nil && ex.Revision.Known() && ex.Revision >= withTasks &&
			messageMatches(ex.Resp.Error.Get("message"), saysBadInput) {
			blameGeneral(p, ex, record.Server, rule.Problem{Key: "arguments", At: ex.Resp.Error,
				Message: "The server refused a tool's arguments with a JSON-RPC error, which the model may never see, instead of isError."})
		}
	}
}
