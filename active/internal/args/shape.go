package args

import (
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxBranches bounds the alternatives that are tried for one value.
const maxBranches = 8

// Shape is a schema with its references followed and one branch of each union
// chosen: the parts that a value must all fit. The zero Shape allows anything.
type Shape struct {
	root  wire.Value
	parts []wire.Value
}

// Shapes returns a schema's alternatives, of which there is at least one.
func Shapes(root wire.Value) []Shape { return Shape{root: root}.alternatives(root) }

func (s Shape) alternatives(schemas ...wire.Value) []Shape {
	var shapes []Shape
	for _, parts := range schema.Alternatives(s.root, schemas...) {
		shapes = append(shapes, Shape{s.root, parts})
	}
	given := slices.DeleteFunc(slices.Clone(shapes), func(shape Shape) bool { return shape.Type() == "null" })
	if len(given) == 0 {
		return shapes
	}
	return given
}

// Get returns a keyword's value.
func (s Shape) Get(keyword string) wire.Value {
	for _, part := range s.parts {
		if value := part.Get(keyword); value.Given() {
			return value
		}
	}
	return wire.Value{}
}

// Count returns a keyword such as maxLength, or else fallback.
func (s Shape) Count(keyword string, fallback int) int {
	if count, given := s.Get(keyword).Float(); given && count >= 0 {
		return int(min(count, 1<<30))
	}
	return fallback
}

// Choices returns the values of const or enum.
func (s Shape) Choices() (choices []any) {
	if constant := s.Get("const"); constant.Exists() {
		return []any{Decode(constant.Raw())}
	}
	for choice := range s.Get("enum").Items() {
		if choice.Given() {
			choices = append(choices, Decode(choice.Raw()))
		}
	}
	return choices
}

// Type returns the declared or implied type, or is empty.
func (s Shape) Type() string {
	declared := s.Get("type")
	for name := range declared.Items() {
		if !name.Is("null") {
			return name.Text()
		}
	}
	switch {
	case declared.Kind() == wire.String:
		return declared.Text()
	case s.Get("properties").Exists(), s.Get("required").Kind() == wire.Array:
		return "object"
	case s.Get("items").Exists(), s.Get("prefixItems").Exists():
		return "array"
	case s.Get("minimum").Exists(), s.Get("maximum").Exists():
		return "number"
	}
	return ""
}

// Properties returns the names of an object's members, declared or required.
func (s Shape) Properties() (names []string) {
	seen := map[string]bool{}
	add := func(name wire.Value) {
		if text := name.Text(); name.Kind() == wire.String && !seen[text] {
			seen[text], names = true, append(names, text)
		}
	}
	for _, part := range s.parts {
		for name := range part.Get("properties").Members() {
			add(name)
		}
		for name := range part.Get("required").Items() {
			add(name)
		}
	}
	return names
}

// Requires reports whether a member must be present.
func (s Shape) Requires(name string) bool {
	for _, part := range s.parts {
		for required := range part.Get("required").Items() {
			if required.Is(name) {
				return true
			}
		}
	}
	return false
}

// Property returns a member's alternatives.
func (s Shape) Property(name string) []Shape {
	var schemas []wire.Value
	// A branch's schema for a member is more specific.
	for _, part := range slices.Backward(s.parts) {
		if property := part.Get("properties").Get(name); property.Exists() {
			schemas = append(schemas, property)
		}
	}
	if len(schemas) == 0 {
		schemas = append(schemas, s.Get("additionalProperties"))
	}
	return s.alternatives(schemas...)
}

func (s Shape) tuple() []wire.Value {
	return append(slices.Collect(s.Get("prefixItems").Items()), slices.Collect(s.Get("items").Items())...)
}

// Item returns the alternatives of an array's element.
func (s Shape) Item(at int) []Shape {
	if tuple := s.tuple(); at < len(tuple) {
		return s.alternatives(tuple[at])
	}
	return s.alternatives(s.Get("items"))
}

// fits reports whether a value is plainly of this alternative.
func (s Shape) fits(value any) bool {
	declared := strings.Replace(s.Type(), "integer", "number", 1)
	if value == nil || (declared != "" && declared != TypeOf(value)) {
		return false
	}
	object, _ := value.(map[string]any)
	for _, name := range s.Properties() {
		member, present := object[name]
		choices := s.Property(name)[0].Choices()
		if (!present && s.Requires(name)) || (present && len(choices) == 1 && string(Encode(member)) != string(Encode(choices[0]))) {
			return false
		}
	}
	return true
}
