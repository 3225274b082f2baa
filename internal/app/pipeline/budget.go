package pipeline

import (
	"sync"
	"sync/atomic"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

// The reasons for a gap, which are also values of a metric's label.
const (
	reasonQueueFull  = "queue_full"
	reasonStoreError = "store_error"
	reasonSpoolFull  = "spool_full"
)

// overhead stands for an exchange's structs, headers and short strings.
const overhead = 768

// budget is the bytes that one stage may hold. Exchanges without their bodies,
// and listings, on which drift and poisoning depend, have room of their own.
type budget struct {
	limit   int64
	targets atomic.Int64 // how many share it

	mu                    sync.Mutex
	whole, bare, listings pool
}

// pool is room that the targets share.
type pool struct {
	size, used int64
	byTarget   map[string]int64
}

// charge is the room that one exchange holds. Without a pool it found none.
type charge struct {
	pool   *pool
	target string
	bytes  int64
}

func newBudget(limit int64) *budget {
	part := func(percent int64) pool { return pool{size: limit / 100 * percent, byTarget: map[string]int64{}} }
	return &budget{limit: limit, whole: part(75), bare: part(15), listings: part(10)}
}

// admit charges ex to the budget, shedding its bodies if they do not fit.
func (b *budget) admit(ex *record.Exchange) charge {
	_, lists := baseline.SectionFor(ex.Method)
	c, targets := charge{target: ex.Target, bytes: weight(ex)}, b.targets.Load()
	b.mu.Lock()
	defer b.mu.Unlock()
	if Loss(ex) != record.OmittedShed && (b.whole.take(&c, targets) || lists && b.listings.take(&c, targets)) {
		return c
	}
	OmitBodies(ex, record.OmittedShed)
	c.bytes = weight(ex)
	b.bare.take(&c, targets)
	return c
}

// take gives c its room if the target may have it. A quarter of the pool is
// divided among the targets and never lent. Beyond that a target may hold three
// times what stays free, so busy ones leave room however many there are.
func (p *pool) take(c *charge, targets int64) bool {
	own, guaranteed := p.byTarget[c.target], p.size/4/max(targets, 1)
	lendable, free := p.size-(targets-1)*guaranteed, p.size-p.used-c.bytes
	switch {
	case own+c.bytes <= guaranteed:
	case own == 0 && p.used <= lendable: // of any size, so that the analysis cap alone says what is too large
	case p.used+c.bytes <= lendable && (targets == 1 || own+c.bytes <= 3*free):
	default:
		return false
	}
	c.pool, p.used, p.byTarget[c.target] = p, p.used+c.bytes, own+c.bytes
	return true
}

func (b *budget) release(charges ...charge) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range charges {
		c.pool.used -= c.bytes
		c.pool.byTarget[c.target] -= c.bytes
	}
}

// held is the bytes of a target's whole exchanges.
func (b *budget) held(target string) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.whole.byTarget[target]
}

func (b *budget) used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.whole.used + b.bare.used + b.listings.used
}

func weight(ex *record.Exchange) int64 {
	size := overhead + len(ex.Method) + len(ex.Name) + len(ex.Fingerprints)
	for _, message := range [...]*record.Message{ex.Request, ex.Response} {
		if message != nil {
			size += cap(message.Raw)
		}
	}
	return int64(size)
}

// OmitBodies drops the bytes of both messages, and notes why.
func OmitBodies(ex *record.Exchange, why record.Omission) {
	for _, message := range [...]*record.Message{ex.Request, ex.Response} {
		if message != nil && message.Omitted == "" {
			message.Raw, message.Omitted = nil, why
		}
	}
}

// Loss says why an exchange counts as dropped. It is empty for a whole one,
// and for one whose bodies the config chose not to keep.
func Loss(ex *record.Exchange) record.Omission {
	for _, message := range [...]*record.Message{ex.Request, ex.Response} {
		if message != nil && message.Omitted != "" && message.Omitted != record.OmittedByCapture {
			return message.Omitted
		}
	}
	return ""
}
