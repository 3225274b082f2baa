package schema

import (
	"bytes"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// The limits lie far above what real tools use.
const (
	maxSchemaBytes  = 1 << 20
	maxSubschemas   = 6000 // the library's compile time is quadratic in them
	maxDepth        = 128
	maxPointerBytes = 2048 // the library keeps a whole pointer for each subschema
	maxIDBytes      = 16 << 10
	maxDigits       = 400    // also of an exponent's value: numbers are compared exactly
	maxExpansion    = 50_000 // subschemas that may apply to one value

	walkBudget        = 200_000
	walkBudgetPerByte = 16
	maxWalkDepth      = 2000
	libraryBudget     = 100_000
	maxLibraryBytes   = 1 << 20
)

// oversized says why a schema is too costly to compile, if it is.
func oversized(source wire.Value) string {
	if len(source.Raw()) > maxSchemaBytes {
		return "the schema is larger than 1 MiB"
	}
	if !withinLimits(source, 0) {
		return "the schema is nested too deeply, or holds a huge number"
	}
	var size schemaSize
	size.add(source, 0)
	switch {
	case size.subschemas > maxSubschemas:
		return "the schema has too many subschemas"
	case size.pointerBytes > maxPointerBytes || size.idBytes > maxIDBytes:
		return "the schema's names are too long"
	}
	return ""
}

type schemaSize struct{ subschemas, pointerBytes, idBytes int }

func (s *schemaSize) add(v wire.Value, pointerBytes int) {
	if kind := v.Kind(); kind == wire.Object || kind == wire.Bool {
		s.subschemas++
		s.pointerBytes = max(s.pointerBytes, pointerBytes)
	}
	for name, member := range v.Members() {
		if name.Is("$id") || name.Is("id") {
			s.idBytes += len(member.Bytes())
		}
		s.add(member, pointerBytes+len(name.Raw()))
	}
	for item := range v.Items() {
		s.add(item, pointerBytes+2)
	}
}

// withinLimits reports whether v is shallow enough, and its numbers small enough, for the library.
func withinLimits(v wire.Value, depth int) bool {
	if depth > maxDepth || (v.Kind() == wire.Number && isHuge(v.Raw())) {
		return false
	}
	for _, member := range v.Members() {
		if !withinLimits(member, depth+1) {
			return false
		}
	}
	for item := range v.Items() {
		if !withinLimits(item, depth+1) {
			return false
		}
	}
	return true
}

func isHuge(number []byte) bool {
	if len(number) > maxDigits {
		return true
	}
	at := bytes.IndexAny(number, "eE")
	if at < 0 {
		return false
	}
	exponent, err := strconv.Atoi(string(number[at+1:]))
	return err != nil || exponent > maxDigits || exponent < -maxDigits
}
