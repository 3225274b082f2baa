// Package schema compiles a tool's JSON Schema and validates values against
// it. Schemas and values are hostile: nothing is ever fetched, all work is
// bounded, and what cannot be decided is reported as not analysed.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Status is how a schema or a value came out.
type Status int

// The statuses. NotAnalysed is nobody's fault, and no pass either.
const (
	Valid Status = iota
	Invalid
	NotAnalysed
)

// Result is a Status and, unless that is Valid, its cause.
type Result struct {
	Status Status
	// Reason is a phrase such as "expected string, got number". It never
	// quotes a validated value, but may quote member names.
	Reason string
	// Keyword is the schema keyword that an invalid value broke.
	Keyword string
	// At is the invalid place, within what was compiled or validated.
	At wire.Value
}

func notAnalysed(reason string) Result { return Result{Status: NotAnalysed, Reason: reason} }

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	// Result says whether the schema itself is sound.
	Result Result
	// Outdated is Invalid for a sound schema that names no dialect and is
	// valid only in one older than 2020-12, in which it is then read.
	Outdated Result

	root           *node
	opaquePatterns bool

	mu      sync.Mutex // guards the library's budget
	library *jsonschema.Schema
	budget  int
}

const location = "schema://tool/schema"

// Compile compiles a schema. It never returns nil: see Schema.Result. Only the
// At of a Result refers to source afterwards.
func Compile(source wire.Value) *Schema {
	s := new(Schema)
	if kind := source.Kind(); kind != wire.Object && kind != wire.Bool {
		s.Result = Result{Status: Invalid, Reason: "expected an object, got " + kind.String(), Keyword: "type", At: source}
		return s
	}
	if reason := oversized(source); reason != "" {
		s.Result = notAnalysed(reason)
		return s
	}
	patterns := newPatterns()
	s.library, s.Result = compileAs(jsonschema.Draft2020, source, patterns)
	if s.Result.Status == Invalid && !source.Get("$schema").Exists() {
		for _, draft := range []*jsonschema.Draft{jsonschema.Draft7, jsonschema.Draft4} {
			if library, result := compileAs(draft, source, patterns); result.Status == Valid {
				s.library, s.Result, s.Outdated = library, result, s.Result
				break
			}
		}
	}
	if s.Result.Status == Invalid && wire.HasPlaceholder(s.Result.At.Bytes()) {
		s.Result = notAnalysed(reasonRedacted)
	}
	if s.Result.Status == Valid {
		s.opaquePatterns = patterns.anyOpaque
		s.root, s.Result = buildNodes(s)
	}
	return s
}

// offline refuses every reference. The library's own loader reads files.
type offline struct{}

func (offline) Load(string) (any, error) { return nil, errors.ErrUnsupported }

func compileAs(draft *jsonschema.Draft, source wire.Value, patterns *patterns) (library *jsonschema.Schema, result Result) {
	defer func() {
		if recover() != nil {
			library, result = nil, notAnalysed("the schema could not be compiled")
		}
	}()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(offline{})
	compiler.UseRegexpEngine(patterns.compile)
	compiler.DefaultDraft(draft)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source.Raw()))
	if err == nil {
		err = compiler.AddResource(location, document)
	}
	if err == nil {
		library, err = compiler.Compile(location)
	}
	if err != nil {
		return nil, explainCompile(err, source)
	}
	return library, Result{}
}

const (
	reasonRedacted = "part of it was redacted"
	reasonPattern  = "it depends on a pattern that cannot be evaluated safely"
	reasonCostly   = "validating it would take too long"
)

// Validate judges a value. Formats are annotations, and are not asserted. A
// valid value that meets only common keywords costs no allocation.
func (s *Schema) Validate(value wire.Value) Result {
	if s.Result.Status != Valid {
		return notAnalysed("the schema is unusable: " + s.Result.Reason)
	}
	if !value.Exists() {
		return Result{Status: Invalid, Reason: "the value is missing", Keyword: "required"}
	}
	w := validator{budget: walkBudget + walkBudgetPerByte*len(value.Raw()), redacted: wire.HasPlaceholder(value.Raw())}
	answer := w.check(s.root, value)
	switch {
	case w.budget < 0:
		return notAnalysed(reasonCostly)
	case answer == yes:
		return Result{}
	case answer == no:
		result := s.validateWithLibrary(value)
		if result.Status == NotAnalysed {
			// The failure is certain, and only its explanation was too costly.
			return Result{Status: Invalid, Reason: "the value does not fit the schema", At: value}
		}
		return result
	case w.redacted:
		return notAnalysed(reasonRedacted)
	case w.guessed || s.opaquePatterns:
		return notAnalysed(reasonPattern)
	}
	return s.validateWithLibrary(value)
}

// validateWithLibrary asks the library, which knows every keyword and explains failures.
func (s *Schema) validateWithLibrary(value wire.Value) (result Result) {
	if len(value.Raw()) > maxLibraryBytes || !withinLimits(value, 0) {
		return notAnalysed("the value is too large or too deeply nested, or holds a huge number")
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(value.Raw()))
	if err != nil {
		return notAnalysed(fmt.Sprint("the value could not be decoded: ", err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if recover() != nil {
			result = notAnalysed(reasonCostly)
		}
	}()
	s.budget = libraryBudget
	if failure, failed := errors.AsType[*jsonschema.ValidationError](s.library.Validate(instance)); failed {
		return explain(failure, value)
	}
	return Result{}
}

// spend charges the library's work. The library cannot be interrupted, so it
// is unwound by a panic that validateWithLibrary recovers.
func (s *Schema) spend(steps int) {
	if s.budget -= steps; s.budget < 0 {
		panic(reasonCostly)
	}
}
