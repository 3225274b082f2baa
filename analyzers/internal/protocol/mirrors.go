package protocol

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var mirrorRules = []rule.Rule{
	{Exchange: headerMismatch, Rule: record.Rule{
		ID: "protocol/header-mismatch", Title: "The headers of a stateless request do not match its body, or that goes unchecked",
		Meaning: "From 2026-07-28 the version, the method, the name and annotated arguments are copied to headers, by which gateways route and authorize. " +
			"A server must refuse a request whose headers differ from its body, or a caller can show the gateway one tool and run another.",
		Example:     `Mcp-Name: read_file with "name":"delete_file" in the body is served`,
		Remediation: "As a client, derive the headers from the body. As a server, compare them and answer a difference with 400 and error -32020.",
		Severity:    medium, Level: must, Clause: "basic/transports/streamable-http", Requirements: []int{41, 42},
	}},
	{Definition: invalidHeaderAnnotation, Kinds: onlyTools, Rule: record.Rule{
		ID: "protocol/header-annotation", Title: "A tool's x-mcp-header is invalid, or exposes a secret",
		Meaning: "The annotation is an HTTP token, unique in the schema, on a string, integer or boolean that is reached through properties alone. " +
			"HTTP clients drop a tool that breaks this. Headers are logged on the way, so secrets should not be annotated.",
		Example:     `{"ratio":{"type":"number","x-mcp-header":"Ratio"}}`,
		Remediation: "Correct or remove the annotation.",
		Severity:    medium, Level: must, Revisions: statelessEra, Clause: "server/tools", Requirements: []int{58},
	}},
}

// mirrors is what a tool's annotations say.
type mirrors struct {
	read     bool
	list     []header.Param
	problems []rule.Problem
}

func mirrorsOf(tool *rule.Definition) *mirrors {
	const maxAnnotations = 256
	m := rule.Recall[mirrors](&tool.Memory)
	if !m.read {
		m.read = true
		if input := tool.Value.Get("inputSchema"); strings.Contains(string(input.Raw()), header.Annotation) {
			schema.Walk(input, func(s schema.Subschema) bool {
				m.add(s)
				return len(m.list)+len(m.problems) <= maxAnnotations
			})
		}
	}
	return m
}

func (m *mirrors) add(s schema.Subschema) {
	annotation := s.Get(header.Annotation)
	name := header.ParamPrefix + annotation.Text()
	problem := rule.Problem{At: annotation, Evidence: string(s.Raw())}
	switch {
	case !annotation.Given():
		return
	case !httpguts.ValidHeaderFieldName(annotation.Text()):
		problem.Key, problem.Message = "token", "An x-mcp-header is not an HTTP token."
	case len(s.Path) == 0:
		problem.Key, problem.Message = "place", "An x-mcp-header is not on a property that is reached through properties alone."
	case !mirrorable(s.Get("type")):
		problem.Key, problem.Message = "type", "An x-mcp-header is on a property that is not a string, an integer or a boolean."
	case slices.ContainsFunc(m.list, func(other header.Param) bool { return strings.EqualFold(other.Header, name) }):
		problem.Key, problem.Message = "repeated", "Two properties have the same x-mcp-header."
	default:
		m.list = append(m.list, header.Param{Header: name, Path: s.Path})
		if !redact.IsSecretName(s.Name) {
			return
		}
		problem.Key, problem.Level, problem.Severity, problem.Confidence = "secret", should, low, record.ConfidenceLikely
		problem.Message = "An x-mcp-header copies what seems to be a secret into a header."
	}
	m.problems = append(m.problems, problem)
}

func mirrorable(kind wire.Value) bool {
	found := false
	for name := range kind.Strings() {
		if !name.Is("null") && !name.Is("string") && !name.Is("integer") && !name.Is("boolean") {
			return false
		}
		found = true
	}
	return found
}

func invalidHeaderAnnotation(p *rule.Pass, def *rule.Definition) {
	for _, problem := range mirrorsOf(def).problems {
		p.Report(problem)
	}
}

// firstMismatch names a header that is missing or differs from the body.
func firstMismatch(ex *rule.Exchange) (name string, missing bool) {
	var params []header.Param
	if ex.Tool != nil {
		params = mirrorsOf(ex.Tool).list
	}
	var room [8]header.Mirror
	for _, mirror := range header.AppendMirrors(room[:0], &ex.Req.Envelope, params) {
		value, sent := ex.HTTP.Request.Lookup(mirror.Header)
		// What was redacted can no longer be compared.
		if mirror.Value.Given() && (!sent || !mirror.Matches(value) && !wire.HasPlaceholder(mirror.Value.Raw()) && !wire.HasPlaceholder([]byte(value))) {
			return mirror.Header, !sent
		}
	}
	return "", false
}

func headerMismatch(p *rule.Pass, ex *rule.Exchange) {
	isStateless := speaksStateless(p, ex)
	if !ex.Revision.Stateless() || !posted(ex) || !ex.Req.IsRequest() || ex.Method == "initialize" {
		return
	}
	name, missing := firstMismatch(ex)
	if name == "" {
		return
	}
	what := "differs from the body"
	if missing {
		what = "is missing"
	}
	problem := rule.Problem{Key: name, Message: "The client's " + name + " header " + what + "."}
	blameGeneral(p, ex, record.Client, problem)
	// A server that also speaks 2025-03-26 may read a missing version as that,
	// and a tool may have lost its annotation since it was listed.
	exempt := missing && (name == headerVersion || strings.HasPrefix(name, header.ParamPrefix))
	if !isStateless || exempt || ex.Response == nil {
		return
	}
	p.Checked()
	if succeeded(ex) {
		if missing {
			problem.Severity = low
		}
		problem.Message = "The server served a request whose " + name + " header " + what + ", instead of error -32020."
		blameGeneral(p, ex, record.Server, problem)
	}
}
