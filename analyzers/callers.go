package analyzers

import (
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
)

const (
	maxUserName  = 256
	maxUserNames = 1024
)

// describeCaller notes who called beside the messages, which may not be recorded.
func (e *Engine) describeCaller(ex *rule.Exchange) {
	caller.Describe(ex.Exchange, &ex.Req.Envelope, e.scrub)
	if current, known := e.conversations.bySession.Peek(ex.Session); known {
		if ex.Method == "initialize" {
			current.client, current.clientVersion = ex.Client, ex.ClientVersion
		} else if ex.Client == "" {
			ex.Client, ex.ClientVersion = current.client, current.clientVersion
		}
	}
	ex.Subject = e.keyed(ex.Subject)
	if ex.User == "" {
		return
	}
	// The target asked for names, so an email address stays. A secret does not.
	name, known := e.userNames.Get(ex.User)
	if !known {
		if name = text.Clip(e.redactor.Secrets(ex.User), maxUserName); len(ex.User) <= maxUserName {
			e.userNames.Add(ex.User, name)
		}
	}
	ex.User = name
}
