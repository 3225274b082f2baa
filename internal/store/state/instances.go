package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// maxInstances caps a finding's open instances that no waiver covers. Waived
	// ones have room of their own, so that they cannot hide a new one.
	maxInstances       = 100
	maxStoredInstances = 2 * maxInstances
)

// editInstances returns a copy of the list that is now the entry's own. Readers share the old one.
func (e *entry) editInstances() *record.Instances {
	e.Instances = new(record.Instances(slices.Clone(e.Instances.All())))
	return e.Instances
}

// mergeInstances takes in a sighting's instances. It returns those that are new
// or have reopened, and whether more than counts and times changed.
func (e *entry) mergeInstances(seen *record.Finding, now time.Time) (gained []string, changed bool) {
	if seen.Instances == nil {
		return nil, false
	}
	list := e.editInstances()
	for _, in := range *seen.Instances {
		in.Count, in.LastSeen = max(in.Count, 1), cmp.Or(in.LastSeen, seen.LastSeen).UTC()
		in.FirstSeen, in.State, in.Waiver = cmp.Or(in.FirstSeen, seen.FirstSeen).UTC(), e.State, nil
		at := slices.IndexFunc(*list, func(kept record.Instance) bool { return kept.ID == in.ID })
		if at < 0 {
			in.Waiver = e.Legacy.covering(&in, seen)
			if e.makeRoom(&in, now) {
				*list, gained, changed = append(*list, in), append(gained, in.ID), true
			}
			continue
		}
		kept := &(*list)[at]
		if in.LastSeen.After(kept.LastSeen) {
			if kept.State != record.StateOpen && e.State == record.StateOpen {
				kept.State, gained, changed = record.StateOpen, append(gained, in.ID), true
			}
			changed = changed || kept.Severity != in.Severity
			kept.LastSeen, kept.Severity = in.LastSeen, in.Severity
		}
		kept.Count += in.Count
	}
	if seen.InstancesOmitted > 0 {
		// A sighting leaves out its mildest, so none was more severe than the mildest that it kept.
		severity := seen.Severity
		for _, in := range *seen.Instances {
			if severity.AtLeast(in.Severity) {
				severity = in.Severity
			}
		}
		e.omit(seen.InstancesOmitted, severity, seen.LastSeen)
	}
	return gained, changed
}

// makeRoom drops an instance that has ended, or else one that is milder than
// in. Whichever open one does not fit is counted.
func (e *entry) makeRoom(in *record.Instance, now time.Time) bool {
	list, weakest, pending := *e.Instances, -1, 0
	for i := range list {
		if inForce(list[i].Waiver, now) {
			continue
		}
		if pending++; weakest < 0 || instanceWeight(&list[i]) < instanceWeight(&list[weakest]) {
			weakest = i
		}
	}
	switch {
	case pending < maxInstances && len(list) < maxStoredInstances:
		return true
	case weakest < 0 || instanceWeight(&list[weakest]) >= in.Severity.Rank():
		e.omit(in.Count, in.Severity, in.LastSeen)
		return false
	case list[weakest].State == record.StateOpen:
		e.omit(list[weakest].Count, list[weakest].Severity, list[weakest].LastSeen)
	}
	*e.Instances = slices.Delete(list, weakest, weakest+1)
	return true
}

func instanceWeight(in *record.Instance) int {
	if in.State != record.StateOpen {
		return -2 // below even an unknown severity
	}
	return in.Severity.Rank()
}

func (e *entry) omit(count int64, severity record.Severity, at time.Time) {
	e.InstancesOmitted, e.omittedLast = e.InstancesOmitted+count, later(e.omittedLast, at)
	if e.omittedSeverity == "" || severity.AtLeast(e.omittedSeverity) {
		e.omittedSeverity = severity
	}
}

// endInstances ends those that were last seen no later than until, and reports whether there were any.
func (e *entry) endInstances(state record.State, until time.Time) (changed bool) {
	if e.InstancesOmitted > 0 && !e.omittedLast.After(until) {
		e.InstancesOmitted, e.omittedLast, e.omittedSeverity, changed = 0, time.Time{}, "", true
	}
	ends := func(in record.Instance) bool { return in.State == record.StateOpen && !in.LastSeen.After(until) }
	if !slices.ContainsFunc(e.Instances.All(), ends) {
		return changed
	}
	list := *e.editInstances()
	for i := range list {
		if ends(list[i]) {
			list[i].State = state
		}
	}
	return true
}

// describeUncovered makes a partly waived finding speak of what is not waived,
// so that a waived instance neither pages nor hides the one that does.
func (e *entry) describeUncovered(f *record.Finding) {
	var lead *record.Instance
	list := f.Instances.All()
	for i := range list {
		if in := &list[i]; in.State == f.State && in.Waiver == nil && (lead == nil || in.Severity.AtLeast(lead.Severity)) {
			lead = in
		}
	}
	if lead != nil {
		f.Severity, f.Message, f.Pointer = lead.Severity, lead.Message, lead.Pointer
		if !shows(f.Evidence, strings.TrimSuffix(lead.Content, "…")) {
			f.Evidence = lead.Content
		}
	}
	if f.InstancesOmitted > 0 && (lead == nil || e.omittedSeverity.AtLeast(lead.Severity)) {
		f.Severity = e.omittedSeverity
	}
}

// shows reports whether text holds an instance's content, whatever its white space.
func shows(text, content string) bool {
	return strings.Contains(strings.Join(strings.Fields(text), " "), content)
}
