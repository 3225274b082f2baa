package bridge

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxListeners caps a session's GET streams. The oldest, most likely a dead
// connection, makes way.
const maxListeners = 8

// initialize opens a session on a new child.
func (b *Bridge) initialize(sent *post) (*http.Response, error) {
	s, err := b.start(sent.request.Context(), false)
	if err != nil {
		return nil, err
	}
	response, err := s.respond(sent)
	var result wire.Value
	if err == nil {
		body, _ := io.ReadAll(response.Body) // initialize is answered in JSON, from memory
		response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		reply, _ := wire.Parse(body)
		result = reply.Get("result")
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if !result.Exists() {
		s.retire()
		return response, err
	}
	b.sessionBackoff = backoff{}
	s.revision = record.Revision(result.Get("protocolVersion").Text())
	if _, serving := b.servers[s]; serving {
		b.sessions[s.name] = s
	}
	response.Header.Set(header.Session, s.name)
	return response, nil
}

// session finds the child of a request's session. mu must be held.
func (b *Bridge) session(request *http.Request) (*server, error) {
	id := request.Header.Get(header.Session)
	version := record.Revision(request.Header.Get(header.Version))
	s := b.sessions[id]
	switch {
	case id == "" && request.Method != http.MethodPost && (version == "" || isStateless(string(version))):
		return nil, refuse(http.StatusMethodNotAllowed, wire.CodeInvalidRequest, "Method not allowed without a session")
	case id == "":
		return nil, refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Mcp-Session-Id is missing; send initialize first")
	case s == nil:
		return nil, refuse(http.StatusNotFound, wire.CodeInvalidRequest, "Session not found; send initialize again")
	case version != "" && version != s.revision && (!version.Known() || version.Stateless()):
		return nil, refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Unsupported MCP-Protocol-Version; the session's is "+string(s.revision))
	}
	s.lastUsed = time.Now()
	return s, nil
}

func (b *Bridge) postToSession(sent *post) (*http.Response, error) {
	b.mu.Lock()
	s, err := b.session(sent.request)
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}
	// A batch goes to the child a line at a time, which every server reads.
	if sent.batch && s.revision > record.Revision20250326 {
		return nil, refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "Invalid request: revision "+string(s.revision)+" has no batches")
	}
	return s.respond(sent)
}

// listen opens a session's GET stream.
func (b *Bridge) listen(request *http.Request) (*http.Response, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s, err := b.session(request)
	if err != nil {
		return nil, err
	}
	if !accepts(request, header.EventStream) {
		return nil, refuse(http.StatusNotAcceptable, wire.CodeInvalidRequest, "Accept must list "+header.EventStream)
	}
	ctx, hangUp := context.WithCancel(request.Context())
	listener := newStream(ctx, hangUp, 1, &b.unread)
	listener.takesEvents = true
	if len(s.listeners) == maxListeners {
		s.listeners[0].release()
		s.listeners = s.listeners[1:]
	}
	s.listeners = append(s.listeners, listener)
	s.backlog.flush(listener)
	context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		s.listeners = slices.DeleteFunc(s.listeners, func(other *stream) bool { return other == listener })
		s.lastUsed = time.Now()
	})
	return eventResponse(listener), nil
}

func (b *Bridge) endSession(request *http.Request) (*http.Response, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s, err := b.session(request)
	if err != nil {
		return nil, err
	}
	s.retire()
	return emptyResponse(http.StatusOK), nil
}
