package pairing

import (
	"container/list"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// maxRecent is how many answered calls a conversation remembers, for the
	// progress and cancellations that cross a response on the wire.
	maxRecent = 32
	// maxLooseSearch bounds the search for a request whose id came back altered.
	maxLooseSearch = 256
)

// key finds a call by its id or by its progress token.
type key struct {
	scope *HTTPExchange // nil where ids hold for the whole conversation
	from  record.Side
	token bool
	value string
}

// call is a request from the time that it is seen. It stays listed after it
// is given up, since its response may still come.
type call struct {
	ex        *record.Exchange // nil once emitted
	id, token key
	facts     record.Parent
	revision  record.Revision
	via       *HTTPExchange
	held      int
	// expires is zero while an open reply is to bring the response.
	expires time.Time
	ending  Ending // what to record if it expires
	// lastSign is when a message last belonged to it.
	lastSign time.Time

	listed *list.Element // nil once it has left pending
}

// pending indexes the unanswered calls of a conversation, and keeps them in order.
type pending struct {
	byKey  map[key][]*call
	order  list.List // of *call, oldest first
	recent []*call
}

func (p *pending) add(c *call) {
	if p.byKey == nil {
		p.byKey = map[key][]*call{}
	}
	p.byKey[c.id] = append(p.byKey[c.id], c)
	if c.token.value != "" {
		p.byKey[c.token] = append(p.byKey[c.token], c)
	}
	c.listed = p.order.PushBack(c)
}

func (p *pending) remove(c *call) {
	if c.listed == nil {
		return
	}
	p.unindex(c.id, c)
	if c.token.value != "" {
		p.unindex(c.token, c)
	}
	p.order.Remove(c.listed)
	c.listed = nil
}

// all yields the calls, oldest first. The one that was yielded may be removed.
func (p *pending) all(yield func(*call) bool) {
	for next := p.order.Front(); next != nil; {
		c, _ := next.Value.(*call)
		if next = next.Next(); !yield(c) {
			return
		}
	}
}

func (p *pending) unindex(k key, c *call) {
	calls := p.byKey[k]
	if len(calls) == 1 {
		delete(p.byKey, k)
		return
	}
	at := slices.Index(calls, c)
	p.byKey[k] = slices.Delete(calls, at, at+1)
}

func (p *pending) remember(c *call) {
	if f := &c.facts; len(f.Method)+len(f.ID)+len(f.ProgressToken)+len(f.LogLevel)+len(f.Subscribed) > maxKeptName {
		return
	}
	if len(p.recent) == maxRecent {
		p.recent = slices.Delete(p.recent, 0, 1)
	}
	p.recent = append(p.recent, c)
}

// find returns the oldest call under k that still waits, else one that was given up.
func (p *pending) find(k key) *call {
	calls := p.byKey[k]
	if at := slices.IndexFunc(calls, (*call).waiting); at >= 0 {
		return calls[at]
	}
	if len(calls) > 0 {
		return calls[0]
	}
	return nil
}

func (p *pending) findAnswered(k key) *call {
	for _, c := range slices.Backward(p.recent) {
		if c.id == k || c.token == k {
			return c
		}
	}
	return nil
}

// findLoosely finds the call whose id a peer has retyped or rounded.
func (p *pending) findLoosely(k key) *call {
	number, ok := numberOf(k.value)
	searched := 0
	for c := range p.all {
		if searched++; !ok || searched > maxLooseSearch {
			break
		}
		if c.id.scope != k.scope || c.id.from != k.from || !c.waiting() {
			continue
		}
		if other, isNumber := numberOf(c.id.value); isNumber && other == number {
			return c
		}
	}
	return nil
}

func numberOf(id string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.Trim(id, `"`), 64)
	return number, err == nil
}

func (c *call) waiting() bool { return c.ex != nil }

// working reports whether a response is due without further input.
func (c *call) working() bool { return c.waiting() && !c.ex.Standing }

// parent returns the facts for the next message that belongs to the call.
func (c *call) parent() *record.Parent {
	facts := c.facts
	c.facts.Position++
	c.lastSign = time.Now()
	return &facts
}
