// Package poison finds text that tries to steer the model, names that pose as
// another server's, and what a listing offers that deserves a second look.
package poison

import "github.com/mcpvigil/mcpvigil/analyzers/internal/rule"

// Rules returns the family's rules.
func Rules() []rule.Rule {
	return []rule.Rule{
		toolPoisoning, resultInjection, toolShadowing, lookalikeName, riskyCombination,
		acceptableUse, regulatedDomain, highImpactTool, undeclaredSafeguard,
	}
}
