package pairing

import (
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Ending is why a call ended without a response.
type Ending struct {
	Outcome record.Outcome
	Reason  string
}

var (
	unanswered     = Ending{record.OutcomeCancelled, "no response was seen in time"}
	tooManyPending = Ending{record.OutcomeCancelled, "too many requests were unanswered to wait for this one"}
)

// Conversation pairs the messages of one scope of ids.
type Conversation struct {
	table     *Table
	transport record.Transport
	session   string
	used      time.Time // guarded by the table

	mu          sync.Mutex
	pending     pending
	revision    record.Revision
	events      []string // the latest SSE event ids
	droppedCall bool     // a call was dropped, so a response may match none
	closed      *Ending
}

// Observe takes a frame that came outside HTTP, and owns its bytes from then on.
func (c *Conversation) Observe(from record.Side, frame Frame) {
	frame.visit(func(m *message) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.take(from, m, nil)
	})
}

// Unanswered returns a copy of the exchange that the client's request with
// exactly this id has opened, or nil.
func (c *Conversation) Unanswered(id wire.Value) *record.Exchange { return c.unanswered(id, nil) }

func (c *Conversation) unanswered(id wire.Value, via *HTTPExchange) *record.Exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.keyOf(record.Client, id, via)
	found := via.callWith(k)
	if found == nil {
		found = c.pending.find(k)
	}
	if found == nil || !found.waiting() {
		return nil
	}
	ex, request := *found.ex, *found.ex.Request
	ex.Request = &request
	c.describe(&ex, found.via)
	return &ex
}

// Close ends the calls that still wait, but for those that an open HTTP reply
// may yet answer. A subscription that is cancelled in this way has ended well.
func (c *Conversation) Close(outcome record.Outcome, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = &Ending{outcome, reason}
	c.dropWhere(func(waiting *call) (Ending, bool) { return *c.closed, !waiting.expires.IsZero() })
}

// Busy reports whether a client waits for the response to a call, other than
// one that stays open by design.
func (c *Conversation) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listed := range c.pending.all {
		if listed.id.from == record.Client && listed.working() {
			return true
		}
	}
	return false
}

func (c *Conversation) sweep(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropWhere(func(waiting *call) (Ending, bool) {
		return waiting.ending, !waiting.expires.IsZero() && now.After(waiting.expires)
	})
}

func (c *Conversation) dropWhere(due func(*call) (Ending, bool)) {
	for current := range c.pending.all {
		if ending, drop := due(current); drop {
			c.drop(current, ending)
		}
	}
}

func (c *Conversation) drop(waiting *call, ending Ending) {
	c.droppedCall = true
	c.giveUp(waiting, ending)
	c.pending.remove(waiting)
}

func (c *Conversation) take(from record.Side, m *message, via *HTTPExchange) {
	switch {
	case m.blocked != "" && (from == record.Client || m.Method.Exists()):
		ex := c.begin(from, m, via.callFor(from))
		ex.Outcome, ex.Error = record.OutcomeBlocked, m.blocked
		c.emitUnpaired(ex, from, via)
	case m.IsRequest():
		c.request(from, m, via)
	case m.IsNotification():
		c.notification(from, m, via)
	default:
		c.response(from, m, via)
	}
}

func (c *Conversation) keyOf(from record.Side, value wire.Value, via *HTTPExchange) key {
	k := key{from: from, value: wire.IDKey(value)}
	if c.session == "" && from == record.Client && via != nil {
		k.scope = via.scope
	}
	return k
}

// begin describes a message that opens an exchange.
func (c *Conversation) begin(from record.Side, m *message, parent *call) *record.Exchange {
	ex := &record.Exchange{
		Time: m.stored.Time, From: from, Method: m.Method.Text(), Name: m.Name(),
		Outcome: record.OutcomeOK, Request: m.stored,
		Revision: revisionOf(m.Meta(wire.MetaProtocolVersion).Text()),
	}
	if parent != nil {
		ex.Parent = parent.parent()
		if ex.Revision == "" {
			ex.Revision = parent.revision
		}
	}
	return ex
}

func (c *Conversation) request(from record.Side, m *message, via *HTTPExchange) {
	ex := c.begin(from, m, via.callFor(from))
	ex.Standing = ex.Method == "subscriptions/listen" || ex.Method == "tasks/result"
	if via != nil {
		via.claims.Stamp(ex)
	}
	ex.Operation = c.table.operations.ofRequest(ex, m)
	opened := &call{
		ex: ex, id: c.keyOf(from, m.ID, via), revision: ex.Revision, via: via, ending: unanswered,
		facts: record.Parent{Method: ex.Method, ID: string(m.ID.Raw()), LogLevel: m.Meta(wire.MetaLogLevel).Text()},
	}
	if token := m.Meta("progressToken"); token.Exists() {
		opened.token, opened.facts.ProgressToken = c.keyOf(from, token, via), string(token.Raw())
		opened.token.token = true
	}
	if ex.Standing {
		opened.facts.Subscribed = string(m.Params.Get("notifications").Raw())
	}
	if earlier := c.pending.find(opened.id); earlier != nil && !earlier.waiting() {
		c.pending.remove(earlier)
	} else if earlier != nil {
		ex.IDInFlight = c.session != "" || from == record.Client
	}
	if via != nil && from == record.Client {
		via.calls = append(via.calls, opened)
	} else {
		opened.expires = ex.Time.Add(answerWindow)
	}
	c.hold(opened)
	if c.closed != nil && !opened.expires.IsZero() {
		c.drop(opened, *c.closed)
	}
}

func (c *Conversation) hold(opened *call) {
	if request := opened.ex.Request; !c.table.held.Fits(int64(len(request.Raw))) {
		request.Raw, request.Omitted = nil, record.OmittedShed
	}
	opened.held = len(opened.ex.Request.Raw)
	c.table.held.Add(int64(opened.held))
	if c.pending.order.Len() >= maxPending {
		oldest, _ := c.pending.order.Front().Value.(*call)
		c.drop(oldest, tooManyPending)
	}
	c.pending.add(opened)
}

func (c *Conversation) notification(from record.Side, m *message, via *HTTPExchange) {
	named := c.namedBy(from, m, via)
	parent := named
	if parent == nil {
		parent = via.callFor(from)
	}
	ex := c.begin(from, m, parent)
	if m.Params.Exists() {
		ex.Operation = c.table.operations.ofRequest(ex, m)
	}
	c.emitUnpaired(ex, from, via)
	if named != nil && ex.Method == "notifications/cancelled" {
		c.giveUp(named, Ending{Outcome: record.OutcomeCancelled})
	}
}

// namedBy returns the call that a notification names.
func (c *Conversation) namedBy(from record.Side, m *message, via *HTTPExchange) *call {
	var k key
	switch subscription := m.Meta(wire.MetaSubscriptionID); {
	case m.Method.Is("notifications/progress"):
		k = c.keyOf(from.Other(), m.Params.Get("progressToken"), via)
		k.token = true
	case m.Method.Is("notifications/cancelled"):
		id := m.Params.Get("requestId")
		// A server cancels a client's request only to end a subscription.
		if listen := c.pending.find(c.keyOf(record.Client, id, via)); listen != nil && listen.facts.Method == "subscriptions/listen" {
			return listen
		}
		k = c.keyOf(from, id, via)
	case subscription.Exists():
		k = c.keyOf(from.Other(), subscription, via)
	}
	if k.value == "" {
		return nil
	}
	if own := via.callWith(k); own != nil {
		return own
	}
	if found := c.pending.find(k); found != nil {
		return found
	}
	return c.pending.findAnswered(k)
}

func (c *Conversation) response(from record.Side, m *message, via *HTTPExchange) {
	k := c.keyOf(from.Other(), m.ID, via)
	var answered *call
	// A client's {"id":1} is more likely a request that lacks its method, and a process's a line of its log.
	if m.ID.Exists() && (m.answers() || (from == record.Server && (via != nil || m.Version.Exists()))) {
		answered = c.requestOf(k, via)
	}
	if answered == nil && from == record.Server && (m.answers() || m.unread()) && via.callWith(k) == nil {
		// The reply to a POST answers that POST, whatever id it gives.
		if only := via.callFor(from); only != nil && only.listed != nil {
			answered = only
		}
	}
	switch {
	case answered == nil:
		c.unmatched(from, m, via, k)
	case answered.waiting():
		c.answer(answered, m)
	default:
		c.emit(&record.Exchange{
			Time: m.stored.Time, From: from.Other(), Revision: answered.revision,
			Outcome: record.OutcomeCancelled, Response: m.stored, Parent: answered.parent(),
		}, via)
		c.retire(answered, true)
	}
}

func (c *Conversation) requestOf(k key, via *HTTPExchange) *call {
	if own := via.callWith(k); own != nil && own.listed != nil {
		return own
	}
	if found := c.pending.find(k); found != nil {
		return found
	}
	return c.pending.findLoosely(k)
}

func (c *Conversation) answer(answered *call, m *message) {
	ex := answered.ex
	ex.Response, ex.Outcome, ex.Duration = m.stored, m.outcome(), m.stored.Time.Sub(ex.Time)
	ex.Error = m.blocked
	task := c.table.operations.noteResult(ex, m.Result)
	if ex.Method == "initialize" && m.Result.Exists() {
		ex.Revision = revisionOf(m.Result.Get("protocolVersion").Text())
	}
	// A legacy server may answer discover, and even a call with a modern _meta.
	if c.session != "" && m.Result.Exists() && (ex.Method == "initialize" || (c.revision == "" && ex.Method != "server/discover")) {
		c.revision = ex.Revision
	}
	c.finish(answered)
	// A task goes on reporting progress under its request's token.
	c.retire(answered, !task)
}

func (c *Conversation) retire(done *call, answered bool) {
	done.facts.Answered = answered
	c.pending.remove(done)
	if c.session != "" || done.id.from == record.Server {
		done.via = nil
		c.pending.remember(done)
	}
}

// unmatched records noise, and a response that answers nothing.
func (c *Conversation) unmatched(from record.Side, m *message, via *HTTPExchange, k key) {
	ex := &record.Exchange{Time: m.stored.Time, From: from.Other(), Outcome: m.outcome(), Error: m.blocked, Response: m.stored}
	if from == record.Client && !m.answers() {
		ex.From, ex.Request, ex.Response = from, m.stored, nil
		c.emitUnpaired(ex, from, via)
		return
	}
	earlier := via.callWith(k)
	if earlier == nil && m.ID.Exists() {
		earlier = c.pending.findAnswered(k)
	}
	if earlier != nil {
		ex.Parent, ex.Revision = earlier.parent(), earlier.revision
	} else if c.droppedCall && m.answers() {
		ex.Outcome = record.OutcomeCancelled
	}
	c.emit(ex, via)
}

// giveUp records a call without its response.
func (c *Conversation) giveUp(waiting *call, ending Ending) {
	ex := waiting.ex
	if ex == nil {
		return
	}
	if ex.Method == "subscriptions/listen" && ending.Outcome == record.OutcomeCancelled {
		ending = Ending{Outcome: record.OutcomeOK}
	}
	ex.Outcome, ex.Error, ex.Duration = ending.Outcome, ending.Reason, time.Since(ex.Time)
	c.finish(waiting)
}

func (c *Conversation) finish(done *call) {
	c.table.held.Release(int64(done.held))
	ex := done.ex
	done.ex = nil
	c.emit(ex, done.via)
}

// emitUnpaired records a message that expects no response. One in a POST
// waits for the HTTP status.
func (c *Conversation) emitUnpaired(ex *record.Exchange, from record.Side, via *HTTPExchange) {
	if via != nil && from == record.Client {
		via.unpaired = append(via.unpaired, ex)
		return
	}
	c.emit(ex, via)
}

func (c *Conversation) emit(ex *record.Exchange, via *HTTPExchange) {
	c.describe(ex, via)
	c.table.observe(ex)
}

func (c *Conversation) describe(ex *record.Exchange, via *HTTPExchange) {
	ex.Target, ex.Origin, ex.Transport, ex.Session = c.table.target, record.OriginLive, c.transport, c.session
	if ex.Revision == "" && ex.Method != "initialize" {
		ex.Revision = c.revision
	}
	if via != nil {
		via.describe(ex)
	}
}
