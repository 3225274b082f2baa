// Package protocol judges traffic against the MCP specification.
package protocol

import "github.com/mcpvigil/mcpvigil/analyzers/internal/rule"

// Rules returns the family's rules.
func Rules() []rule.Rule { return nil }
