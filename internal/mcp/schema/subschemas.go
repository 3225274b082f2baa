package schema

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Layout is the way in which a keyword's value holds subschemas.
type Layout int

// The layouts.
const (
	NoSubschemas Layout = iota
	ByName              // an object whose members are schemas
	Branches            // an array of schemas whose order means nothing
	Nested              // one schema, or an array of them by position
)

// LayoutOf says how a keyword of drafts 4 to 2020-12 holds subschemas.
func LayoutOf(keyword string) Layout {
	switch keyword {
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
		return ByName
	case "allOf", "anyOf", "oneOf":
		return Branches
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
		"additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else":
		return Nested
	}
	return NoSubschemas
}

// Subschema is a schema, an object or a boolean, and its place in a document.
type Subschema struct {
	wire.Value
	Keyword string   // that holds it; empty at the root
	Name    string   // of the nearest property or definition, if there is one
	Path    []string // the names that lead to it, if it is reached through properties alone
	Depth   int
	// Partial is set under allOf, not, contains and the like, where a schema
	// may rely on what another says of the same value.
	Partial bool
}

// Walk visits a schema and its subschemas, each once, outermost first. If visit
// returns false, the subschemas of that one are skipped. Last come the targets
// of local references that no keyword holds, as in OpenAPI's "components".
// Walk goes no deeper than 128 levels and follows at most 1,000 references.
func Walk(root wire.Value, visit func(Subschema) bool) {
	const maxReferences = 1000
	w := walker{visit: visit, visited: map[int]bool{}, referred: map[string]bool{}}
	w.walk(Subschema{Value: root})
	for i := 0; i < min(len(w.references), maxReferences); i++ {
		target := w.references[i]
		target.Value = Resolve(root, target.Text())
		w.walk(target)
	}
}

type walker struct {
	visit      func(Subschema) bool
	visited    map[int]bool // by offset
	referred   map[string]bool
	references []Subschema // the Value of each is the reference itself
}

func (w *walker) walk(s Subschema) {
	if (s.Kind() != wire.Object && s.Kind() != wire.Bool) || s.Depth > maxDepth || w.visited[s.Offset()] {
		return
	}
	if w.visited[s.Offset()] = true; !w.visit(s) {
		return
	}
	for key, value := range s.Members() {
		inner := s.child(key.Text(), value)
		switch LayoutOf(inner.Keyword) {
		case ByName:
			for name, member := range value.Members() {
				if inner.Value = member; inner.Keyword == "properties" || inner.Keyword == "$defs" || inner.Keyword == "definitions" {
					inner.Name = name.Text()
				}
				if inner.Keyword == "properties" && len(s.Path) == s.Depth {
					inner.Path = append(slices.Clip(s.Path), inner.Name)
				}
				w.walk(inner)
			}
		case Branches, Nested:
			w.walk(inner)
			for inner.Value = range value.Items() {
				w.walk(inner)
			}
		case NoSubschemas:
			if inner.Keyword == "$ref" && !w.referred[value.Text()] {
				w.referred[value.Text()], w.references = true, append(w.references, inner)
			}
		}
	}
}

func (s Subschema) child(keyword string, value wire.Value) Subschema {
	partial := s.Partial
	switch keyword {
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains", "dependentSchemas", "dependencies", "patternProperties":
		partial = true
	}
	return Subschema{Value: value, Keyword: keyword, Name: s.Name, Depth: s.Depth + 1, Partial: partial}
}
