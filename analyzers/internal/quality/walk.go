package quality

import (
	"cmp"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxDepth      = 32
	maxSubschemas = 5000
)

type walked struct {
	done, truncated bool
	all             []schema.Subschema
}

// subschemas returns the input schema and all those in it, outermost first.
func subschemas(p *rule.Pass, def *rule.Definition) []schema.Subschema {
	w := rule.Recall[walked](&def.Memory)
	if !w.done {
		w.done = true
		schema.Walk(def.Value.Get("inputSchema"), w.add)
	}
	if w.truncated {
		p.NotReached(def.Name, "its input schema is too large or too deeply nested")
	}
	return w.all
}

func (w *walked) add(s schema.Subschema) bool {
	if s.Depth > maxDepth || len(w.all) >= maxSubschemas {
		w.truncated = true
		return false
	}
	s.Name = cmp.Or(s.Name, "inputSchema")
	w.all = append(w.all, s)
	return true
}

func hasType(s wire.Value, name string) bool {
	declared := s.Get("type")
	for one := range declared.Items() {
		if one.Is(name) {
			return true
		}
	}
	return declared.Is(name)
}

func hasAny(s wire.Value, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return s.Get(keyword).Given() })
}

// delegates reports whether a schema leaves its shape to others.
func delegates(s wire.Value) bool {
	return hasAny(s, "$ref", "$dynamicRef", "anyOf", "oneOf", "allOf", "if")
}
