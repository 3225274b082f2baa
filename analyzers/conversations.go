package analyzers

import (
	"bytes"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/wire"
)

// maxConversations bounds the table, since clients rarely end their sessions.
// A session that was evicted comes back as one whose opening was not seen.
const maxConversations = 4096

type conversations struct {
	bySession *simplelru.LRU[string, *rule.Conversation]
}

func newConversations() *conversations {
	return &conversations{bySession: newLRU[string, *rule.Conversation](maxConversations)}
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
	conversation, known := c.bySession.Get(ex.Session)
	if !known {
		conversation = &rule.Conversation{Whole: ex.Method == "initialize"}
		c.bySession.Add(ex.Session, conversation)
	}
	if ex.Method == "initialize" && ex.Resp.Result.Exists() {
		conversation.ClientCapabilities = detach(ex.Req.Params.Get("capabilities"))
		conversation.ServerCapabilities = detach(ex.Resp.Result.Get("capabilities"))
	}
	return conversation
}

func (c *conversations) gap() {
	for _, conversation := range c.bySession.Values() {
		conversation.Whole = false
	}
}

// detach copies a value out of the engine's reused parser.
func detach(v wire.Value) wire.Value {
	copied, _ := wire.Parse(bytes.Clone(v.Raw())) // an absent value stays absent
	return copied
}
