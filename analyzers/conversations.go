package analyzers

import (
	"bytes"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxConversations bounds the table, since clients rarely end their sessions.
// A session that was evicted comes back as one whose opening was not seen.
const maxConversations = 4096

type conversations struct {
	bySession *simplelru.LRU[string, *conversation]
	gaps      int
}

type conversation struct {
	rule.Conversation
	gaps    int  // how many there had been at its last exchange
	opening bool // it has shown nothing but server/discover
}

func newConversations() *conversations {
	return &conversations{bySession: newLRU[string, *conversation](maxConversations)}
}

func newLRU[K comparable, V any](size int) *simplelru.LRU[K, V] {
	cache, err := simplelru.NewLRU[K, V](size, nil)
	if err != nil {
		panic(err) // only a size below 1 fails
	}
	return cache
}

// enter returns the conversation that ex belongs to.
func (c *conversations) enter(ex *rule.Exchange) *rule.Conversation {
	if ex.Session == "" {
		return nil
	}
	current, known := c.bySession.Get(ex.Session)
	if !known {
		current = &conversation{gaps: c.gaps, opening: true}
		c.bySession.Add(ex.Session, current)
	}
	if current.gaps != c.gaps {
		current.Whole, current.opening, current.gaps = false, false, c.gaps
	}
	// On stdio a client may try the stateless era first.
	if current.opening && ex.Method != "server/discover" {
		current.Whole, current.opening = ex.Method == "initialize", false
	}
	if ex.Method == "initialize" && ex.Resp.Result.Exists() {
		current.ClientCapabilities = detachSmall(ex.Req.Params.Get("capabilities"))
		current.ServerCapabilities = detachSmall(ex.Resp.Result.Get("capabilities"))
	}
	return &current.Conversation
}

func (c *conversations) gap() { c.gaps++ }

// detachSmall leaves out a value that is too large to keep for every session.
func detachSmall(v wire.Value) wire.Value {
	if len(v.Raw()) > 4*maxCapabilityBytes {
		return wire.Value{}
	}
	return detach(v)
}

// detach copies a value out of the engine's reused parser.
func detach(v wire.Value) wire.Value {
	copied, _ := wire.Parse(bytes.Clone(v.Raw())) // an absent value stays absent
	return copied
}
