// Package leak reports secrets, personal data and internal detail in traffic.
package leak

import "github.com/mcpvigil/mcpvigil/analyzers/internal/rule"

// Rules returns the family's rules.
func Rules() []rule.Rule { return nil }
