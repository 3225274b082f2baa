package pairing

import (
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// maxEvents is how many event ids a conversation keeps, to know a replay.
	maxEvents  = 128
	maxEventID = 256
)

// Carrier is one HTTP request with its reply. One goroutine at a time uses it,
// in the order Send, Replied, Event or Body, End.
type Carrier struct {
	current  atomic.Pointer[Conversation]
	scope    *Carrier // the POST whose ids count here: itself, or the one that it resumes
	began    time.Time
	identity string

	// The rest is guarded by the conversation.
	facts     record.HTTP
	stream    *record.Stream
	lastEvent string
	resumes   bool
	calls     []*call            // the requests that the reply is to answer
	unpaired  []*record.Exchange // what else the client sent
	sent      bool               // the client sent something
	page      *record.Message    // a body that is no JSON-RPC message
}

// Carry starts an HTTP request in the conversation.
func (c *Conversation) Carry(facts record.HTTP, identity string) *Carrier {
	k := &Carrier{began: time.Now(), identity: identity, facts: facts}
	k.scope = k
	k.current.Store(c)
	if last := facts.Request.Get("Last-Event-ID"); last != "" && facts.Method == http.MethodGet {
		k.resume(last)
	}
	return k
}

// resume takes over the calls of the stream that broke off after this event.
func (k *Carrier) resume(lastEvent string) {
	c := k.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	k.resumes, k.lastEvent = true, lastEvent
	for waiting := range c.pending.all {
		if old := waiting.carrier; old != nil && old.lastEvent == lastEvent && waiting.id.from == record.Client && waiting.waiting() {
			k.scope, k.calls = old.scope, slices.Clone(old.calls)
			break
		}
	}
	for _, adopted := range k.calls {
		adopted.expires = time.Time{}
	}
}

// Send takes the request's body.
func (k *Carrier) Send(frame Frame) { k.take(record.Client, frame) }

func (k *Carrier) take(from record.Side, frame Frame) {
	c := k.current.Load()
	frame.visit(func(m *message) {
		c.mu.Lock()
		defer c.mu.Unlock()
		k.sent = k.sent || from == record.Client
		c.take(from, m, k)
	})
}

// Unanswered is that of the conversation, for a response in this reply.
func (k *Carrier) Unanswered(id wire.Value) *record.Exchange {
	return k.current.Load().unanswered(id, k)
}

// Join moves the request into the conversation that its reply has opened.
func (k *Carrier) Join(opened *Conversation) {
	old := k.current.Load()
	old.mu.Lock()
	for _, moved := range k.calls {
		old.pending.remove(moved)
	}
	k.current.Store(opened)
	old.mu.Unlock()

	opened.mu.Lock()
	defer opened.mu.Unlock()
	for _, moved := range k.calls {
		moved.id.scope, moved.token.scope = nil, nil
		opened.pending.add(moved)
	}
}

// Replied takes the head of the reply.
func (k *Carrier) Replied(status int, headers record.Headers, eventStream bool) {
	c := k.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	k.facts.Status, k.facts.Response = status, headers
	if eventStream {
		k.stream = new(record.Stream)
	}
}

// Event takes one SSE event. Its frame is empty if it carries no message.
func (k *Carrier) Event(frame Frame, retry bool) {
	if replayed := k.noteEvent(&frame, retry); !replayed {
		k.take(record.Server, frame)
	}
}

func (k *Carrier) noteEvent(frame *Frame, retry bool) (replayed bool) {
	c, id := k.current.Load(), frame.EventID
	c.mu.Lock()
	defer c.mu.Unlock()
	k.stream.Primed = k.stream.Primed || (k.stream.Events == 0 && id != "" && frame.Size == 0)
	k.stream.Retry = k.stream.Retry || retry
	k.stream.Events++
	if id == "" {
		return false
	}
	k.stream.HadID, k.lastEvent = true, id
	for _, waiting := range k.calls {
		if waiting.waiting() {
			waiting.carrier.lastEvent = id
		}
	}
	if k.resumes && c.session != "" && slices.Contains(c.events, id) {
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
func (k *Carrier) Body(frame Frame) {
	c := k.current.Load()
	frame.visit(func(m *message) {
		c.mu.Lock()
		defer c.mu.Unlock()
		refused := k.facts.Status >= http.StatusMultipleChoices
		isMessage := m.Method.Exists() || m.answers()
		switch {
		case refused && !m.isRPCError(), !isMessage && !m.stored.Batched:
			k.page = m.stored
		case len(k.calls) == 0 && len(k.unpaired) == 1 && m.answers():
			k.unpaired[0].Response = m.stored
			if m.Error.Given() && k.unpaired[0].Outcome == record.OutcomeOK {
				k.unpaired[0].Outcome = record.OutcomeRPCError
			}
		case len(k.calls) > 1 && m.Error.Given() && !m.ID.Given() && !m.stored.Batched:
			k.refuseBatch(m)
		default:
			c.take(record.Server, m, k)
		}
	})
}

// refuseBatch gives every member the one error that met the whole batch.
func (k *Carrier) refuseBatch(m *message) {
	for _, member := range k.calls {
		if member.waiting() {
			stored := *m.stored
			stored.Raw = slices.Clone(stored.Raw)
			k.current.Load().answer(member, &message{Envelope: m.Envelope, stored: &stored})
		}
	}
}

// Standing reports whether the reply stays open by design, with no response
// due on it. Any goroutine may ask.
func (k *Carrier) Standing() bool {
	c := k.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c != k.current.Load() || slices.ContainsFunc(k.calls, (*call).working) {
		return false
	}
	return k.stream != nil || slices.ContainsFunc(k.calls, (*call).waiting)
}

// End closes the request. The zero Ending says that the reply was complete.
func (k *Carrier) End(ending Ending) {
	c := k.current.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.stream != nil {
		k.stream.Ended = ending == Ending{}
	}
	if ending == (Ending{}) {
		ending = endingOf(k.facts.Status)
	}
	alone := !k.sent || (k.facts.Method != http.MethodPost && ending.Outcome != record.OutcomeBlocked)
	// A POST of responses is news only if it was not accepted.
	if alone || (len(k.calls)+len(k.unpaired) == 0 && k.facts.Status != http.StatusAccepted) {
		k.emitBare(ending)
	}
	for _, ex := range k.unpaired {
		if ex.Outcome == record.OutcomeOK && ending.Outcome != "" {
			ex.Outcome, ex.Error = ending.Outcome, ending.Reason
		}
		if ex.Response == nil && (ending.Outcome != "" || (k.page != nil && k.page.Omitted != "")) {
			ex.Response = k.takePage()
		}
		ex.Duration = time.Since(ex.Time)
		c.emit(ex, k)
	}
	k.unpaired = nil
	for _, waiting := range k.calls {
		k.release(waiting, ending)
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

func (k *Carrier) emitBare(ending Ending) {
	ex := &record.Exchange{
		Time: k.began, Duration: time.Since(k.began), From: record.Client,
		Outcome: ending.Outcome, Error: ending.Reason, Standing: k.stream != nil,
	}
	// With a 405 a server declines the optional GET or DELETE, as it may.
	declined := k.facts.Status == http.StatusMethodNotAllowed && k.facts.Method != http.MethodPost
	if ending.Outcome == "" || declined || (ex.Standing && ending.Outcome == record.OutcomeCancelled) {
		ex.Outcome, ex.Error = record.OutcomeOK, ""
	}
	k.current.Load().emit(ex, k)
}

func (k *Carrier) takePage() *record.Message {
	page := k.page
	k.page = nil
	return page
}

// release decides what becomes of a call that the reply has not answered.
func (k *Carrier) release(waiting *call, ending Ending) {
	c := k.current.Load()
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
	case k.page != nil && waiting.waiting():
		waiting.ex.Response = k.takePage()
		if ending.Outcome == "" {
			ending.Outcome = record.OutcomeMalformed
			if waiting.ex.Response.Omitted != "" {
				ending.Outcome = record.OutcomeOK
			}
		}
	case ending.Outcome == "":
		ending = Ending{record.OutcomeTransportError, "the reply ended without a response"}
	}
	if k.lastEvent != "" && !waiting.revision.Stateless() && k.facts.Status < http.StatusMultipleChoices {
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
func (k *Carrier) callFor(from record.Side) *call {
	if k == nil || from != record.Server || len(k.calls) != 1 {
		return nil
	}
	return k.calls[0]
}

// callWith returns the carrier's own call under a key, preferring an unanswered one.
func (k *Carrier) callWith(wanted key) (found *call) {
	if k == nil || wanted.value == "" {
		return nil
	}
	for _, own := range k.calls {
		if own.id == wanted || own.token == wanted {
			if found = own; own.listed != nil {
				break
			}
		}
	}
	return found
}

// describe gives an exchange its own copy of the HTTP facts so far.
func (k *Carrier) describe(ex *record.Exchange) {
	facts := k.facts
	headers := slices.Concat(facts.Request, facts.Response)
	split := len(facts.Request)
	facts.Request, facts.Response = headers[:split:split], headers[split:]
	if k.stream != nil {
		stream := *k.stream
		facts.Stream = &stream
	}
	ex.HTTP, ex.Identity = &facts, k.identity
	if ex.Revision == "" && ex.Method != "initialize" {
		ex.Revision = revisionOf(facts.Request.Get(header.Version))
	}
}
