package pairing

import (
	"bytes"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// maxPooledFrame keeps the index of a rare huge message out of the pool.
	maxPooledFrame = 256 << 10
	// maxBatch is how many members a batch may have and still be taken apart.
	maxBatch = 4096
)

// visitor is the memory of one visit.
type visitor struct {
	parser  wire.Parser
	current message
}

var visitors = sync.Pool{New: func() any { return new(visitor) }}

// message is one member of a frame. It is valid only during the visit.
type message struct {
	wire.Envelope
	stored  *record.Message
	blocked string
}

// visit parses a frame and calls use for each message in it. Noise is a
// message with an empty envelope.
func (f *Frame) visit(use func(*message)) {
	text := f.Text()
	if f.Omitted == "" && len(bytes.TrimSpace(text)) == 0 {
		return
	}
	v, _ := visitors.Get().(*visitor)
	if len(text) <= maxPooledFrame {
		defer visitors.Put(v)
	}
	root, _ := v.parser.Parse(text) // rules say what is wrong with it
	if root.Kind() != wire.Array || root.Len() == 0 || root.Len() > maxBatch {
		stored := f.Message
		v.current = message{Envelope: wire.Open(root), stored: &stored, blocked: f.Blocked}
		use(&v.current)
		return
	}
	members := root.Len()
	for member := range root.Items() {
		stored := f.Message
		stored.Batched, stored.Size = true, f.Size/members
		if f.Omitted == "" {
			stored.Raw, stored.Size = bytes.Clone(member.Raw()), len(member.Raw())
		}
		use(&message{Envelope: wire.Open(member), stored: &stored, blocked: f.Blocked})
	}
}

// answers reports whether the message has what a response must have.
func (m *message) answers() bool {
	return !m.Method.Exists() && (m.Result.Exists() || m.Error.Exists())
}

// unread reports whether the message passed without our seeing its envelope.
func (m *message) unread() bool { return m.stored.Omitted != "" && !m.Root.Exists() }

// outcome classes a response. One that we could not read is not blamed.
func (m *message) outcome() record.Outcome {
	switch {
	case m.blocked != "":
		return record.OutcomeBlocked
	case m.unread():
		return record.OutcomeOK
	}
	return m.Outcome()
}

// isRPCError tells a JSON-RPC error from the JSON of an OAuth or gateway error.
func (m *message) isRPCError() bool {
	return m.Error.Get("code").Exists() && (m.Version.Exists() || m.ID.Exists())
}

func revisionOf(text string) record.Revision {
	const longest = 32
	if len(text) > longest {
		return ""
	}
	return record.Revision(text)
}
