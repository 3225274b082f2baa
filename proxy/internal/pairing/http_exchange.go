package pairing

import (
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// maxEvents is how many event ids a conversation keeps, to know a replay.
	maxEvents  = 128
	maxEventID = 256
)

// HTTPExchange is one HTTP request with its reply. One goroutine at a time uses it,
// in the order Send, Replied, Event or Body, End.
type HTTPExchange struct {
	current atomic.Pointer[Conversation]
	scope   *HTTPExchange // the POST whose ids count here: itself, or the one that it resumes
	began   time.Time
	claims  caller.Claims

	// The rest is guarded by the conversation.
	facts     record.HTTP
	stream    *record.Stream
	lastEvent string
	resumes   bool
	calls     []*call            // the requests that the reply is to answer
	unpaired  []*record.Exchange // what else the client sent
	sent      bool               // the client sent something
	otherBody *record.Message    // a body that is no JSON-RPC message
}

// BeginHTTP starts an HTTP request in the conversation.
func (c *Conversation) BeginHTTP(facts record.HTTP, claims caller.Claims) *HTTPExchange {
	h := &HTTPExchange{began: time.Now(), claims: claims, facts: facts}
	h.scope = h
	h.current.Store(c)
	if last := facts.Request.Get("Last-Event-ID"); last != "" && facts.Method == http.MethodGet {
		h.resume(last)
	}
	return h
}

// resume takes over the calls of the stream that broke off after this event.
func (h *HTTPExchange) resume(lastEvent string) {
	c := h.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	h.resumes, h.lastEvent = true, lastEvent
	for waiting := range c.pending.all {
		if old := waiting.via; old != nil && old.lastEvent == lastEvent && waiting.id.from == record.Client && waiting.waiting() {
			h.scope, h.calls = old.scope, slices.Clone(old.calls)
			break
		}
	}
	for _, adopted := range h.calls {
		adopted.expires = time.Time{}
	}
}

// Send takes the request's body.
func (h *HTTPExchange) Send(frame Frame) { h.take(record.Client, frame) }

func (h *HTTPExchange) take(from record.Side, frame Frame) {
	c := h.current.Load()
	frame.visit(func(m *message) {
		c.mu.Lock()
		defer c.mu.Unlock()
		h.sent = h.sent || from == record.Client
		c.take(from, m, h)
	})
}

// Unanswered is that of the conversation, for a response in this reply.
func (h *HTTPExchange) Unanswered(id wire.Value) *record.Exchange {
	return h.current.Load().unanswered(id, h)
}

// Join moves the request into the conversation that its reply has opened.
func (h *HTTPExchange) Join(opened *Conversation) {
	old := h.current.Load()
	old.mu.Lock()
	for _, moved := range h.calls {
		old.pending.remove(moved)
	}
	h.current.Store(opened)
	old.mu.Unlock()

	opened.mu.Lock()
	defer opened.mu.Unlock()
	for _, moved := range h.calls {
		moved.id.scope, moved.token.scope = nil, nil
		opened.pending.add(moved)
	}
}

// Replied takes the head of the reply.
func (h *HTTPExchange) Replied(status int, headers record.Headers, eventStream bool) {
	c := h.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	h.facts.Status, h.facts.Response = status, headers
	if eventStream {
		h.stream = new(record.Stream)
	}
}

// Event takes one SSE event. Its frame is empty if it carries no message.
func (h *HTTPExchange) Event(frame Frame, retry bool) {
	if replayed := h.noteEvent(&frame, retry); !replayed {
		h.take(record.Server, frame)
	}
}

func (h *HTTPExchange) noteEvent(frame *Frame, retry bool) (replayed bool) {
	c, id := h.current.Load(), frame.EventID
	c.mu.Lock()
	defer c.mu.Unlock()
	h.stream.Primed = h.stream.Primed || (h.stream.Events == 0 && id != "" && frame.Size == 0)
	h.stream.Retry = h.stream.Retry || retry
	h.stream.Events++
	if id == "" {
		return false
	}
	h.stream.HadID, h.lastEvent = true, id
	for _, waiting := range h.calls {
		if waiting.waiting() {
			waiting.via.lastEvent = id
		}
	}
	if h.resumes && c.session != "" && slices.Contains(c.events, id) {
		return true
	}
	if c.session != "" && len(id) <= maxEventID {
		if len(c.events) == maxEvents {
			c.events = c.events[1:]
		}
		c.events = append(c.events, id)
	}
	return false
}

// Body takes the whole of a reply that is not an event stream.
func (h *HTTPExchange) Body(frame Frame) {
	c := h.current.Load()
	frame.visit(func(m *message) {
		c.mu.Lock()
		defer c.mu.Unlock()
		refused := h.facts.Status >= http.StatusMultipleChoices
		isMessage := m.Method.Exists() || m.answers()
		switch {
		case refused && !m.isRPCError(), !isMessage && !m.stored.Batched:
			h.otherBody = m.stored
		case len(h.calls) == 0 && len(h.unpaired) == 1 && m.answers():
			h.unpaired[0].Response = m.stored
			if m.Error.Given() && h.unpaired[0].Outcome == record.OutcomeOK {
				h.unpaired[0].Outcome = record.OutcomeRPCError
			}
		case len(h.calls) > 1 && m.Error.Given() && !m.ID.Given() && !m.stored.Batched:
			h.refuseBatch(m)
		default:
			c.take(record.Server, m, h)
		}
	})
}

// refuseBatch gives every member the one error that met the whole batch.
func (h *HTTPExchange) refuseBatch(m *message) {
	for _, member := range h.calls {
		if member.waiting() {
			stored := *m.stored
			stored.Raw = slices.Clone(stored.Raw)
			h.current.Load().answer(member, &message{Envelope: m.Envelope, stored: &stored})
		}
	}
}

// Standing reports whether the reply stays open by design, with no response
// due on it. Any goroutine may ask.
func (h *HTTPExchange) Standing() bool {
	c := h.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c != h.current.Load() || slices.ContainsFunc(h.calls, (*call).working) {
		return false
	}
	return h.stream != nil || slices.ContainsFunc(h.calls, (*call).waiting)
}

// End closes the request. The zero Ending says that the reply was complete.
func (h *HTTPExchange) End(ending Ending) {
	c := h.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if h.stream != nil {
		h.stream.Ended = ending == Ending{}
	}
	if ending == (Ending{}) {
		ending = endingOf(h.facts.Status)
	}
	alone := !h.sent || (h.facts.Method != http.MethodPost && ending.Outcome != record.OutcomeBlocked)
	// A POST of responses is news only if it was not accepted.
	if alone || (len(h.calls)+len(h.unpaired) == 0 && h.facts.Status != http.StatusAccepted) {
		h.emitBare(ending)
	}
	for _, ex := range h.unpaired {
		if ex.Outcome == record.OutcomeOK && ending.Outcome != "" {
			ex.Outcome, ex.Error = ending.Outcome, ending.Reason
		}
		if ex.Response == nil && (ending.Outcome != "" || (h.otherBody != nil && h.otherBody.Omitted != "")) {
			ex.Response = h.takeOtherBody()
		}
		ex.Duration = time.Since(ex.Time)
		c.emit(ex, h)
	}
	h.unpaired = nil
	for _, waiting := range h.calls {
		h.release(waiting, ending)
	}
}

func endingOf(status int) Ending {
	switch {
	case status >= http.StatusInternalServerError:
		return Ending{record.OutcomeTransportError, "the server answered with status " + strconv.Itoa(status)}
	case status >= http.StatusMultipleChoices:
		return Ending{Outcome: record.OutcomeHTTPError}
	}
	return Ending{}
}

func (h *HTTPExchange) emitBare(ending Ending) {
	ex := &record.Exchange{
		Time: h.began, Duration: time.Since(h.began), From: record.Client,
		Outcome: ending.Outcome, Error: ending.Reason, Standing: h.stream != nil,
	}
	// With a 405 a server declines the optional GET or DELETE, as it may.
	declined := h.facts.Status == http.StatusMethodNotAllowed && h.facts.Method != http.MethodPost
	if ending.Outcome == "" || declined || (ex.Standing && ending.Outcome == record.OutcomeCancelled) {
		ex.Outcome, ex.Error = record.OutcomeOK, ""
	}
	h.current.Load().emit(ex, h)
}

func (h *HTTPExchange) takeOtherBody() *record.Message {
	otherBody := h.otherBody
	h.otherBody = nil
	return otherBody
}

// release decides what becomes of a call that the reply has not answered.
func (h *HTTPExchange) release(waiting *call, ending Ending) {
	c := h.current.Load()
	if waiting.listed == nil {
		return
	}
	later := time.Duration(0)
	switch {
	case c.transport == record.TransportSSE && ending.Outcome == "" && c.session == "":
		ending = Ending{record.OutcomeOK, "the response went by a stream that did not pass here"}
	case c.transport == record.TransportSSE && ending.Outcome == "" && c.closed != nil:
		ending = *c.closed
	case c.transport == record.TransportSSE && ending.Outcome == "":
		later, ending = answerWindow, unanswered
	case h.otherBody != nil && waiting.waiting():
		waiting.ex.Response = h.takeOtherBody()
		if ending.Outcome == "" {
			ending.Outcome = record.OutcomeMalformed
			if waiting.ex.Response.Omitted != "" {
				ending.Outcome = record.OutcomeOK
			}
		}
	case ending.Outcome == "":
		ending = Ending{record.OutcomeTransportError, "the reply ended without a response"}
	}
	if h.lastEvent != "" && !waiting.revision.Stateless() && h.facts.Status < http.StatusMultipleChoices {
		later = resumeWindow
	}
	if later == 0 || c.closed != nil {
		c.giveUp(waiting, ending)
		later = resumeWindow
		if c.session == "" || c.closed != nil {
			c.pending.remove(waiting)
		}
	}
	waiting.expires, waiting.ending = time.Now().Add(later), ending
}

// callFor returns the one request on whose reply a message from this side came.
func (h *HTTPExchange) callFor(from record.Side) *call {
	if h == nil || from != record.Server || len(h.calls) != 1 {
		return nil
	}
	return h.calls[0]
}

// callWith returns the exchange's own call under a key, preferring an unanswered one.
func (h *HTTPExchange) callWith(wanted key) (found *call) {
	if h == nil || wanted.value == "" {
		return nil
	}
	for _, own := range h.calls {
		if own.id == wanted || own.token == wanted {
			if found = own; own.listed != nil {
				break
			}
		}
	}
	return found
}

// describe gives an exchange its own copy of the HTTP facts so far.
func (h *HTTPExchange) describe(ex *record.Exchange) {
	facts := h.facts
	headers := slices.Concat(facts.Request, facts.Response)
	split := len(facts.Request)
	facts.Request, facts.Response = headers[:split:split], headers[split:]
	if h.stream != nil {
		stream := *h.stream
		facts.Stream = &stream
	}
	ex.HTTP = &facts
	h.claims.Stamp(ex)
	if ex.Revision == "" && ex.Method != "initialize" {
		ex.Revision = revisionOf(facts.Request.Get(header.Version))
	}
}
