package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// MaxPerRule caps the findings of one rule on one target and origin. Waived
	// ones do not count, so that they cannot hide a new one.
	MaxPerRule = 500
	// keepEnded is how long a resolved or expired finding can still be looked up.
	keepEnded = 30 * 24 * time.Hour
)

type groupKey struct {
	rule, target string
	origin       record.Origin
}

func overflowKey(o Overflow) groupKey { return groupKey{o.Rule, o.Target, o.Origin} }

func groupOf(f *record.Finding) groupKey { return groupKey{f.Rule, f.Target, f.Origin} }

// group is the findings that share a cap.
type group struct {
	entries map[string]*entry
	// refused is the highest severity that found no room since the last change.
	// It saves a flood of findings a search each.
	refused record.Severity
}

// table is the writer's copy of the findings. It notes what it changes.
type table struct {
	entries   map[string]*entry
	groups    map[groupKey]*group
	overflows map[groupKey]Overflow

	dirty          map[string]bool // by id; false if only the sightings changed
	dirtyOverflows map[groupKey]bool
	events         []Event
	unlinked       map[exchangeKey]unlinked
}

func newTable(findings map[string]entry, overflows map[groupKey]Overflow) *table {
	t := &table{
		entries: map[string]*entry{}, groups: map[groupKey]*group{}, overflows: maps.Clone(overflows),
		dirty: map[string]bool{}, dirtyOverflows: map[groupKey]bool{}, unlinked: map[exchangeKey]unlinked{},
	}
	for _, e := range findings {
		t.insert(&e)
	}
	return t
}

func (t *table) insert(e *entry) {
	key := groupOf(&e.Finding)
	if t.groups[key] == nil {
		t.groups[key] = &group{entries: map[string]*entry{}}
	}
	t.entries[e.ID], t.groups[key].entries[e.ID] = e, e
}

func (t *table) changed(e *entry) {
	t.dirty[e.ID] = true
	t.groups[groupOf(&e.Finding)].refused = ""
}

func (t *table) remove(e *entry) {
	t.changed(e)
	key := groupOf(&e.Finding)
	delete(t.entries, e.ID)
	if delete(t.groups[key].entries, e.ID); len(t.groups[key].entries) == 0 {
		delete(t.groups, key)
	}
}

// see takes in one sighting, and returns its entry if that is new or reopened.
func (t *table) see(seen record.Finding, now time.Time, quiet time.Duration) *entry {
	seen.Count, seen.LastSeen = max(seen.Count, 1), cmp.Or(seen.LastSeen, now).UTC()
	seen.FirstSeen = cmp.Or(seen.FirstSeen, seen.LastSeen).UTC()
	e := t.entries[seen.ID]
	deriveInstances(&seen, e != nil && e.Instances != nil)
	wasOpen, changed := e != nil && e.State == record.StateOpen, true
	switch {
	case e != nil:
		if e.Instances == nil && seen.Instances != nil {
			e.upgrade()
			t.changed(e)
		}
		seen.Rule, seen.Target, seen.Origin = e.Rule, e.Target, e.Origin // its id settles these
		changed = e.merge(&seen, quiet)
	case t.makeRoom(&seen, now):
		e = &entry{Finding: seen, described: seen.LastSeen}
		e.State, e.Waiver, e.Instances, e.InstancesOmitted = record.StateOpen, nil, nil, 0
		t.insert(e)
	default:
		t.overflow(&seen)
		return nil
	}
	omittedBefore := e.InstancesOmitted
	gained, instancesChanged := e.mergeInstances(&seen, now)
	if changed || instancesChanged {
		t.changed(e)
	} else if !t.dirty[e.ID] {
		t.dirty[e.ID] = false
	}
	for _, in := range e.Instances.All() {
		if slices.Contains(gained, in.ID) {
			t.awaitExchange(e, &in, now)
		}
	}
	switch {
	case e.State != record.StateOpen:
	case !wasOpen:
		t.note(EventOpened, e, gained)
		return e
	case len(gained) > 0 || omittedBefore == 0 && e.InstancesOmitted > 0:
		t.note(EventInstance, e, gained)
	}
	return nil
}

// makeRoom evicts a finding that has ended, or else one that is milder than seen.
func (t *table) makeRoom(seen *record.Finding, now time.Time) bool {
	g := t.groups[groupOf(seen)]
	if g == nil || len(g.entries) < MaxPerRule {
		return true
	}
	if g.refused != "" && g.refused.AtLeast(seen.Severity) {
		return false
	}
	var weakest *entry
	counted := 0
	for _, e := range g.entries {
		if e.holdsWaiver(now) {
			continue
		}
		counted++
		if weakest == nil || cmp.Or(cmp.Compare(e.weight(), weakest.weight()), e.LastSeen.Compare(weakest.LastSeen)) < 0 {
			weakest = e
		}
	}
	switch {
	case counted < MaxPerRule:
		return true
	case weakest.weight() >= seen.Severity.Rank():
		g.refused = seen.Severity
		return false
	case weakest.State == record.StateOpen:
		t.overflow(&weakest.Finding)
	}
	t.remove(weakest)
	return true
}

// weight is an entry's claim to its place.
func (e *entry) weight() int {
	if e.State != record.StateOpen {
		return -2 // below even an unknown severity
	}
	return e.Severity.Rank()
}

func (t *table) overflow(lost *record.Finding) {
	key := groupOf(lost)
	o := t.overflows[key]
	o.Rule, o.Target, o.Origin = key.rule, key.target, key.origin
	o.Count, o.LastSeen = o.Count+1, later(o.LastSeen, lost.LastSeen)
	if lost.Severity.AtLeast(o.Severity) {
		o.Severity = lost.Severity
	}
	t.overflows[key], t.dirtyOverflows[key] = o, true
}

func (t *table) end(e *entry, state record.State, at time.Time) {
	e.State, e.Ended = state, at.UTC()
	e.endInstances(state, e.LastSeen)
	t.changed(e)
	t.note(EventClosed, e, nil)
}

func (t *table) recheck(r *record.Recheck) {
	resolve := func(e *entry) {
		if e != nil && e.State == record.StateOpen && e.LastSeen.Before(r.Time) && !slices.Contains(r.Spare, e.ID) {
			t.end(e, record.StateResolved, r.Time)
		}
	}
	for _, id := range r.IDs {
		resolve(t.entries[id])
	}
	listed := r.Subjects
	if r.AllSubjects {
		listed = r.Except
	}
	listed = slices.Sorted(slices.Values(listed))
	for key, g := range t.groups {
		if key.target != r.Target || (r.Origin != "" && key.origin != r.Origin) ||
			!slices.ContainsFunc(r.Rules, func(pattern string) bool { return MatchesRule(pattern, key.rule) }) {
			continue
		}
		for _, e := range g.entries {
			_, isListed := slices.BinarySearch(listed, e.Subject)
			if isListed != r.AllSubjects && (r.Kind == "" || r.Kind == e.Kind) && (r.Events || e.Lifetime != record.LifetimeEvent) {
				resolve(e)
			}
		}
	}
}

// MatchesRule reports whether pattern is the rule's id, or its family followed by "/*".
func MatchesRule(pattern, rule string) bool {
	if prefix, isFamily := strings.CutSuffix(pattern, "*"); isFamily {
		return strings.HasPrefix(rule, prefix)
	}
	return pattern == rule
}

// age expires what has been quiet and forgets what ended long ago.
func (t *table) age(now time.Time, quiet time.Duration) {
	t.forgetUnlinked(now)
	for _, e := range t.entries {
		if e.rewind(now) {
			t.changed(e)
		}
		if e.dropEndedWaivers(now) {
			t.changed(e)
		}
		// Only another scan can show that what a scan found is gone.
		fades := e.Lifetime == record.LifetimeEvent && e.Origin != record.OriginScan
		switch {
		case e.State == record.StateOpen && fades && now.Sub(e.LastSeen) >= quiet:
			t.end(e, record.StateExpired, e.LastSeen)
		case e.State != record.StateOpen && !e.holdsWaiver(now) && now.Sub(e.Ended) >= keepEnded+quiet:
			t.remove(e)
		case fades && e.endInstances(record.StateExpired, now.Add(-quiet)),
			!fades && e.endInstances(record.StateResolved, e.LastSeen.Add(-quiet)):
			t.changed(e)
		}
	}
	for key, o := range t.overflows {
		if now.Sub(o.LastSeen) >= quiet {
			delete(t.overflows, key)
			t.dirtyOverflows[key] = true
		}
	}
}
