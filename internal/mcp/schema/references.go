package schema

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Resolve returns the target of a reference such as "#/$defs/order". It returns
// no value for an anchor, another document or a pointer that leads nowhere.
func Resolve(root wire.Value, reference string) wire.Value {
	fragment, local := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(fragment)
	if !local || err != nil || (pointer != "" && pointer[0] != '/') {
		return wire.Value{}
	}
	if target, found := root.Descend(wire.SplitPointer(pointer)); found {
		return target
	}
	return wire.Value{}
}

// The bounds of Alternatives, which also end a loop of references.
const (
	maxParts    = 32
	maxBranches = 8
)

// Alternatives follows the local references and allOf of schemas within root,
// and splits them at anyOf and oneOf. Each alternative lists the schemas that a
// value must all fit. There is at least one; past 8, or 32 parts, the rest is
// left out, so the result serves to build values and not to validate them.
func Alternatives(root wire.Value, schemas ...wire.Value) [][]wire.Value {
	e := expander{root: root, budget: 4 * maxParts * maxBranches}
	alternatives := [][]wire.Value{nil}
	for _, schema := range schemas {
		alternatives = e.extend(alternatives, schema)
	}
	return alternatives
}

type expander struct {
	root   wire.Value
	budget int
}

func (e *expander) extend(alternatives [][]wire.Value, schema wire.Value) [][]wire.Value {
	if e.budget--; e.budget < 0 || schema.Kind() != wire.Object || len(alternatives[0]) >= maxParts {
		return alternatives
	}
	alternatives = slices.Clone(alternatives)
	for i, parts := range alternatives {
		alternatives[i] = append(slices.Clip(parts), schema)
	}
	if reference := schema.Get("$ref"); reference.Exists() {
		alternatives = e.extend(alternatives, Resolve(e.root, reference.Text()))
	}
	for part := range schema.Get("allOf").Items() {
		alternatives = e.extend(alternatives, part)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var branches [][]wire.Value
		for branch := range schema.Get(keyword).Items() {
			if len(branches) < maxBranches {
				branches = append(branches, e.extend(alternatives, branch)...)
			}
		}
		if len(branches) > 0 {
			alternatives = branches[:min(len(branches), maxBranches)]
		}
	}
	return alternatives
}
