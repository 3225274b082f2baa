// Package drift reports how a server departs from what was approved or learnt.
package drift

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
)

// Rules returns the family's rules.
func Rules() []rule.Rule { return slices.Concat(surfaceRules(), behaviourRules()) }
