package baseline

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// warmUp is how long a server that is known to start with an empty list may keep it so.
const warmUp = time.Minute

// survey is what one listing showed.
type survey struct {
	Listing
	listed map[string]bool
	// unapproved holds the differing definitions by name, and the removals.
	unapproved map[string][]Definition
	// expects reports whether the view's opening listings are known to have a name.
	expects func(name string) bool
	// newClient is set if no client of this revision and these capabilities has listed before.
	newClient bool
}

// viewOf qualifies the view for a name that the session may have switched on or off.
func (f survey) viewOf(name string) View {
	if f.History.later && (!f.listed[name] || !f.expects(name)) {
		return f.View.with(inSession)
	}
	return f.View
}

// firstView is viewOf with what else is known of how a change came to be seen.
func (f survey) firstView(name string) View {
	switch {
	case len(f.Definitions) == 0:
		return f.View.with(emptyList)
	case f.newClient:
		return f.viewOf(name).with(newClient)
	}
	return f.viewOf(name)
}

// absorb applies a listing to what is held in memory.
func (t *Tracker) absorb(listing Listing) (overflow []Definition) {
	t.awaiting() // drops the sightings of a baseline that was deleted
	if !t.baseline.Has(listing.Kind) {
		t.learn(listing)
		return nil
	}
	j := t.judge()
	found := survey{
		Listing: listing, listed: map[string]bool{}, unapproved: map[string][]Definition{},
		expects: t.expectation(listing.Kind, listing.View),
	}
	var newlyShown []string
	for _, def := range listing.Definitions {
		found.listed[def.Name] = true
		if _, differs := j.compare(def, listing.View); differs {
			found.unapproved[def.Name] = append(found.unapproved[def.Name], def)
		} else if j.current[def.Kind][def.Name] != nil && !found.expects(def.Name) && listing.Complete && !listing.History.later {
			newlyShown = append(newlyShown, def.Name)
		}
	}
	found.newClient = len(found.unapproved) > 0 && t.learns && listing.Kind != record.KindResource && t.isNewClient(j, listing)
	if found.Complete = listing.Complete && !t.isWarmingUp(j, listing); found.Complete {
		found.addRemovals(j)
	}
	changed, overflow := t.pending.record(j, found)
	if changed {
		t.open, t.unsavedPending = nil, true
	}
	if listing.Kind != record.KindResource && t.pending.notePresence(listing.Kind, listing.View, newlyShown) {
		t.unsavedPending = true
	}
	return overflow
}

func (f survey) addRemovals(j judge) {
	for name := range j.current[f.Kind] {
		switchedOff := f.History.later && j.mayBeAbsent(f.Kind, name, AbsentSwitchedOff)
		if !f.listed[name] && !switchedOff && j.required(f.Kind, name) && (f.History.shown[name] || f.expects(name)) {
			f.unapproved[name] = []Definition{{Kind: f.Kind, Name: name}}
		}
	}
}

// learn takes a kind's first listing for its baseline. An empty one is no
// baseline, since many servers list nothing until they have warmed up.
func (t *Tracker) learn(listing Listing) {
	switch {
	case !listing.Complete || !t.learns || (t.baselineFile != nil && t.baselineFile.err != nil) || t.LearningPaused() != nil:
	case len(listing.Definitions) > 0 || listing.Kind == record.KindResource:
		t.baseline.Add(listing.Kind, listing.View, listing.Definitions...)
		t.unsavedKinds = append(t.unsavedKinds, listing.Kind)
	case t.pending.presenceOf(listing.Kind, startsEmpty) < 0:
		t.pending.Presence = append(t.pending.Presence, presence{listing.Kind, startsEmpty, []string{}})
		t.unsavedPending = true
	}
}

// isWarmingUp reports whether a listing is an empty one of a server that is known to start so.
func (t *Tracker) isWarmingUp(j judge, listing Listing) bool {
	if len(listing.Definitions) > 0 || listing.History.shown != nil {
		delete(t.emptySince, listing.Kind)
		return false
	}
	known := t.pending.presenceOf(listing.Kind, startsEmpty) >= 0
	for name := range j.current[listing.Kind] {
		known = known || j.mayBeAbsent(listing.Kind, name, AbsentWarmingUp)
	}
	if t.emptySince[listing.Kind].IsZero() {
		t.emptySince[listing.Kind] = j.now
	}
	return known && j.now.Sub(t.emptySince[listing.Kind]) < warmUp
}

// isNewClient is false for a baseline from a plain list, which says nothing of clients.
func (t *Tracker) isNewClient(j judge, listing Listing) bool {
	known := j.current.views(listing.Kind)
	if len(known) == 0 {
		return false
	}
	for _, seen := range t.pending.Presence {
		if seen.Kind == listing.Kind {
			known = append(known, seen.View)
		}
	}
	return !slices.ContainsFunc(known, listing.View.within)
}

// expectation returns a test of whether a view is known to be shown a name.
func (t *Tracker) expectation(kind record.Kind, view View) func(name string) bool {
	approved := t.baseline.current[kind]
	if t.learns {
		// An entry from a plain list has no views, and may be for some callers only.
		return func(name string) bool {
			return t.pending.hasShown(kind, view, name) || slices.ContainsFunc(approved[name], func(e entry) bool {
				return slices.Contains(e.views, view) || (len(e.views) == 0 && view.identity() == "")
			})
		}
	}
	// A scan has no history and credentials of its own. It is owed what its own
	// identity was shown, or else what every identity was.
	identities := map[string]bool{}
	for _, variants := range approved {
		for _, e := range variants {
			for _, other := range e.views {
				identities[other.identity()] = true
			}
		}
	}
	return func(name string) bool {
		shownTo := map[string]bool{}
		for _, e := range approved[name] {
			if len(e.views) == 0 {
				return true
			}
			for _, other := range e.views {
				if view.outranks(other) && !other.has(inSession) {
					shownTo[other.identity()] = true
				}
			}
		}
		return shownTo[view.identity()] || len(shownTo) == len(identities)
	}
}
