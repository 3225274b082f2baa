package schema

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// node is a subschema in the form that the validator reads.
type node struct {
	never bool
	kinds []wire.Kind // empty: any
	whole bool        // of numbers, only integers
	// libraryOnly marks keywords that only the library evaluates.
	libraryOnly bool

	choices []choices // enum and const

	allOf, anyOf, oneOf          []*node // allOf includes $ref
	not, condition, then, orElse *node

	properties        map[string]*node
	patternProperties []patternProperty
	additional, names *node
	required          []string
	members           span

	prefix []*node
	items  *node
	length span

	characters span
	pattern    *pattern

	bounds []bound

	expansion int // how many subschemas apply to one value through this one; -1 while being counted
}

type patternProperty struct {
	pattern *pattern
	schema  *node
}

// choices are the allowed values. Small integers are kept in canonical form.
type choices struct {
	strings, literals map[string]bool
	others            bool // there are objects, arrays or other numbers too
}

// span bounds a count. Either end may be nil.
type span struct{ least, most *int }

func (s span) limited() bool { return s.least != nil || s.most != nil }

func (s span) holds(n int) bool {
	return (s.least == nil || n >= *s.least) && (s.most == nil || n <= *s.most)
}

// bound is a limit on a number: the value must lie on side of it.
type bound struct {
	limit     float64
	side      int
	inclusive bool
	exact     bool // limit is not rounded
}

// nodeBuilder turns the library's graph into nodes, and meters the library.
type nodeBuilder struct {
	schema  *Schema
	nodes   map[*jsonschema.Schema]*node
	dynamic bool
}

func buildNodes(s *Schema) (*node, Result) {
	p := nodeBuilder{schema: s, nodes: map[*jsonschema.Schema]*node{}}
	root := p.node(s.library)
	if p.dynamic {
		// Their targets are hidden in the library, where they cannot be metered.
		return nil, notAnalysed("the schema uses dynamic references")
	}
	for _, n := range p.nodes {
		if n.expand() > maxExpansion {
			return nil, notAnalysed("the schema's references loop or multiply without bound")
		}
	}
	return root, Result{}
}

// expand counts the subschemas that apply to one value. A loop counts as too many.
func (n *node) expand() int {
	switch {
	case n == nil:
		return 0
	case n.expansion < 0:
		return maxExpansion + 1
	case n.expansion > 0:
		return n.expansion
	}
	n.expansion = -1
	total := 1
	for _, sub := range slices.Concat(n.allOf, n.anyOf, n.oneOf, []*node{n.not, n.condition, n.then, n.orElse}) {
		total = min(total+sub.expand(), maxExpansion+1)
	}
	n.expansion = total
	return total
}

func (p *nodeBuilder) node(s *jsonschema.Schema) *node {
	if s == nil {
		return nil
	}
	if n, known := p.nodes[s]; known {
		return n
	}
	n := &node{
		never:      s.Bool != nil && !*s.Bool,
		required:   s.Required,
		members:    span{s.MinProperties, s.MaxProperties},
		length:     span{s.MinItems, s.MaxItems},
		characters: span{s.MinLength, s.MaxLength},
	}
	p.nodes[s] = n
	n.pattern, _ = s.Pattern.(*pattern)
	n.setTypes(s.Types)
	n.setBounds(s)
	if s.Enum != nil {
		n.choices = append(n.choices, choicesOf(s.Enum.Values...))
	}
	if s.Const != nil {
		n.choices = append(n.choices, choicesOf(*s.Const))
	}
	p.applicators(n, s)
	p.libraryOnly(n, s)
	p.meter(n, s)
	return n
}

func (p *nodeBuilder) list(schemas []*jsonschema.Schema) []*node {
	var nodes []*node
	for _, s := range schemas {
		nodes = append(nodes, p.node(s))
	}
	return nodes
}

// either reads the keywords that the library keeps as a schema or a boolean.
func (p *nodeBuilder) either(value any) *node {
	if allowed, isBool := value.(bool); isBool {
		return &node{never: !allowed}
	}
	s, _ := value.(*jsonschema.Schema)
	return p.node(s)
}

func (p *nodeBuilder) applicators(n *node, s *jsonschema.Schema) {
	n.allOf, n.anyOf, n.oneOf = p.list(s.AllOf), p.list(s.AnyOf), p.list(s.OneOf)
	if s.Ref != nil {
		n.allOf = append(n.allOf, p.node(s.Ref))
		if s.DraftVersion < 2019 {
			// The older dialects ignore whatever stands beside a reference.
			s.Const, n.choices = nil, nil
			return
		}
	}
	n.not, n.condition, n.then, n.orElse = p.node(s.Not), p.node(s.If), p.node(s.Then), p.node(s.Else)

	if len(s.Properties) > 0 {
		n.properties = make(map[string]*node, len(s.Properties))
	}
	for name, property := range s.Properties {
		n.properties[name] = p.node(property)
	}
	for expression, property := range s.PatternProperties {
		compiled, _ := expression.(*pattern)
		n.patternProperties = append(n.patternProperties, patternProperty{compiled, p.node(property)})
	}
	n.additional, n.names = p.either(s.AdditionalProperties), p.node(s.PropertyNames)

	switch tuple, isTuple := s.Items.([]*jsonschema.Schema); {
	case isTuple:
		n.prefix, n.items = p.list(tuple), p.either(s.AdditionalItems)
	case s.Items != nil:
		n.items = p.either(s.Items)
	default:
		n.prefix, n.items = p.list(s.PrefixItems), p.node(s.Items2020)
	}
}

// libraryOnly marks what the validator leaves to the library, and meters the subschemas there.
func (p *nodeBuilder) libraryOnly(n *node, s *jsonschema.Schema) {
	p.dynamic = p.dynamic || s.DynamicRef != nil || s.RecursiveRef != nil
	subschemas := slices.AppendSeq([]*jsonschema.Schema{s.Contains, s.UnevaluatedItems, s.UnevaluatedProperties}, maps.Values(s.DependentSchemas))
	for _, dependency := range s.Dependencies {
		p.either(dependency)
	}
	n.libraryOnly = s.UniqueItems || s.MultipleOf != nil || len(s.Dependencies) > 0 || len(s.DependentRequired) > 0 ||
		slices.ContainsFunc(p.list(subschemas), func(sub *node) bool { return sub != nil })
}

// meter makes the library pay for each subschema that it enters, through the
// one hook that it offers there. This also keeps formats from being asserted.
func (p *nodeBuilder) meter(n *node, s *jsonschema.Schema) {
	branches := 1 + len(n.allOf) + len(n.anyOf) + len(n.oneOf) + len(s.Required)/8 + len(s.Dependencies) + len(s.DependentSchemas) + len(s.DependentRequired)
	owner := p.schema
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		owner.spend(branches + n.libraryCost(value))
		return nil
	}}
}

func (n *node) libraryCost(value any) int {
	cost := 0
	switch value := value.(type) {
	case string:
		if cost = len(value) / 256; n.pattern != nil {
			cost += n.pattern.cost(len(value))
		}
	case []any:
		cost = len(value) * n.items.comparisons()
	case map[string]any:
		for name := range value {
			cost += n.additional.comparisons()
			for _, property := range n.patternProperties {
				cost += property.pattern.cost(len(name))
			}
		}
	}
	return cost
}

// comparisons is the cost of an enum, which the library searches before it calls the meter.
func (n *node) comparisons() int {
	if n == nil || len(n.choices) == 0 {
		return 1
	}
	return 1 + len(n.choices[0].strings)/32 + len(n.choices[0].literals)
}

var kindsByName = map[string]wire.Kind{
	"null": wire.Null, "boolean": wire.Bool, "number": wire.Number, "integer": wire.Number,
	"string": wire.String, "array": wire.Array, "object": wire.Object,
}

func (n *node) setTypes(types *jsonschema.Types) {
	if types == nil {
		return
	}
	names := types.ToStrings()
	for _, name := range names {
		n.kinds = append(n.kinds, kindsByName[name])
	}
	n.whole = slices.Contains(names, "integer") && !slices.Contains(names, "number")
}

func (n *node) setBounds(s *jsonschema.Schema) {
	add := func(limit *big.Rat, side int, inclusive bool) {
		if limit != nil {
			rounded, exact := limit.Float64()
			n.bounds = append(n.bounds, bound{rounded, side, inclusive, exact && limit.IsInt()})
		}
	}
	add(s.Minimum, 1, true)
	add(s.ExclusiveMinimum, 1, false)
	add(s.Maximum, -1, true)
	add(s.ExclusiveMaximum, -1, false)
}

func choicesOf(values ...any) choices {
	c := choices{strings: map[string]bool{}, literals: map[string]bool{}}
	for _, value := range values {
		switch value := value.(type) {
		case string:
			c.strings[value] = true
		case nil, bool:
			literal, _ := json.Marshal(value) // these always encode
			c.literals[string(literal)] = true
		case json.Number:
			c.literals[value.String()] = true
			c.others = c.others || !plainInteger([]byte(value))
		default:
			c.others = true
		}
	}
	return c
}
