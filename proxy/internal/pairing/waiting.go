package pairing

import "github.com/mcpvigil/mcpvigil/record"

// Waiting reports whether the server still owes the client a response, other
// than to a call that stays open by design.
func (c *Conversation) Waiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for open := c.pending.oldest; open != nil; open = open.newer {
		if open.waiting() && open.ex.From == record.Client && !open.ex.Standing {
			return true
		}
	}
	return false
}
