package bridge

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

var errBrokenReply = errors.New("the server's reply is not one line of valid JSON, as happens with NaN, Infinity or a raw line break; the call may have run")

// maxToken bounds the member names and ids that a replyScanner keeps.
const maxToken = 256

// trailingID finds the id of a reply whose quotes do not pair up, where the TypeScript SDK puts it.
var trailingID = regexp.MustCompile(`"jsonrpc" ?: ?"2\.0", ?"id" ?: ?(-?\d+|"[^"\\]*") ?\}\s*$`)

// replyScanner finds the ids of responses in text that is not valid JSON. It
// follows only strings and brackets, and reads only an outermost object's members.
type replyScanner struct {
	depth             int
	inString, escaped bool
	token             []byte // the outermost object's text since its last colon or comma
	name              string

	id                               []byte
	versioned, hasOutcome, hasMethod bool
}

// scan goes on from the text before, and returns the ids of the responses that it touched.
func (s *replyScanner) scan(text []byte) (ids [][]byte) {
	for _, b := range text {
		switch {
		case s.depth == 0 && b != '{':
		case s.inString:
			s.inString, s.escaped = s.escaped || b != '"', !s.escaped && b == '\\'
			s.keep(b)
		case b == '{' || b == '[':
			s.depth++
		case s.depth > 1 && (b == '}' || b == ']'):
			s.depth--
		case s.depth == 1 && b == ':':
			s.beginValue()
		case s.depth == 1 && b == ',':
			s.endValue()
		case b == '}':
			s.endValue()
			ids, *s = s.appendID(ids), replyScanner{}
		default:
			s.inString = b == '"'
			s.keep(b)
		}
	}
	return s.appendID(ids)
}

func (s *replyScanner) keep(b byte) {
	if s.depth == 1 && len(s.token) < maxToken {
		s.token = append(s.token, b)
	}
}

func (s *replyScanner) beginValue() {
	s.name, s.token = string(bytes.TrimSpace(s.token)), s.token[:0]
	switch s.name {
	case `"jsonrpc"`:
		s.versioned = true
	case `"result"`, `"error"`:
		s.hasOutcome = true
	case `"method"`:
		s.hasMethod = true
	}
}

func (s *replyScanner) endValue() {
	if s.name == `"id"` && s.id == nil {
		s.id = bytes.Clone(s.token)
	}
	s.name, s.token = "", s.token[:0]
}

func (s *replyScanner) appendID(ids [][]byte) [][]byte {
	if s.id != nil && s.versioned && s.hasOutcome && !s.hasMethod {
		return append(ids, s.id)
	}
	return ids
}

// brokenReplyIDs returns the ids of the responses that a line of noise holds or
// continues. It is called only by the child's reader.
func (s *server) brokenReplyIDs(line []byte) [][]byte {
	var fresh replyScanner
	ids := fresh.scan(line)
	if s.unfinished.depth == 0 || line[0] == '{' {
		s.unfinished = fresh
	} else {
		ids = append(ids, s.unfinished.scan(line)...)
	}
	if match := trailingID.FindSubmatch(line[max(0, len(line)-maxToken):]); match != nil && ids == nil && bytes.HasPrefix(line, []byte(`{"result"`)) {
		ids = append(ids, match[1])
	}
	return ids
}

// failBrokenReplies ends the calls whose replies cannot be parsed, so that they do not hang.
func (s *server) failBrokenReplies(line []byte) {
	for _, raw := range s.brokenReplyIDs(line) {
		id, err := wire.Parse(raw)
		if err != nil {
			continue
		}
		s.bridge.mu.Lock()
		if c := s.calls[wire.IDKey(id)]; c != nil {
			s.endUnlessAnswered(c)
		}
		s.bridge.mu.Unlock()
	}
}
