package rule

import (
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Exchange is a recorded exchange, parsed and not yet redacted. It and its
// values are valid only during the hook: copy what must be kept.
type Exchange struct {
	*record.Exchange
	Req, Resp Message
	// Tool is the definition that a tools/call names, as this caller was last
	// shown it or else as the baseline has it. It is nil if neither is known.
	Tool *Definition
	// Task is the tools/call that began the task which this exchange asks about, if that was seen.
	Task Task
	// Conversation is nil when the exchange belongs to no session or process.
	Conversation *Conversation
	// Sensitive holds the values of both messages' Hits, for redaction.
	Sensitive *redact.Known
	// Wording keeps the passages of the server's message for the next rule that needs them.
	Wording *poison.Message
}

// Task names the tool that a task runs. Tool is nil if its definition is not known.
type Task struct {
	Name string
	Tool *Definition
}

// Message is one parsed side of an exchange. If it is missing, omitted or not
// JSON, all its values are absent.
type Message struct {
	wire.Envelope
	Raw    []byte
	Broken error // why Raw is not JSON
	Hits   []redact.Hit
}

// Conversation is what earlier exchanges of one session showed.
type Conversation struct {
	// Whole is set while every exchange since the opening has been seen. Rules
	// about something that did not happen must abstain without it.
	Whole bool
	// The capabilities that initialize exchanged; absent if it was not seen.
	ClientCapabilities, ServerCapabilities wire.Value
	Memory                                 Memory
}

// ClientCapabilities returns what the caller declared, in either era.
func (e *Exchange) ClientCapabilities() wire.Value {
	if declared := e.Req.Meta(wire.MetaClientCapabilities); declared.Exists() || e.Conversation == nil {
		return declared
	}
	return e.Conversation.ClientCapabilities
}
