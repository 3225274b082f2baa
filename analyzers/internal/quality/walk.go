package quality

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxDepth      = 32
	maxSubschemas = 5000
)

// subschema is a schema within a tool's inputSchema.
type subschema struct {
	wire.Value
	keyword string // the keyword that holds it
	name    string // of the nearest property or definition
	// constrains is set under allOf, anyOf, not and the like, where a schema
	// may lean on the one around it.
	constrains bool
}

type walked struct {
	done, cutShort bool
	all            []subschema
}

// subschemas returns the input schema and all those in it, outermost first.
func subschemas(p *rule.Pass, def *rule.Definition) []subschema {
	w := rule.Recall[walked](&def.Memory)
	if !w.done {
		w.done = true
		w.visit(subschema{Value: def.Value.Get("inputSchema"), name: "inputSchema"}, 0)
	}
	if w.cutShort {
		p.NotReached(def.Name, "its input schema is too large or too deeply nested")
	}
	return w.all
}

func (w *walked) visit(s subschema, depth int) {
	if s.Kind() != wire.Object && s.Kind() != wire.Bool {
		return
	}
	if depth > maxDepth || len(w.all) >= maxSubschemas {
		w.cutShort = true
		return
	}
	w.all = append(w.all, s)
	for key, value := range s.Members() {
		inner := subschema{Value: value, keyword: key.Text(), name: s.name, constrains: s.constrains}
		switch inner.keyword {
		case "properties", "$defs", "definitions":
			for name, member := range value.Members() {
				inner.Value, inner.name = member, name.Text()
				w.visit(inner, depth+1)
			}
		case "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			inner.constrains = true
			fallthrough
		case "items", "prefixItems", "additionalProperties":
			w.visit(inner, depth+1)
			for inner.Value = range value.Items() {
				w.visit(inner, depth+1)
			}
		}
	}
}

func hasType(schema wire.Value, name string) bool {
	declared := schema.Get("type")
	for one := range declared.Items() {
		if one.Is(name) {
			return true
		}
	}
	return declared.Is(name)
}

func hasAny(schema wire.Value, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return schema.Get(keyword).Given() })
}

// delegates reports whether a schema leaves its shape to others.
func delegates(schema wire.Value) bool {
	return hasAny(schema, "$ref", "$dynamicRef", "anyOf", "oneOf", "allOf", "if")
}
