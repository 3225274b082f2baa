// Package quality judges how well an agent can use what a server offers.
package quality

import "github.com/mcpvigil/mcpvigil/analyzers/internal/rule"

// Rules returns the family's rules.
func Rules() []rule.Rule { return nil }
