// Package pairing turns the messages that cross a relay into Exchanges. It
// reads only envelopes, never changes or holds back a message, and is safe for
// concurrent use.
//
// Show it each frame before forwarding that frame. Then exchanges are emitted
// in causal order: no peer can react to a message that was not yet seen.
package pairing

import (
	"encoding/hex"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/internal/base/memory"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxSessions = 8192
	maxKeptName = 1 << 10
	// maxPending bounds the unanswered requests of one conversation.
	maxPending = 32_768

	sessionIdle = 24 * time.Hour
	// resumeWindow is how long a call waits for its stream to be resumed.
	resumeWindow = 5 * time.Minute
	// answerWindow is how long a request that no open reply carries waits. A
	// person may have to answer it.
	answerWindow = time.Hour
)

// Table holds the conversations of one target.
type Table struct {
	target     string
	observe    func(*record.Exchange)
	operations operations
	// Frames has the bytes of the target's messages while they pass. Unanswered
	// requests are counted apart, so that stalled replies leave them room.
	Frames memory.Account
	held   memory.Account

	// sessionless is all HTTP traffic outside a session. Its clients cannot be
	// told apart, so their ids count only within one HTTP request.
	sessionless *Conversation

	mu       sync.Mutex
	sessions *simplelru.LRU[string, *Conversation]
}

// NewTable returns a table that hands each ended exchange to observe, which
// must not block or call back.
func NewTable(target string, observe func(*record.Exchange)) *Table {
	t := &Table{target: target, observe: observe}
	t.operations.known, _ = simplelru.NewLRU[operationKey, string](maxOperations, nil) // only a size below 1 fails
	t.sessionless = t.Open(record.TransportHTTP, "")
	t.sessions, _ = simplelru.NewLRU(maxSessions, func(_ string, c *Conversation) {
		c.Close(record.OutcomeCancelled, "the session ended before the response")
	})
	return t
}

// Open starts a conversation that the caller must Close: that of a process
// or of an HTTP+SSE stream. The session name must not be empty.
func (t *Table) Open(transport record.Transport, session string) *Conversation {
	return &Conversation{table: t, transport: transport, session: session}
}

// DetachedSSE returns a conversation for one POST of an HTTP+SSE client whose
// stream we do not carry. An accepted call is recorded without its response.
func (t *Table) DetachedSSE() *Conversation {
	c := t.Open(record.TransportSSE, "")
	c.droppedCall = true
	return c
}

// Session returns the Streamable HTTP conversation with this Mcp-Session-Id,
// which may be empty.
func (t *Table) Session(id string) *Conversation {
	if id == "" {
		return t.sessionless
	}
	id = bounded(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	c, known := t.sessions.Get(id)
	if !known {
		c = t.Open(record.TransportHTTP, id)
		t.sessions.Add(id, c)
	}
	c.used = time.Now()
	return c
}

// Forget drops a session that has ended.
func (t *Table) Forget(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions.Remove(bounded(id))
}

// bounded stands a digest in for a name that is too long to keep by the thousand.
func bounded(name string) string {
	if len(name) <= maxKeptName {
		return name
	}
	sum := keyOf(name)
	return hex.EncodeToString(sum[:])
}

// Sweep ends what has waited too long in Streamable HTTP conversations.
func (t *Table) Sweep(now time.Time) {
	t.mu.Lock()
	for {
		_, oldest, found := t.sessions.GetOldest()
		if !found || now.Sub(oldest.used) < sessionIdle {
			break
		}
		t.sessions.RemoveOldest()
	}
	conversations := append(t.sessions.Values(), t.sessionless)
	t.mu.Unlock()
	for _, c := range conversations {
		c.sweep(now)
	}
}

// Close ends every Streamable HTTP conversation.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions.Purge()
	t.sessionless.Close(record.OutcomeCancelled, "mcpvigil stopped before the response")
}
