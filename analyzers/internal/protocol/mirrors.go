package protocol

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const headerAnnotation = "x-mcp-header"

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

// mirror is an argument that is copied to a header.
type mirror struct {
	header string
	path   []string
}

// mirrors is what a tool's annotations say.
type mirrors struct {
	read     bool
	list     []mirror
	problems []rule.Problem
}

const maxSchemaDepth = 64

func mirrorsOf(tool *rule.Definition) *mirrors {
	m := rule.Recall[mirrors](&tool.Memory)
	if !m.read {
		m.read = true
		if schema := tool.Value.Get("inputSchema"); strings.Contains(string(schema.Raw()), headerAnnotation) {
			m.walk(schema, nil, true, 0)
		}
	}
	return m
}

// walk visits a schema. It is direct if only properties lead to it.
func (m *mirrors) walk(schema wire.Value, path []string, direct bool, depth int) {
	const maxAnnotations = 256
	if depth > maxSchemaDepth || len(m.list)+len(m.problems) > maxAnnotations {
		return
	}
	for item := range schema.Items() {
		m.walk(item, path, false, depth+1)
	}
	for keyword, value := range schema.Members() {
		switch keyword.Text() {
		case headerAnnotation:
			m.add(schema, value, path, direct && len(path) > 0)
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
			for name, child := range value.Members() {
				m.walk(child, append(slices.Clip(path), name.Text()), direct && keyword.Is("properties"), depth+1)
			}
		case "default", "const", "enum", "examples":
		default:
			m.walk(value, path, false, depth+1)
		}
	}
}

func (m *mirrors) add(schema, annotation wire.Value, path []string, direct bool) {
	header := "Mcp-Param-" + annotation.Text()
	problem := rule.Problem{At: annotation, Evidence: string(schema.Raw())}
	switch {
	case annotation.Kind() == wire.Null:
		return
	case !httpguts.ValidHeaderFieldName(annotation.Text()):
		problem.Key, problem.Message = "token", "An x-mcp-header is not an HTTP token."
	case !direct:
		problem.Key, problem.Message = "place", "An x-mcp-header is not on a property that is reached through properties alone."
	case !mirrorable(schema.Get("type")):
		problem.Key, problem.Message = "type", "An x-mcp-header is on a property that is not a string, an integer or a boolean."
	case slices.ContainsFunc(m.list, func(other mirror) bool { return strings.EqualFold(other.header, header) }):
		problem.Key, problem.Message = "repeated", "Two properties have the same x-mcp-header."
	default:
		m.list = append(m.list, mirror{header, path})
		if !redact.IsSecretName(path[len(path)-1]) {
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

var encodedHeader = regexp.MustCompile(`^=\?base64\?(.*)\?=$`)

// mirrored reports whether a header says what the body does.
func mirrored(header string, value wire.Value) bool {
	if value.Is(header) && !strings.HasPrefix(header, "=?") {
		return true
	}
	if wire.HasPlaceholder(value.Raw()) || wire.HasPlaceholder([]byte(header)) {
		return true
	}
	if match := encodedHeader.FindStringSubmatch(header); match != nil {
		decoded, err := base64.StdEncoding.DecodeString(match[1])
		if err != nil {
			return false
		}
		header = string(decoded)
	}
	switch value.Kind() {
	case wire.String:
		return value.Is(header)
	case wire.Number:
		want, _ := value.Float()
		given, err := strconv.ParseFloat(header, 64)
		return err == nil && given == want
	}
	return header == string(value.Raw())
}

// firstMismatch names a header that is missing or differs from the body.
func firstMismatch(ex *rule.Exchange) (header string, missing bool) {
	differs := func(name string, value wire.Value) bool {
		given, sent := ex.HTTP.Request.Lookup(name)
		header, missing = name, !sent
		return value.Given() && (!sent || !mirrored(given, value))
	}
	var name wire.Value
	switch ex.Method {
	case "tools/call", "prompts/get":
		name = ex.Req.Params.Get("name")
	case "resources/read":
		name = ex.Req.Params.Get("uri")
	case "tasks/get", "tasks/update", "tasks/cancel":
		name = ex.Req.Params.Get("taskId")
	}
	if differs(headerVersion, ex.Req.Meta(wire.MetaProtocolVersion)) || differs("Mcp-Method", ex.Req.Method) || differs("Mcp-Name", name) {
		return header, missing
	}
	if ex.Tool != nil {
		for _, m := range mirrorsOf(ex.Tool).list {
			value := ex.Req.Params.Get("arguments")
			for _, step := range m.path {
				value = value.Get(step)
			}
			if kind := value.Kind(); kind != wire.Object && kind != wire.Array && differs(m.header, value) {
				return header, missing
			}
		}
	}
	return "", false
}

func headerMismatch(p *rule.Pass, ex *rule.Exchange) {
	spoken := speaksStateless(p, ex)
	if !ex.Revision.Stateless() || !posted(ex) || !ex.Req.IsRequest() || ex.Method == "initialize" {
		return
	}
	header, missing := firstMismatch(ex)
	if header == "" {
		return
	}
	what := "differs from the body"
	if missing {
		what = "is missing"
	}
	problem := rule.Problem{Key: header, Message: "The client's " + header + " header " + what + "."}
	blameGeneral(p, ex, record.Client, problem)
	// A server that also speaks 2025-03-26 may read a missing version as that,
	// and a tool may have lost its annotation since it was listed.
	excused := missing && (header == headerVersion || strings.HasPrefix(header, "Mcp-Param-"))
	if !spoken || excused || ex.Response == nil {
		return
	}
	p.Checked()
	if succeeded(ex) {
		if missing {
			problem.Severity = low
		}
		problem.Message = "The server served a request whose " + header + " header " + what + ", instead of error -32020."
		blameGeneral(p, ex, record.Server, problem)
	}
}
