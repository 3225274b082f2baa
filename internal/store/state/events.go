package state

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// EventKind is what happened to a finding.
type EventKind string

// The kinds of event. A finding that reopens is opened again.
const (
	EventOpened   EventKind = "opened"
	EventInstance EventKind = "instance"
	EventClosed   EventKind = "closed"
)

// Event is a step in a finding's life.
type Event struct {
	Kind EventKind `json:"event"`
	Time time.Time `json:"time"`
	record.Finding
	// NewInstances are the ids of the instances that it gained.
	NewInstances []string `json:"new_instances,omitempty"`
}

// pendingEvent becomes an Event once its exchanges have their ids.
type pendingEvent struct {
	kind      EventKind
	finding   record.Finding
	instances []string
}

// maxPendingEvents bounds the events of a store that nobody asks for them, as an embedder's.
const maxPendingEvents = 20_000

func (t *table) note(kind EventKind, e *entry, instances []string) {
	t.events = append(t.events, pendingEvent{kind, e.shown(time.Now()), instances})
}

// KeepEvents makes the file keep events for TakeEvents.
func (f *File) KeepEvents() {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.keepsEvents = true
}

// publishEvents must be called with f.reading held.
func (f *File) publishEvents() {
	if f.keepsEvents {
		fits := min(len(f.table.events), maxPendingEvents-len(f.events))
		f.events, f.lostEvents = append(f.events, f.table.events[:fits]...), f.lostEvents+len(f.table.events)-fits
	}
	f.table.events = nil
}

// TakeEvents returns what has been committed since the last call, oldest first,
// and how many events found no room.
func (f *File) TakeEvents() (events []Event, lost int) {
	f.reading.Lock()
	defer f.reading.Unlock()
	now := time.Now()
	for _, pending := range f.events {
		event := Event{pending.kind, now.UTC(), pending.finding, pending.instances}
		if event.Instances != nil {
			list, linked := slices.Clone(*event.Instances), f.findings[event.ID].Instances.All()
			for i := range list {
				if at := slices.IndexFunc(linked, func(in record.Instance) bool { return in.ID == list[i].ID }); at >= 0 {
					list[i].Exchange, list[i].Replica = linked[at].Exchange, linked[at].Replica
				}
			}
			event.Instances = &list
		}
		events = append(events, event)
	}
	lost, f.events, f.lostEvents = f.lostEvents, nil, 0
	return events, lost
}
