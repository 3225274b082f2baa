package bridge

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	// maxCalls caps the calls that wait for one child.
	maxCalls = 10_000
	// cancelTimeout is how long a cancellation waits for a child to read it.
	cancelTimeout = 30 * time.Second
)

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodListen     = "subscriptions/listen"
	methodCancelled  = "notifications/cancelled"
	methodProgress   = "notifications/progress"
	methodLog        = "notifications/message"
)

// call is a client's request that waits for its response.
type call struct {
	stream    *stream
	method    string
	wantsLogs bool
	began     time.Time
	// id and token are the client's own, as raw JSON.
	id, token       []byte
	idKey, tokenKey string
	// childKey is its id as the child knows it. If that is not the client's,
	// it is a decimal number.
	childKey string
	alias    []byte
	// recovered is the latest reply to it that was found amid noise, and
	// recoveredIsOwn is set if that can hold nothing of another client's.
	recovered      *wire.Envelope
	recoveredIsOwn bool
	// ending is set once noise has shown that no clean reply may come.
	ending bool
}

// forward sends a POST's messages to the child and returns the stream on
// which the answers will come.
func (s *server) forward(sent *post) (*stream, error) {
	ctx, hangUp := context.WithCancel(sent.request.Context())
	answers := newStream(ctx, hangUp, sent.requests(), &s.bridge.unread)
	answers.takesEvents = accepts(sent.request, header.EventStream) && !sent.initializes()
	defer close(answers.forwarded)
	for i := range sent.messages {
		message := &sent.messages[i]
		line, err := s.prepare(message, answers)
		if err == nil {
			err = s.send(ctx, line)
		}
		if err != nil {
			hangUp()
			return nil, err
		}
	}
	return answers, nil
}

// prepare notes a client's message and returns the line for the child.
func (s *server) prepare(message *wire.Envelope, answers *stream) ([]byte, error) {
	s.bridge.mu.Lock()
	edits, err := s.register(message, answers)
	s.bridge.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return append(splice(message.Root, edits...), '\n'), nil
}

func (s *server) register(message *wire.Envelope, answers *stream) ([]edit, error) {
	s.lastUsed = time.Now()
	switch {
	case s.failure != nil:
		return nil, s.failure
	case message.Method.Is(methodCancelled) && message.IsNotification():
		return s.cancel(message.Params.Get("requestId")), nil
	case !message.IsRequest():
		return nil, nil
	case len(s.calls) >= maxCalls:
		return nil, refuse(http.StatusServiceUnavailable, wire.CodeInternal, fmt.Sprintf("%d calls are waiting already", maxCalls))
	}
	token := message.Meta("progressToken")
	c := &call{
		stream: answers, method: message.Method.Text(), began: s.lastUsed,
		wantsLogs: message.Meta(wire.MetaLogLevel).Given(),
		id:        bytes.Clone(message.ID.Raw()), idKey: wire.IDKey(message.ID),
	}
	if token.Given() {
		c.token, c.tokenKey = bytes.Clone(token.Raw()), wire.IDKey(token)
	}
	c.childKey = c.idKey
	// In a session only an id that is still in use needs another.
	for c.alias == nil && s.shared || s.calls[c.childKey] != nil || s.abandoned.Contains(c.childKey) {
		c.alias, c.childKey = s.nextAlias()
	}
	s.calls[c.childKey] = c
	context.AfterFunc(answers.ctx, func() { s.hangUp(c) })
	if answers.takesEvents {
		s.backlog.flushRequests(answers)
	}
	if c.alias == nil {
		return nil, nil
	}
	edits := []edit{{message.ID, c.alias}}
	if s.shared && c.token != nil {
		edits = append(edits, edit{token, c.alias})
	}
	return edits, nil
}

// nextAlias returns a fresh id and its key. A session's are negative, so as
// to stay clear of those that its client has used or will use.
func (s *server) nextAlias() (raw []byte, key string) {
	if s.shared {
		s.lastID++
	} else {
		s.lastID--
	}
	raw = strconv.AppendInt(nil, int64(s.lastID), 10)
	id, _ := wire.Parse(raw)
	return raw, wire.IDKey(id)
}

// cancel ends the stream of a session's call, which will get no response now.
func (s *server) cancel(requestID wire.Value) []edit {
	key := wire.IDKey(requestID)
	c := s.newestCall(func(c *call) bool { return c.idKey == key && c.method != methodInitialize })
	if c == nil {
		return nil
	}
	s.abandon(c)
	c.stream.release()
	if c.alias == nil {
		return nil
	}
	return []edit{{requestID, c.alias}}
}

// hangUp drops a call whose client left. Only in the stateless era does that cancel it.
func (s *server) hangUp(c *call) {
	<-c.stream.forwarded // A cancellation must not overtake its request.
	s.bridge.mu.Lock()
	waiting := s.calls[c.childKey] == c
	if waiting {
		s.abandon(c)
	}
	s.bridge.mu.Unlock()
	if waiting && s.shared {
		const cancelled = `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s,"reason":"the client disconnected"}}` + "\n"
		// A child that has stopped reading must not collect a goroutine for each client that gives up.
		ctx, stop := context.WithTimeout(context.Background(), cancelTimeout)
		defer stop()
		_ = s.send(ctx, fmt.Appendf(nil, cancelled, methodCancelled, c.alias))
	}
}

func (s *server) abandon(c *call) {
	s.removeCall(c)
	s.abandoned.Add(c.childKey, struct{}{})
	if c.token != nil {
		s.abandoned.Add(abandonedToken(c.tokenKey), struct{}{})
	}
	if c.method != methodListen {
		s.era.lastAbandoned = s.lastUsed
	}
}

func abandonedToken(key string) string { return "token " + key }

func (s *server) removeCall(c *call) {
	delete(s.calls, c.childKey)
	s.lastUsed = time.Now()
}

func (s *server) newestCall(matches func(*call) bool) *call {
	var newest *call
	for _, c := range s.calls {
		if matches(c) && (newest == nil || c.began.After(newest.began)) {
			newest = c
		}
	}
	return newest
}

// edit replaces one value of a message.
type edit struct {
	at   wire.Value
	with []byte
}

// splice returns a message on one line, with its edits made and every other
// value as it was written.
func splice(message wire.Value, edits ...edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return a.at.Offset() - b.at.Offset() })
	raw, from := message.Raw(), 0
	spliced := make([]byte, 0, len(raw)+32)
	for _, e := range edits {
		start := e.at.Offset() - message.Offset()
		spliced = append(append(spliced, raw[from:start]...), e.with...)
		from = start + len(e.at.Raw())
	}
	return wire.OneLine(append(spliced, raw[from:]...))
}
