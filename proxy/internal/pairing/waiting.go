package pairing

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// SilentCall is a tool call that has no response yet.
type SilentCall struct {
	Tool string
	// Since is the request, or the latest message that belonged to it, such as progress.
	Since time.Time
}

// SilentCalls returns the unanswered tool calls of the Streamable HTTP conversations.
func (t *Table) SilentCalls() (calls []SilentCall) {
	t.mu.Lock()
	conversations := append(t.sessions.Values(), t.sessionless)
	t.mu.Unlock()
	for _, c := range conversations {
		calls = append(calls, c.SilentCalls()...)
	}
	return calls
}

// SilentCalls returns the unanswered tool calls, but for those that may be
// waiting for the client to answer a request of the server's.
func (c *Conversation) SilentCalls() (calls []SilentCall) {
	c.mu.Lock()
	defer c.mu.Unlock()
	asking, now := false, time.Now()
	for listed := range c.pending.all {
		asking = asking || (listed.id.from == record.Server && listed.working())
	}
	for listed := range c.pending.all {
		if listed.id.from != record.Client || !listed.working() || listed.ex.Method != "tools/call" {
			continue
		}
		// In a session the question need not name the call that it belongs to.
		if asking && (c.session != "" || listed.facts.Position > 0) {
			listed.lastSign = now
		} else if listed.lastSign.IsZero() {
			listed.lastSign = listed.ex.Time
		}
		calls = append(calls, SilentCall{listed.ex.Name, listed.lastSign})
	}
	return calls
}
