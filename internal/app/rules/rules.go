// Package rules joins the rules of every part that has some.
package rules

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/app/fleet"
	"github.com/mcpvigil/mcpvigil/internal/app/replay"
	"github.com/mcpvigil/mcpvigil/internal/app/source"
	"github.com/mcpvigil/mcpvigil/record"
)

var all = sync.OnceValue(func() []record.Rule {
	rules := slices.Concat(
		analyzers.Rules(),
		active.Rules(),
		replay.Rules(),
		source.Rules(),
		fleet.Rules(),
	)
	slices.SortStableFunc(rules, func(a, b record.Rule) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(rules, func(a, b record.Rule) bool { return a.ID == b.ID })
})

// All describes the built-in rules, in order of id.
func All() []record.Rule { return slices.Clone(all()) }

// Find describes one built-in rule.
func Find(id string) (record.Rule, bool) {
	rules := all()
	at, found := slices.BinarySearchFunc(rules, id, func(r record.Rule, id string) int { return strings.Compare(r.ID, id) })
	if !found {
		return record.Rule{}, false
	}
	return rules[at], true
}
