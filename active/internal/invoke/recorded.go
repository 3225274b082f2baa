package invoke

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// recorded returns the arguments of the subject's latest calls that worked. A
// tool that may write gets none unless the operator has named it.
func recorded(c *Caller) (all []any) {
	if c.MayWrite && !slices.Contains(c.Scan.ReplayWrites, c.Name) {
		return nil
	}
	seen := map[string]bool{}
	var intact, patched []any
	for _, ex := range slices.Backward(c.Scan.Traffic) {
		arguments := argumentsOf(c, ex)
		encoded := args.Encode(arguments)
		switch {
		case arguments == nil || seen[string(encoded)]:
		case !wire.HasPlaceholder(encoded):
			intact = append(intact, arguments)
		case len(patched) < maxRecorded:
			patched = append(patched, withoutPlaceholders(c, arguments))
		}
		if seen[string(encoded)] = true; len(intact) == maxRecorded {
			break
		}
	}
	// The fuller a call, the more of the tool's code it runs.
	slices.SortStableFunc(intact, func(a, b any) int { return places(b) - places(a) })
	return append(intact, patched...)
}

func places(arguments any) (count int) {
	args.Walk(arguments, func(args.Path, any) { count++ })
	return count
}

// worked reports whether an agent's call succeeded. A line written by hand may have no outcome.
func worked(ex *record.Exchange) bool {
	return ex.Origin != record.OriginScan && (ex.Outcome == record.OutcomeOK || ex.Outcome == "")
}

func argumentsOf(c *Caller, ex *record.Exchange) any {
	if ex.Request == nil || !worked(ex) ||
		(ex.Name != "" && ex.Name != c.Name && c.Kind != record.KindTemplate) || (c.Kind == record.KindTemplate && ex.Method == "tools/call") {
		return nil
	}
	root, _ := wire.Parse(ex.Request.Raw) // a broken one matches nothing
	request := wire.Open(root)
	switch method := request.Method.Text(); {
	case c.Kind == record.KindTemplate && method == "resources/read":
		return variablesOf(c, request.Name())
	case request.Name() != c.Name:
	case c.Kind == record.KindTool && method == "tools/call", c.Kind == record.KindPrompt && method == "prompts/get":
		if arguments := request.Params.Get("arguments"); arguments.Kind() == wire.Object {
			return args.Decode(arguments.Raw())
		}
	}
	return nil
}

func variablesOf(c *Caller, uri string) any {
	values, matched := probe.Match(c.Name, uri)
	if !matched {
		return nil
	}
	arguments := c.Generator().Arguments(args.Shapes(c.Schema))
	for name, value := range values {
		arguments = args.Set(arguments, args.Path{name}, value)
	}
	return arguments
}

// withoutPlaceholders puts made-up values where the recording was redacted.
func withoutPlaceholders(c *Caller, arguments any) any {
	fields, _ := c.Fields(arguments)
	args.Walk(arguments, func(path args.Path, value any) {
		text, _ := value.(string)
		_, remains := args.Get(arguments, path)
		switch {
		case !remains:
		case wire.HasPlaceholder([]byte(path[len(path)-1])):
			arguments = args.Remove(arguments, path)
		case wire.HasPlaceholder([]byte(text)):
			var shape args.Shape
			if at := slices.IndexFunc(fields, func(f args.Field) bool { return slices.Equal(f.Path, path) }); at >= 0 {
				shape = fields[at].Shape
			}
			arguments = args.Set(arguments, path, c.Generator().Value(path.Name(), shape))
		}
	})
	return arguments
}

func holdsAddress(value any) (holds bool) {
	args.Walk([]any{value}, func(_ args.Path, part any) {
		text, _ := part.(string)
		holds = holds || args.NamesAddress(text)
	})
	return holds
}
