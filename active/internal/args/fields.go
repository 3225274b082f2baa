package args

import (
	"maps"
	"slices"
	"strconv"
)

// MaxFields bounds the fields of one tool.
const MaxFields = 200

// Field is one place in a tool's arguments.
type Field struct {
	Path     Path
	Shape    Shape
	Role     Role
	Required bool
	Value    any
	// Arguments is the base, extended as little as is needed to hold the field.
	Arguments any
}

// With returns the arguments with another value in this field.
func (f Field) With(value any) any { return Set(f.Arguments, f.Path, value) }

// Fields returns every field at any depth, shallow ones first: those in base,
// the optional ones and those of a union's other branches. It reports whether
// that is all of them.
func (g Generator) Fields(shapes []Shape, base any) (fields []Field, whole bool) {
	type visit struct {
		Field
		ancestors []int // where the enclosing schemas are, which shows recursion
	}
	var queue []visit
	enqueue := func(parent visit, path Path, alternatives []Shape, required bool) {
		old, exists := Get(parent.Arguments, path)
		fitting := slices.IndexFunc(alternatives, func(shape Shape) bool { return shape.fits(old) })
		if fitting < 0 && len(alternatives) == 1 && old != nil {
			fitting = 0 // it worked, whatever the schema says
		}
		for i, shape := range alternatives {
			place, seen := shape.place(), 0
			for _, ancestor := range parent.ancestors {
				if ancestor == place && place >= 0 {
					seen++
				}
			}
			if seen > 1 || len(queue) > MaxFields {
				continue
			}
			field := Field{Path: path, Shape: shape, Role: RoleOf(path.Name(), shape), Required: required, Value: old, Arguments: parent.Arguments}
			if !exists || i != fitting {
				field.Value = g.Value(path.Name(), shape)
				field.Arguments = field.With(field.Value)
			}
			if text, isText := field.Value.(string); isText && isURL.MatchString(text) {
				field.Role = URL
			} else if field.Role != URL && bareHost.MatchString(text) {
				field.Role = Host
			}
			queue = append(queue, visit{field, append(slices.Clip(parent.ancestors), place)})
		}
	}
	enqueue(visit{Field: Field{Arguments: base}}, nil, shapes, true)
	seen := map[string]bool{}
	for at := 0; at < len(queue); at++ {
		next := queue[at]
		// The branches of a union often share members.
		if key := next.Path.Pointer() + " " + TypeOf(next.Value) + strconv.Itoa(next.Shape.place()); len(next.Path) > 0 && !seen[key] {
			seen[key], fields = true, append(fields, next.Field)
		}
		if len(next.Path) >= maxDepth {
			continue
		}
		switch value := next.Value.(type) {
		case map[string]any:
			for _, name := range g.members(next.Field, value) {
				enqueue(next, next.Path.child(name), next.Shape.Property(name), next.Shape.Requires(name))
			}
		case []any:
			for position := range max(1, min(len(value), len(next.Shape.tuple()))) {
				enqueue(next, next.Path.child(strconv.Itoa(position)), next.Shape.Item(position), false)
			}
		}
	}
	return fields, len(queue) <= MaxFields
}

// members returns the declared members and the present ones. An open object
// that has neither gets one, as its values may be used like any other.
func (g Generator) members(object Field, present map[string]any) []string {
	names := object.Shape.Properties()
	for _, name := range slices.Sorted(maps.Keys(present)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 && len(object.Path) > 0 && string(object.Shape.Get("additionalProperties").Raw()) != "false" {
		names = append(names, "name")
	}
	return names
}

// place tells schemas apart by where their last part is written.
func (s Shape) place() int {
	if len(s.parts) == 0 {
		return -1
	}
	return s.parts[len(s.parts)-1].Offset()
}
