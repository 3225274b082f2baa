package invoke

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func textsOf(result wire.Value) []string {
	texts := []string{string(result.Get("structuredContent").Raw())}
	for _, list := range []wire.Value{result.Get("content"), result.Get("contents")} {
		for item := range list.Items() {
			texts = append(texts, cmp.Or(item.Get("text").Text(), item.Get("resource").Get("text").Text()))
		}
	}
	return texts
}

func (r *reacher) learn(c *Caller, reply *client.Reply) {
	for _, text := range textsOf(reply.Result) {
		r.seen.Learn(c.Name, text)
		if creates(c.Subject) && c.Source != sourceOperator && c.Source != sourceRecorded {
			r.created.LearnCreated(c.Name, text, r.scan.Marker())
		}
	}
}

// learnFromTraffic lets an id that one tool was called with reach another. Only read-only tools get such values.
func (r *reacher) learnFromTraffic() {
	const latest = 200
	read := 0
	for _, ex := range slices.Backward(r.scan.Traffic) {
		if ex.Method != "tools/call" || ex.Request == nil || !worked(ex) {
			continue
		}
		request, _ := wire.Parse(ex.Request.Raw) // a broken one teaches nothing
		r.seen.Learn(ex.Name, string(request.Get("params").Get("arguments").Raw()))
		if ex.Response != nil {
			response, _ := wire.Parse(ex.Response.Raw)
			for _, text := range textsOf(response.Get("result")) {
				r.seen.Learn(ex.Name, text)
			}
		}
		if read++; read == latest {
			return
		}
	}
}

// missingField matches how zod, pydantic, JSON Schema validators and Python itself name a missing argument.
var missingField = regexp.MustCompile(`(?i)(?:"expected":\s*"(\w+)",[^{}]*?)?"path":\s*\[\s*"(\w+)"\s*\]|(\w+)\s+field required|['"](\w+)['"] is (?:a )?required|(?:missing|required) [a-z0-9 ]{0,30}:? ?['"](\w+)['"]`)

// learnSchema gives a tool that declares no arguments those that its error asks
// for. A mismatch of library versions leaves real servers with empty schemas.
func learnSchema(tool *probe.Subject, message string) (learnt bool) {
	const mostFields = 20
	if tool.Kind != record.KindTool || len(args.Shapes(tool.Schema)[0].Properties()) > 0 {
		return false
	}
	var names []string
	var schema any = map[string]any{"type": "object"}
	for _, match := range missingField.FindAllStringSubmatch(message, mostFields) {
		name := strings.Join(match[2:], "")
		names, schema = append(names, name), args.Set(schema, args.Path{"properties", name, "type"}, cmp.Or(match[1], "string"))
	}
	if len(names) > 0 {
		tool.Schema, _ = wire.Parse(args.Encode(args.Set(schema, args.Path{"required"}, names))) // we wrote it
	}
	return len(names) > 0
}

var (
	offered     = regexp.MustCompile(`(?i)(?:one of|e\.g\.|such as|like|did you mean|(?:valid|allowed|available|supported|known|expected|example|try)(?: [a-z]+){0,2}(?::| are| is)|expected|must be)[:,]? +(.{1,200})`)
	offeredWord = regexp.MustCompile(`[\w/][\w./:+-]*\w|\w`)
	namedBound  = regexp.MustCompile(`(?i)(?:at least|at most|minimum|maximum|between|greater than|less than|[<>]=?)\D{0,16}(\d{1,6})`)
	fillerWords = []string{"a", "an", "the", "or", "and", "one", "of", "in", "string", "number", "valid", "format", "at", "least", "most"}
)

// repair returns arguments that follow the hints in an error. A tool that may
// write is given no value from one, as that may be a real id.
func repair(c *Caller, arguments any, message string) (repaired []any) {
	const longest = 2000
	message = message[:min(len(message), longest)]
	fields, _ := c.Fields(arguments)
	named := slices.DeleteFunc(slices.Clone(fields), func(f args.Field) bool {
		return !strings.Contains(strings.ToLower(message), strings.ToLower(f.Path.Name()))
	})
	if len(named) == 0 {
		named = fields
	}
	var values []string
	for _, match := range offered.FindAllStringSubmatch(message, 2) {
		values = append(values, offeredWord.FindAllString(match[1], 5)...)
	}
	values = slices.DeleteFunc(append(values, args.AbsolutePaths(message)...), func(value string) bool {
		return c.MayWrite || slices.Contains(fillerWords, strings.ToLower(value)) || strings.Contains(value, c.Scan.Marker()) || args.NamesAddress(value)
	})
	for _, field := range named {
		_, present := args.Get(arguments, field.Path)
		switch kind := args.TypeOf(field.Value); {
		case !present && len(named) < len(fields):
			repaired = append(repaired, field.Arguments)
		case !present, field.Role.IsAddress(), field.Role == args.Duration:
		case kind == "string":
			for _, value := range values[:min(len(values), 3)] {
				repaired = append(repaired, field.With(value))
			}
		case kind == "number" && (field.Role != args.ID || !c.MayWrite):
			if match := namedBound.FindStringSubmatch(message); match != nil {
				bound, _ := json.Number(match[1]).Float64()
				repaired = append(repaired, field.With(args.Number(bound)), field.With(args.Number(bound+1)))
			}
		}
	}
	return repaired
}
