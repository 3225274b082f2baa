package state

import (
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// entry is a stored finding. Its waivers may have expired, and its own covers
// the whole of it only if it has no instances, or is for all of them.
type entry struct {
	record.Finding
	// Ended is when it was resolved or fell quiet. An older sighting does not reopen it.
	Ended time.Time `json:"ended,omitzero"`
	// described is when the sighting that gave the evidence was made.
	described time.Time
	// Legacy is set while a waiver from before its first instance is in force.
	Legacy *legacyWaiver `json:"legacy_waiver,omitempty"`
	// These describe the instances that were left out.
	omittedLast     time.Time
	omittedSeverity record.Severity
}

// description is a finding without its history.
func description(f record.Finding) record.Finding {
	f.State, f.Count, f.FirstSeen, f.LastSeen, f.Waiver = "", 0, time.Time{}, time.Time{}, nil
	f.Instances, f.InstancesOmitted = nil, 0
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
			latest.Instances, latest.InstancesOmitted = e.Instances, e.InstancesOmitted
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
	sightingsOmitted
	sightingsOmittedLast
	sightingsOmittedSeverity
	// These two are repeated for each instance, in order.
	sightingsInstanceCount
	sightingsInstanceLast
)

func (e *entry) sightings() []byte {
	out := codec.AppendInt(nil, sightingsCount, e.Count)
	out = codec.AppendTime(out, sightingsFirst, e.FirstSeen)
	out = codec.AppendTime(out, sightingsDescribed, e.described)
	out = codec.AppendInt(out, sightingsOmitted, e.InstancesOmitted)
	out = codec.AppendTime(out, sightingsOmittedLast, e.omittedLast)
	out = codec.AppendBytes(out, sightingsOmittedSeverity, e.omittedSeverity)
	for _, in := range e.Instances.All() {
		out = codec.AppendTime(codec.AppendInt(out, sightingsInstanceCount, max(in.Count, 1)), sightingsInstanceLast, in.LastSeen)
	}
	return codec.Seal(codec.AppendTime(out, sightingsLast, e.LastSeen))
}

func (e *entry) readSightings(sealed []byte) error {
	data, err := codec.Unseal(sealed)
	if err != nil {
		return err
	}
	var r codec.Reader
	instances, in := e.Instances.All(), new(record.Instance)
	e.InstancesOmitted = 0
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
		case sightingsOmitted:
			e.InstancesOmitted = field.Int
		case sightingsOmittedLast:
			e.omittedLast = field.Time()
		case sightingsOmittedSeverity:
			e.omittedSeverity = record.Severity(field.Bytes)
		case sightingsInstanceCount:
			if len(instances) == 0 {
				return codec.ErrDamaged
			}
			in, instances = &instances[0], instances[1:]
			in.Count = field.Int
		case sightingsInstanceLast:
			in.LastSeen = field.Time()
		}
	}
	return r.Err
}
