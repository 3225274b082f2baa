package analyzers

import (
	"slices"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
)

// AddRule gives the engines that a test builds one more rule.
func AddRule(t *testing.T, added rule.Rule) {
	usual := builtIn
	builtIn = func() []rule.Rule { return append(slices.Clone(usual()), added) }
	t.Cleanup(func() { builtIn = usual })
}
