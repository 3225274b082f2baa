package flow

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/record"
)

// Window is how long a result can explain a call.
const Window = time.Hour

const (
	callerBytes = 4 << 20
	totalBytes  = 24 << 20
	// entryOverhead is an entry's own size, and caps a caller's entries at 8,192.
	entryOverhead = 512
	maxReady      = 10_000
)

// Stats counts what a Tracker holds, and what it could not follow.
type Stats struct {
	Bytes int64
	// CallerFull and AllFull count exchanges that were forgotten within the window.
	CallerFull, AllFull int64
	// Partial counts exchanges of which only a part was fingerprinted.
	Partial int64
}

// entry is one exchange in a caller's history.
type entry struct {
	trace
	target, method, name string
	replica, caller      string
	began                time.Time
	took                 time.Duration
	refused              bool

	size    int
	arrived time.Time
	waits   bool // it is a call that has yet to be judged against all that came before it
}

func (e *entry) suspect() bool { return len(e.ordered)+len(e.hinted) > 0 }

// history is a caller's exchanges, in the order in which they began.
type history struct {
	entries []*entry
	bytes   int
}

// Tracker joins the fingerprints of all targets by caller. Exchanges may come in
// any order. It is safe for concurrent use.
type Tracker struct {
	mu      sync.Mutex
	callers *simplelru.LRU[caller.ID, *history]
	waiting map[*history]bool
	ready   []flow // found early, because their history was about to be cut
	stats   Stats
}

// NewTracker returns an empty Tracker.
func NewTracker() *Tracker {
	callers, _ := simplelru.NewLRU[caller.ID, *history](math.MaxInt, nil) // bytes bound it, and only a size below 1 fails
	return &Tracker{callers: callers, waiting: map[*history]bool{}}
}

// Restore returns a Tracker that goes on from a Snapshot. Its calls are not judged
// again, since what excused one may have passed out of the window.
func Restore(now time.Time, snapshot []*record.Exchange) *Tracker {
	t := NewTracker()
	t.Add(now, snapshot...)
	for h := range t.waiting {
		for _, e := range h.entries {
			e.waits = false
		}
	}
	clear(t.waiting)
	return t
}

// Add takes analysed exchanges, which have their ids if they were stored.
func (t *Tracker) Add(now time.Time, exchanges ...*record.Exchange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	byTime := func(a, b *record.Exchange) int { return a.Time.Compare(b.Time) }
	if !slices.IsSortedFunc(exchanges, byTime) {
		exchanges = slices.SortedStableFunc(slices.Values(exchanges), byTime)
	}
	for _, ex := range exchanges {
		if e := t.newEntry(ex, now); e != nil {
			t.insert(caller.Of(ex), e)
		}
	}
}

func (t *Tracker) newEntry(ex *record.Exchange, now time.Time) *entry {
	if ex.Fingerprints == "" {
		return nil
	}
	e := &entry{
		target: ex.Target, method: ex.Method, name: ex.Name, replica: ex.Replica, caller: cmp.Or(ex.Identity, ex.Session),
		began: ex.Time, took: ex.Duration, refused: ex.Outcome == record.OutcomeBlocked,
		size: entryOverhead + len(ex.Fingerprints) + len(ex.Name), arrived: now,
	}
	err := e.decode([]byte(ex.Fingerprints))
	if err != nil || e.facts&isCut != 0 {
		t.stats.Partial++
	}
	if err != nil {
		return nil
	}
	e.size += len(e.actions) * entryOverhead / 2
	e.exchange, e.facts = cmp.Or(ex.ID, e.exchange), e.facts&^isCut
	return e
}

func (t *Tracker) insert(id caller.ID, e *entry) {
	h, known := t.callers.Get(id)
	if !known {
		h = new(history)
		t.callers.Add(id, h)
	}
	at := len(h.entries)
	for at > 0 && h.entries[at-1].began.After(e.began) {
		at--
	}
	h.entries = slices.Insert(h.entries, at, e)
	// A result that comes late may explain calls that were already judged.
	for _, later := range h.entries[at:] {
		if len(later.actions) > 0 {
			later.waits, t.waiting[h] = true, true
		}
	}
	t.resize(h, e.size)
	if h.bytes > callerBytes {
		t.stats.CallerFull += t.shrink(h, callerBytes/4*3)
	}
	for t.stats.Bytes > totalBytes {
		oldest, idle, _ := t.callers.GetOldest()
		t.stats.AllFull += t.shrink(idle, 0)
		t.callers.Remove(oldest)
	}
}

func (t *Tracker) resize(h *history, by int) {
	h.bytes += by
	t.stats.Bytes += int64(by)
}

// shrink forgets the oldest entries down to size, and counts those that were
// still of use. Suspect passages go last, so that chatter does not flush them out.
func (t *Tracker) shrink(h *history, size int) (lost int64) {
	if len(h.entries) == 0 {
		return 0
	}
	t.judgeWaiting(h, time.Time{})
	since := h.entries[len(h.entries)-1].began.Add(-Window)
	for _, spareSuspect := range [...]bool{true, false} {
		spared := 0
		h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool {
			current := !e.began.Before(since)
			if h.bytes <= size {
				return false
			}
			if spareSuspect && current && e.suspect() && spared+e.size < size/2 {
				spared += e.size
				return false
			}
			if t.resize(h, -e.size); current {
				lost++
			}
			return true
		})
	}
	return lost
}

// judgeWaiting judges the calls that arrived before a time, or all if it is zero.
func (t *Tracker) judgeWaiting(h *history, before time.Time) {
	if !t.waiting[h] {
		return
	}
	delete(t.waiting, h)
	var suspects []*entry
	for at, call := range h.entries {
		if call.suspect() {
			suspects = append(suspects, call)
		}
		if !call.waits {
			continue
		}
		if !before.IsZero() && !call.arrived.Before(before) {
			t.waiting[h] = true
			continue
		}
		call.waits = false
		since := call.began.Add(-Window)
		first := sort.Search(at, func(i int) bool { return !h.entries[i].began.Before(since) })
		if flows := judge(call, h.entries[first:at], suspects); len(t.ready) < maxReady {
			t.ready = append(t.ready, flows...)
		} else if len(flows) > 0 {
			t.stats.AllFull++
		}
	}
}

// Findings judges the calls that were added before a time, or all if it is zero,
// and returns what is new. Leaving the latest for later lets a slower writer
// deliver the record that excuses them.
func (t *Tracker) Findings(rules configs.Rules, before time.Time) (findings []record.Finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range slices.Collect(maps.Keys(t.waiting)) {
		t.judgeWaiting(h, before)
	}
	slices.SortStableFunc(t.ready, func(a, b flow) int { return a.call.began.Compare(b.call.began) })
	for _, f := range t.ready {
		if made, enabled := f.finding(rules); enabled {
			findings = append(findings, made)
		}
	}
	t.ready = nil
	return findings
}

// Expire forgets what arrived more than the window ago.
func (t *Tracker) Expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range t.callers.Keys() {
		h, _ := t.callers.Peek(id)
		h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool {
			old := now.Sub(e.arrived) > Window && !e.waits
			if old {
				t.resize(h, -e.size)
			}
			return old
		})
		if len(h.entries) == 0 {
			t.callers.Remove(id)
		}
	}
}

// Stats returns the counts so far.
func (t *Tracker) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stats
}

// Snapshot returns exchanges without messages, from which Restore rebuilds what began after a time.
func (t *Tracker) Snapshot(since time.Time) (exchanges []*record.Exchange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range t.callers.Keys() {
		h, _ := t.callers.Peek(id)
		for _, e := range h.entries {
			if e.began.Before(since) {
				continue
			}
			ex := &record.Exchange{
				Target: e.target, Method: e.method, Name: e.name, Replica: e.replica, Session: e.caller,
				Time: e.began, Duration: e.took, Fingerprints: string(e.encode(nil)),
			}
			switch id.Basis {
			case caller.Identity:
				ex.Identity = id.Key
			case caller.Wrappers:
				ex.Transport = record.TransportStdio
			}
			if e.refused {
				ex.Outcome = record.OutcomeBlocked
			}
			exchanges = append(exchanges, ex)
		}
	}
	return exchanges
}
