package bridge

import (
	"bytes"
	"errors"
	"iter"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	// recoveryDelay is how long a reply amid noise is taken for a log's quotation
	// of one, which the real reply would follow.
	recoveryDelay = 500 * time.Millisecond
	// maxBraces bounds the places in one line at which a reply is looked for.
	maxBraces = 256
)

var errMixedOutput = errors.New("the server wrote its reply on one line with other output, and it cannot be told from another client's; the server must log to stderr")

// repliesIn yields the responses in a line that is not JSON. What lies within
// another object, even a broken one, is that object's data and is passed over.
func repliesIn(line []byte) iter.Seq[*wire.Envelope] {
	return func(yield func(*wire.Envelope) bool) {
		rest := line
		for range maxBraces {
			start := bytes.IndexByte(rest, '{')
			if start < 0 {
				return
			}
			rest = rest[start:]
			size := objectSize(rest)
			if root, err := wire.Parse(rest[:size]); err == nil {
				if message := wire.Open(root); message.Version.Exists() && message.IsResponse() && !yield(&message) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

// objectSize says where the object that text begins with ends, or breaks off.
func objectSize(text []byte) int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return max(1, int(decoder.InputOffset()))
		}
	}
}

// recoverReply extracts a reply from a line that also holds log output, so its
// call does not hang.
func (s *server) recoverReply(line []byte) {
	for message := range repliesIn(line) {
		s.bridge.mu.Lock()
		c := s.calls[wire.IDKey(message.ID)]
		if c != nil {
			s.endUnlessAnswered(c)
			// A log may quote what any client sent, so no other client may be active.
			c.recovered = message
			c.recoveredIsOwn = !s.shared || (s.soleCall() == c && time.Since(s.era.lastAbandoned) > abandonedLogWindow)
		}
		s.bridge.mu.Unlock()
		if c == nil && s.shared && message.ID.Is(probeID) {
			s.answer(message) // it comes before any client's request
		}
	}
}

// endUnlessAnswered must be called with the bridge's mu held.
func (s *server) endUnlessAnswered(c *call) {
	if !c.ending {
		c.ending = true
		time.AfterFunc(recoveryDelay, func() { s.deliverRecovered(c) })
	}
}

// deliverRecovered ends a call that has had no better reply in the meantime.
func (s *server) deliverRecovered(c *call) {
	s.bridge.mu.Lock()
	waiting, message, own := s.calls[c.childKey] == c, c.recovered, c.recoveredIsOwn
	if waiting {
		s.answered = true
		s.removeCall(c)
		s.abandoned.Add(c.childKey, struct{}{}) // a late reply must not answer the id's next use
	}
	s.bridge.mu.Unlock()
	if !waiting {
		return
	}
	s.bridge.options.Up(true)
	switch {
	case message == nil:
		c.stream.pushError(c.id, errBrokenReply)
	case own:
		s.deliverResponse(c, message)
	default:
		c.stream.pushError(c.id, errMixedOutput)
	}
}
