package state

import (
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// entry is a stored finding. Its Waiver may have expired.
type entry struct {
	record.Finding
	// Ended is when it was resolved or fell quiet. An older sighting does not reopen it.
	Ended time.Time `json:"ended,omitzero"`
	// described is when the sighting that gave the evidence was made.
	described time.Time
}

func (e *entry) waived(now time.Time) bool { return e.Waiver != nil && now.Before(e.Waiver.Expires) }

// shown returns the finding as callers see it.
func (e *entry) shown(now time.Time) record.Finding {
	finding := e.Finding
	finding.Waiver = nil
	if e.waived(now) {
		finding.Waiver = new(*e.Waiver)
	}
	return finding
}

// description is a finding without its history.
func description(f record.Finding) record.Finding {
	f.State, f.Count, f.FirstSeen, f.LastSeen, f.Waiver = "", 0, time.Time{}, time.Time{}, nil
	return f
}

// merge takes in another sighting, and reports whether more than the count and
// the times changed.
func (e *entry) merge(seen *record.Finding, quiet time.Duration) (changed bool) {
	reopened := e.State != record.StateOpen && seen.LastSeen.After(e.Ended)
	// A mild repeat of an event must not silence the page for a severe one. The
	// same evidence is milder only because the config now says so.
	outweighed := !reopened && seen.Lifetime == record.LifetimeEvent && seen.Evidence != e.Evidence &&
		!seen.Severity.AtLeast(e.Severity) && seen.LastSeen.Sub(e.described) < quiet
	if (reopened || !seen.LastSeen.Before(e.LastSeen)) && !outweighed {
		e.described = seen.LastSeen
		if latest := description(*seen); latest != description(e.Finding) {
			latest.State, latest.Count, latest.FirstSeen, latest.LastSeen, latest.Waiver = e.State, e.Count, e.FirstSeen, e.LastSeen, e.Waiver
			e.Finding, changed = latest, true
		}
	}
	e.Count += seen.Count
	e.FirstSeen, e.LastSeen = earlier(e.FirstSeen, seen.FirstSeen), later(e.LastSeen, seen.LastSeen)
	if reopened {
		e.State, e.Ended = record.StateOpen, time.Time{}
	}
	return changed || reopened
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

const (
	sightingsCount = iota + 1
	sightingsFirst
	sightingsLast
	sightingsDescribed
)

func (e *entry) sightings() []byte {
	out := codec.AppendInt(nil, sightingsCount, e.Count)
	out = codec.AppendTime(out, sightingsFirst, e.FirstSeen)
	out = codec.AppendTime(out, sightingsDescribed, e.described)
	return codec.Seal(codec.AppendTime(out, sightingsLast, e.LastSeen))
}

func (e *entry) readSightings(sealed []byte) error {
	data, err := codec.Unseal(sealed)
	if err != nil {
		return err
	}
	var r codec.Reader
	for field := range r.Fields(data) {
		switch field.Number {
		case sightingsCount:
			e.Count = field.Int
		case sightingsFirst:
			e.FirstSeen = field.Time()
		case sightingsLast:
			e.LastSeen = field.Time()
		case sightingsDescribed:
			e.described = field.Time()
		}
	}
	return r.Err
}
