package analyzers

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
)

type conversations struct {
	bySession *simplelru.LRU[string, *conversation]
	gaps      int
}

type conversation struct {
	rule.Conversation
	gaps    int  // how many there had been at its last exchange
	opening bool // it has shown nothing but server/discover

	client, clientVersion string // from its initialize, redacted
}

func newConversations() *conversations {
	return &conversations{bySession: newLRU[string, *conversation](listing.MaxSessions)}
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
		current.ClientCapabilities = listing.SessionCapabilities(ex.Req.Params)
		current.ServerCapabilities = listing.SessionCapabilities(ex.Resp.Result)
	}
	return &current.Conversation
}

func (c *conversations) gap() { c.gaps++ }
