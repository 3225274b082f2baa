// Package poison finds text that tries to steer the model.
package poison

import "github.com/mcpvigil/mcpvigil/analyzers/internal/rule"

// Rules returns the family's rules.
func Rules() []rule.Rule { return []rule.Rule{toolPoisoning, resultInjection} }
