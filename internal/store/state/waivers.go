package state

import (
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/record"
)

// Waiving is a decision on one finding.
type Waiving struct {
	// Waiver is nil to lift one.
	Waiver *record.Waiver
	// Instances limits the decision to these ids. The default is all that are listed.
	Instances []string
	// Replace overwrites the waivers of other owners on its instances, which otherwise stay.
	Replace bool
	// Check, if set, sees the finding at the moment of the decision, and may refuse it.
	Check func(record.Finding) error
}

// Decide sets or lifts a finding's waiver.
func (f *File) Decide(id string, decision Waiving) (finding record.Finding, err error) {
	var refusal error
	now := time.Now()
	err = f.change(func(*bolt.Tx) (bool, error) {
		e := f.table.entries[id]
		if e == nil {
			return false, ErrNotFound
		}
		if decision.Check != nil {
			refusal = decision.Check(e.shown(now))
		}
		if refusal == nil {
			e.decide(decision, now)
			f.table.changed(e)
			finding = e.shown(now)
		}
		return false, nil
	})
	if err != nil {
		return finding, err
	}
	return finding, refusal
}

func (e *entry) decide(decision Waiving, now time.Time) {
	waiver := decision.Waiver
	if waiver != nil {
		waiver = new(*waiver)
	}
	if e.Instances == nil || len(decision.Instances) == 0 {
		e.Waiver, e.Legacy = waiver, nil
	}
	if e.Instances == nil {
		return
	}
	list := *e.editInstances()
	for i := range list {
		stays := waiver != nil && !decision.Replace && inForce(list[i].Waiver, now) && list[i].Waiver.Owner != waiver.Owner
		if !stays && (len(decision.Instances) == 0 || slices.Contains(decision.Instances, list[i].ID)) {
			list[i].Waiver = waiver
		}
	}
}

func inForce(waiver *record.Waiver, now time.Time) bool {
	return waiver != nil && now.Before(waiver.Expires)
}

// holdsWaiver reports whether a waiver is in force on any part of the finding.
func (e *entry) holdsWaiver(now time.Time) bool {
	return inForce(e.Waiver, now) || slices.ContainsFunc(e.Instances.All(), func(in record.Instance) bool { return inForce(in.Waiver, now) })
}

// shown returns the finding as callers see it. It has a waiver only if that leaves nothing open.
func (e *entry) shown(now time.Time) record.Finding {
	f := e.Finding
	if f.Waiver = nil; inForce(e.Waiver, now) && (e.Instances == nil || e.Waiver.AllInstances) {
		f.Waiver = new(*e.Waiver)
	}
	if !slices.ContainsFunc(e.Instances.All(), func(in record.Instance) bool { return in.Waiver != nil }) && f.Waiver == nil || e.Instances == nil {
		return f
	}
	list, uncovered := slices.Clone(*e.Instances), e.InstancesOmitted > 0
	var first *record.Waiver // to expire
	for i := range list {
		in := &list[i]
		if f.Waiver != nil || !inForce(in.Waiver, now) {
			in.Waiver = f.Waiver
		}
		switch {
		case in.State != f.State:
		case in.Waiver == nil:
			uncovered = true
		case first == nil || in.Waiver.Expires.Before(first.Expires):
			first = in.Waiver
		}
	}
	switch f.Instances = &list; {
	case f.Waiver != nil || first == nil:
	case uncovered:
		e.describeUncovered(&f)
	default:
		f.Waiver = new(*first)
	}
	return f
}

// dropEndedWaivers reports whether there were any.
func (e *entry) dropEndedWaivers(now time.Time) (changed bool) {
	if e.Waiver != nil && !inForce(e.Waiver, now) {
		e.Waiver, e.Legacy, changed = nil, nil, true
	}
	ended := func(in record.Instance) bool { return in.Waiver != nil && !inForce(in.Waiver, now) }
	if !slices.ContainsFunc(e.Instances.All(), ended) {
		return changed
	}
	list := *e.editInstances()
	for i := range list {
		if ended(list[i]) {
			list[i].Waiver = nil
		}
	}
	return true
}
