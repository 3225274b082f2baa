// Package shape describes the params, results and definitions of each
// revision of MCP, and checks values against them without allocating.
//
// It leaves out what has a rule of its own: the JSON-RPC envelope, resultType,
// cache hints, the presence of required _meta, and a tool's schemas. As in the
// official schemas, unknown members are allowed everywhere.
package shape

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Shape is what a value must look like. A nil Shape allows anything.
type Shape struct {
	kind     wire.Kind
	whole    bool // a number without a fraction
	fraction bool // a number from 0 to 1
	words    []string
	fields   []field
	each     *Shape // of an array's items, or of all of an object's members

	// tag names the member whose value picks one of the variants.
	tag      string
	variants map[string]*Shape
	anyOf    []*Shape
}

type field struct {
	name     string
	shape    *Shape
	required bool
}

// Fault is the first place where a value departs from its shape.
type Fault struct {
	// At is the wrong value, or the object that lacks a member.
	At wire.Value
	// Path leads to the place, with * for what the sender chose: an index or a
	// member's name. It is the same forevery message with the same fault.
	Path    string
	Problem string // such as "is missing"
}

// Check returns nil if v fits.
func (s *Shape) Check(v wire.Value) *Fault { return s.check(v, false) }

// CheckSaved is Check for a capture, in which null stands for an absent member.
func (s *Shape) CheckSaved(v wire.Value) *Fault { return s.check(v, true) }

func (s *Shape) check(v wire.Value, nullIsAbsent bool) *Fault {
	switch {
	case s == nil:
		return nil
	case s.anyOf != nil:
		return s.checkAlternatives(v, nullIsAbsent)
	case v.Kind() != s.kind:
		return mistyped(v, s.name())
	case s.kind == wire.Object:
		return s.checkObject(v, nullIsAbsent)
	case s.kind == wire.Number:
		return s.checkNumber(v)
	case s.words != nil && !slices.ContainsFunc(s.words, v.Is) && !wire.HasPlaceholder(v.Bytes()):
		return &Fault{At: v, Problem: "must be " + list(s.words)}
	}
	if s.each != nil {
		for item := range v.Items() {
			if fault := s.each.check(item, nullIsAbsent); fault != nil {
				return fault.under("*")
			}
		}
	}
	return nil
}

func (s *Shape) checkNumber(v wire.Value) *Fault {
	if s.whole && !IsInteger(v) {
		return &Fault{At: v, Problem: "must be an integer"}
	}
	if s.fraction {
		if n, _ := v.Float(); n < 0 || n > 1 {
			return &Fault{At: v, Problem: "must be from 0 to 1"}
		}
	}
	return nil
}

func (s *Shape) checkObject(v wire.Value, nullIsAbsent bool) *Fault {
	for i := range s.fields {
		f := &s.fields[i]
		member := v.Get(f.name)
		if !member.Exists() || (nullIsAbsent && !member.Given()) {
			if f.required {
				return &Fault{At: v, Path: f.name, Problem: "is missing"}
			}
		} else if fault := f.shape.check(member, nullIsAbsent); fault != nil {
			return fault.under(f.name)
		}
	}
	if s.each != nil {
		for _, member := range v.Members() {
			if fault := s.each.check(member, nullIsAbsent); fault != nil {
				return fault.under("*")
			}
		}
	}
	if s.tag != "" {
		return s.variants[string(v.Get(s.tag).Bytes())].check(v, nullIsAbsent)
	}
	return nil
}

// checkAlternatives blames the alternative that came closest.
func (s *Shape) checkAlternatives(v wire.Value, nullIsAbsent bool) *Fault {
	var closest *Fault
	for _, alternative := range s.anyOf {
		if alternative.kind != v.Kind() {
			continue
		}
		fault := alternative.check(v, nullIsAbsent)
		if fault == nil {
			return nil
		}
		if closest == nil || (closest.At == v && fault.At != v) {
			closest = fault
		}
	}
	if closest == nil {
		return mistyped(v, s.name())
	}
	return closest
}

func (s *Shape) name() string {
	var names []string
	for _, alternative := range s.anyOf {
		if name := alternative.name(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch {
	case names != nil:
		return strings.Join(names, " or ")
	case s.whole:
		return "an integer"
	}
	return Article(s.kind)
}

func mistyped(v wire.Value, want string) *Fault {
	// Redaction turns a number that is a secret into a string.
	if wire.HasPlaceholder(v.Bytes()) {
		return nil
	}
	return &Fault{At: v, Problem: "must be " + want + ", not " + Article(v.Kind())}
}

func (f *Fault) under(step string) *Fault {
	if f.Path != "" {
		step += "." + f.Path
	}
	f.Path = step
	return f
}

// Describe words the fault as a sentence about root, the checked value's name.
func (f *Fault) Describe(root string) string {
	path := strings.Trim(root+"."+f.Path, ".")
	return strings.ReplaceAll(path, ".*", "[]") + " " + f.Problem
}

// Article names a JSON type as it reads in a sentence.
func Article(kind wire.Kind) string {
	switch kind {
	case wire.Null, wire.Absent:
		return kind.String()
	case wire.Object, wire.Array:
		return "an " + kind.String()
	}
	return "a " + kind.String()
}

// IsInteger reports whether v is a whole number of any size. 1.0 is one, as in JSON Schema.
func IsInteger(v wire.Value) bool {
	if v.Kind() != wire.Number {
		return false
	}
	if !slices.ContainsFunc(v.Raw(), func(b byte) bool { return b == '.' || b == 'e' || b == 'E' }) {
		return true
	}
	n, _ := v.Float()
	return n == math.Trunc(n)
}

func list(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "one of " + strings.Join(quoted, ", ")
}
