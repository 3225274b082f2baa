package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// An exchange is stored with its findings, or in a later part of a divided batch.
	linkTimeout = 10 * time.Minute
	maxUnlinked = 20_000
)

// exchangeKey finds an exchange that has no id yet.
type exchangeKey struct {
	target, caller string
	ended          int64
}

// unlinked are the findings with an instance that waits for one exchange's id.
type unlinked struct {
	findings []string
	since    time.Time
}

func (t *table) awaitExchange(e *entry, in *record.Instance, now time.Time) {
	key := exchangeKey{e.Target, in.Caller, in.FirstSeen.UnixNano()}
	if waiting := t.unlinked[key].findings; in.Exchange == 0 && len(t.unlinked) < maxUnlinked && !slices.Contains(waiting, e.ID) {
		t.unlinked[key] = unlinked{append(waiting, e.ID), now}
	}
}

func (t *table) forgetUnlinked(now time.Time) {
	maps.DeleteFunc(t.unlinked, func(_ exchangeKey, u unlinked) bool { return now.Sub(u.since) > linkTimeout })
}

// Link gives new instances the ids of their exchanges, which exist only once
// the batches are in the recording. It writes only if there are any.
func (f *File) Link(stored []record.Batch) error {
	f.writing.Lock()
	waiting := len(f.table.unlinked) > 0
	f.writing.Unlock()
	if !waiting {
		return nil
	}
	return f.change(func(*bolt.Tx) (bool, error) {
		for _, batch := range stored {
			for _, ex := range batch.Exchanges {
				f.table.link(ex, cmp.Or(ex.Identity, ex.Session))
				f.table.link(ex, "") // a batch of an older release names no caller
			}
		}
		return false, nil
	})
}

func (t *table) link(ex *record.Exchange, caller string) {
	key := exchangeKey{ex.Target, caller, ex.Time.Add(ex.Duration).UnixNano()}
	waiting, found := t.unlinked[key]
	if !found {
		return
	}
	waiting.findings = slices.DeleteFunc(waiting.findings, func(id string) bool {
		e := t.entries[id]
		if e == nil {
			return true
		}
		// On a coarse clock, calls of two tools can end at the same moment.
		if ex.Method == "tools/call" && e.Kind == record.KindTool && e.Subject != ex.Name && len(ex.Name) <= len(e.Subject) {
			return false
		}
		list := *e.editInstances()
		for i := range list {
			if in := &list[i]; in.Exchange == 0 && in.Caller == key.caller && in.FirstSeen.UnixNano() == key.ended {
				in.Exchange, in.Caller, in.Replica = ex.ID, cmp.Or(ex.Identity, ex.Session), ex.Replica
			}
		}
		t.changed(e)
		return true
	})
	if t.unlinked[key] = waiting; len(waiting.findings) == 0 {
		delete(t.unlinked, key)
	}
}
