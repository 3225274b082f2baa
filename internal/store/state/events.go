package state

import (
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// MaxEvents caps the log of events, which forgets its oldest.
const MaxEvents = 10_000

// eventsBucket is made by the first event, since format 1 lacks it.
var eventsBucket = []byte("events")

// EventKind is what happened to a finding.
type EventKind string

// The kinds of event. A finding that reopens is opened again.
const (
	EventOpened   EventKind = "opened"
	EventInstance EventKind = "instance"
	EventClosed   EventKind = "closed"
)

// Event is a step in a finding's life. Its finding is as it then was, but lists
// only the instances that it gained.
type Event struct {
	Sequence uint64    `json:"sequence"`
	Event    EventKind `json:"event"`
	Time     time.Time `json:"time"`
	record.Finding
}

// EventPage is a run of events, oldest first.
type EventPage struct {
	Events []Event `json:"events"`
	// Next is the sequence to go on after.
	Next uint64 `json:"next"`
	// More says that further events are stored.
	More bool `json:"more"`
	// Lost counts the events that the log had forgotten before they were asked for.
	Lost uint64 `json:"lost,omitempty"`
}

// Latest stands in for a sequence, and asks only where the log ends.
const Latest = math.MaxInt64

func (t *table) note(kind EventKind, e *entry, gained []string) {
	now := time.Now()
	event := Event{Event: kind, Time: now.UTC(), Finding: e.shown(now)}
	list := slices.DeleteFunc(slices.Clone(event.Instances.All()), func(in record.Instance) bool { return !slices.Contains(gained, in.ID) })
	if event.Instances = nil; len(list) > 0 {
		event.Instances = new(record.Instances(list))
	}
	if kind == EventInstance {
		e.describeUncovered(&event.Finding)
	}
	t.events = append(t.events, event)
}

func (t *table) saveEvents(tx *bolt.Tx) error {
	if len(t.events) == 0 {
		return nil
	}
	bucket, err := tx.CreateBucketIfNotExists(eventsBucket)
	for i := 0; i < len(t.events) && err == nil; i++ {
		err = appendLog(bucket, MaxEvents, func(id uint64) Event {
			t.events[i].Sequence = id
			return t.events[i]
		})
	}
	t.events = nil
	return err
}

// Events returns up to limit of the events that follow a sequence. It stops at
// one younger than linkWait whose exchange may be about to get its id.
func (f *File) Events(after uint64, limit int, linkWait time.Duration) (EventPage, error) {
	return query(f, func(tx *bolt.Tx) (EventPage, error) {
		page, bucket := EventPage{Events: []Event{}}, tx.Bucket(eventsBucket)
		if bucket == nil {
			return page, nil
		}
		last := bucket.Sequence()
		page.Next = min(after, last) // a restored store has fewer
		if oldest := last - min(last, MaxEvents); page.Next < oldest {
			page.Lost, page.Next = oldest-page.Next, oldest
		}
		for ; page.Next < last && len(page.Events) < limit; page.Next++ {
			event, err := decode[Event](bucket.Get(boltfile.Key(page.Next + 1)))
			if err != nil {
				return page, err
			}
			if !f.fillExchanges(&event) && time.Since(event.Time).Abs() < linkWait {
				return page, nil
			}
			page.Events = append(page.Events, event)
		}
		page.More = page.Next < last
		return page, nil
	})
}

// fillExchanges adds the ids that came after the event was written, and reports whether each instance has one.
func (f *File) fillExchanges(event *Event) (complete bool) {
	f.reading.RLock()
	linked := f.findings[event.ID].Instances.All()
	f.reading.RUnlock()
	complete = true
	for i := range event.Instances.All() {
		in := &(*event.Instances)[i]
		if at := slices.IndexFunc(linked, func(stored record.Instance) bool { return stored.ID == in.ID }); at >= 0 {
			in.Exchange, in.Caller, in.Replica = linked[at].Exchange, linked[at].Caller, linked[at].Replica
		}
		complete = complete && in.Exchange != 0
	}
	return complete
}
