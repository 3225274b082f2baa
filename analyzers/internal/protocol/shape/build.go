package shape

import (
	"maps"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	anything *Shape

	text      = &Shape{kind: wire.String}
	boolean   = &Shape{kind: wire.Bool}
	number    = &Shape{kind: wire.Number}
	integer   = &Shape{kind: wire.Number, whole: true}
	fraction  = &Shape{kind: wire.Number, fraction: true}
	null      = &Shape{kind: wire.Null}
	anyObject = object()
	texts     = arrayOf(text)
	id        = either(text, integer)
	role      = word("assistant", "user")
	logLevel  = word(LogLevels...)
)

// LogLevels lists the levels of log messages, mildest first.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func required(name string, s *Shape) field { return field{name, s, true} }
func optional(name string, s *Shape) field { return field{name, s, false} }

func word(words ...string) *Shape { return &Shape{kind: wire.String, words: words} }
func arrayOf(item *Shape) *Shape  { return &Shape{kind: wire.Array, each: item} }
func mapOf(member *Shape) *Shape  { return &Shape{kind: wire.Object, each: member} }

func either(shapes ...*Shape) *Shape { return &Shape{anyOf: shapes} }

// object skips the zero field, which stands for one that the revision lacks.
func object(fields ...field) *Shape {
	return &Shape{kind: wire.Object, fields: slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.name == "" })}
}

func (s *Shape) with(fields ...field) *Shape { return object(slices.Concat(s.fields, fields)...) }

func tagged(tag string, variants map[string]*Shape) *Shape {
	s := object(required(tag, word(slices.Sorted(maps.Keys(variants))...)))
	s.tag, s.variants = tag, variants
	return s
}

// The revisions, by what each brought.
const (
	withAudio       = record.Revision20250326
	withElicitation = record.Revision20250618
	withTasks       = record.Revision20251125
	stateless       = record.Revision20260728
)

// builder makes the shapes of one revision.
type builder struct {
	revision record.Revision
	// lenient allows whatever any revision does, for traffic that names none.
	lenient bool
}

func (b builder) has(revision record.Revision) bool { return b.revision >= revision }

// loose reports whether what the stateless revision relaxed is allowed.
func (b builder) loose() bool { return b.lenient || b.has(stateless) }

func (b builder) since(revision record.Revision, f field) field { return when(b.has(revision), f) }

func (b builder) legacy(f field) field { return when(!b.has(stateless), f) }

func when(present bool, f field) field {
	if present {
		return f
	}
	return field{}
}
