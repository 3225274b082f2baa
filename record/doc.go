// Package record defines the types that every part of mcpvigil shares: the
// exchanges that were seen, the rules that judge them and what they found.
package record
