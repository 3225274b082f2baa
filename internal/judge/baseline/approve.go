package baseline

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Approval says what to approve. The zero Approval accepts all that is pending and not rejected.
type Approval struct {
	Request
	// AllowPoison lets enforcement serve the named definitions although they look hostile.
	AllowPoison bool
	// Patterns approves the patterns that are offered too.
	Patterns bool
	// Optional lets the named definitions be missing from any listing.
	Optional bool
	// Ahead is approved in place of what was seen. It replaces the kinds that
	// it has, and the old ones hold as well for Window.
	Ahead  *Baseline
	Window time.Duration
}

func (a Approval) check() error {
	switch named := len(a.Subjects) > 0; {
	case a.Window < 0 || (a.Window > 0 && a.Ahead == nil):
		return errors.New("a rollout window must be positive, and needs a file to approve ahead")
	case a.Ahead != nil && (named || a.Patterns):
		return refuse(ErrInvalid, "a file is approved whole, without names or patterns")
	case a.AllowPoison && (!named || a.Reason == ""):
		return refuse(ErrInvalid, "allowing poisoned text needs the definition's name and a reason")
	case a.Optional && !named:
		return refuse(ErrInvalid, "name the definitions that are optional")
	}
	return nil
}

// Approve changes the baseline.
func Approve(path string, approval Approval) (Approved, error) {
	if err := approval.check(); err != nil {
		return Approved{}, err
	}
	return decide(path, approval.Request, approval.Ahead != nil, func(r *review) (Approved, error) {
		version := r.version()
		if err := r.checkVersion(approval.Version); err != nil {
			return Approved{}, err
		}
		if approval.Ahead != nil {
			return r.approveAhead(approval), nil
		}
		items, err := r.choose(approval.Request, StateApproved, approval.AllowPoison || approval.Patterns || approval.Optional)
		if err != nil {
			return Approved{}, err
		}
		if approval.Patterns && !slices.ContainsFunc(items, func(item Item) bool { return item.Offer != nil && item.Offer.Patterns != nil }) {
			return Approved{}, refuse(ErrInvalid, "no pattern is offered for these changes: more than a name differs, or only one wording was seen")
		}
		approved := Approved{Items: items}
		if len(approval.Subjects) == 0 && len(items) > 0 {
			r.reviewed = r.now
		}
		if len(approval.Subjects) == 0 {
			approved.Rejected = slices.DeleteFunc(r.inState(StateRejected), func(item Item) bool { return item.Reverted })
		}
		r.adopt(items, approval)
		r.stamp(version)
		return approved, nil
	})
}

// adopt approves items. A variant that other views were approved to see stays,
// so a server that words a tool by caller settles down.
func (r *review) adopt(items []Item, approval Approval) {
	before := r.clone().current
	var adopted []entry
	for i := range items {
		item := &items[i]
		absence, allowed := r.absence(*item, approval), r.allowedBefore(*item)
		d := r.note(item, StateApproved, approval.Request)
		d.Absence, d.Replaced = absence, toFileEntries(before[item.Kind][item.Name])
		if approval.Patterns && item.Offer != nil {
			d.Patterns = item.Offer.Patterns
		}
		if item.After == nil && !item.Reverted && absence == AbsentSwitchedOff {
			r.expectOnlyInSessions(*item)
		}
		if item.Reverted || (item.After == nil && absence != "") {
			continue
		}
		d.Views, d.AllowsPoison = item.Views, item.After != nil && (approval.AllowPoison || allowed)
		r.retire(*item, len(before[item.Kind][item.Name]) == 1)
		if item.After != nil {
			adopted = append(adopted, entry{item.Definition(), unite(item.Views, nil)})
		}
	}
	for _, e := range adopted {
		r.current.add(e)
	}
	chosen := groupBySubject(items)
	r.pending.Sightings = slices.DeleteFunc(r.pending.Sightings, func(s *sighting) bool {
		return slices.ContainsFunc(chosen[Subject{s.Kind, s.Name}], func(item Item) bool { return bytes.Equal(item.After, s.Definition) })
	})
	r.pending.forget(func(kind record.Kind, name string) bool {
		return slices.ContainsFunc(chosen[Subject{kind, name}], func(item Item) bool { return !item.Reverted })
	})
}

// expectOnlyInSessions leaves open whether a name that only sessions have lost
// is gone for good. No opening listing owes it until one has shown it again.
func (r *review) expectOnlyInSessions(item Item) {
	entries := slices.Clone(r.current[item.Kind][item.Name])
	for i, e := range entries {
		views := slices.Clone(item.Views)
		for _, view := range e.views {
			views = append(views, view.without(inSession).with(inSession))
		}
		entries[i].views = unite(views, nil)
	}
	r.current[item.Kind][item.Name] = entries
}

// retire drops the variants that an item's views were shown before it.
func (r *review) retire(item Item, onlyVariant bool) {
	kept := slices.DeleteFunc(slices.Clone(r.current[item.Kind][item.Name]), func(e entry) bool {
		return len(e.views) == 0 || slices.ContainsFunc(item.Views, func(view View) bool {
			opening := view.without(inSession)
			return slices.Contains(e.views, opening) || slices.Contains(e.views, opening.with(inSession)) ||
				(onlyVariant && (r.pending.hasShown(item.Kind, opening, item.Name) || (item.After == nil && view != opening)))
		})
	})
	if r.current[item.Kind][item.Name] = kept; len(kept) == 0 {
		delete(r.current[item.Kind], item.Name)
	}
}

// absence returns when an item's definition may be missing once the item is approved.
func (r *review) absence(item Item, approval Approval) Absence {
	switch last := r.decisions.last(item.Subject()); {
	case approval.Optional:
		return AbsentAnyTime
	case item.After == nil && item.Reverted && item.first.has(emptyList):
		return AbsentWarmingUp
	case item.After == nil && item.first.has(inSession) && (item.Reverted || allInSessions(item.Views) || r.onlyInSessions(item)):
		return AbsentSwitchedOff
	case item.Before == nil && last != nil && last.State == StateApproved && last.Definition == nil && allInSessions(last.Views):
		return AbsentSwitchedOff // it was taken for removed, and is back
	}
	return ""
}

// onlyInSessions reports whether no opening listing was seen to have an item's name.
func (r *review) onlyInSessions(item Item) bool {
	return !slices.ContainsFunc(r.current[item.Kind][item.Name], func(e entry) bool { return !allInSessions(e.views) }) &&
		!r.pending.hasShown(item.Kind, item.first.without(inSession), item.Name)
}

func allInSessions(views []View) bool {
	return len(views) > 0 && !slices.ContainsFunc(views, func(view View) bool { return !view.has(inSession) })
}

// allowedBefore reports whether an item brings no text that an allowed version of it lacked.
func (r *review) allowedBefore(item Item) bool {
	texts := func(definition []byte) map[string]bool {
		all := map[string]bool{}
		parse(definition).walk(func(n *node) {
			if n.is(wire.String) {
				all[n.text] = true
			}
			for name := range n.members {
				if name != "annotations" && hintDefaults[name] == "" {
					all[name] = true
				}
			}
		})
		return all
	}
	return slices.ContainsFunc(r.decisions.on(item.Kind, item.Name), func(d *storedDecision) bool {
		return d.State == StateApproved && d.AllowsPoison && bytes.Equal(d.Definition, item.Before) && maps.Equal(texts(item.Before), texts(item.After))
	})
}

// stamp completes the decisions that were just made.
func (r *review) stamp(version string) {
	for _, d := range r.decisions.Decisions {
		if d.Time.Equal(r.now) {
			d.Version, d.Left = version, r.approvedHash(Subject{d.Kind, d.Name})
		}
	}
}

func (r *review) approveAhead(approval Approval) (approved Approved) {
	before, ahead := r.clone(), approval.Ahead.clone()
	for _, section := range Sections {
		kind := section.Kind
		if !ahead.Has(kind) {
			continue
		}
		before.Add(kind, "") // a kind that was never learnt is approved as all new
		approved.Rejected = append(approved.Rejected, r.keepRejections(ahead, kind)...)
	}
	r.adoptAhead(ahead, approval.Window)
	approved.Items = Diff(before, r.Baseline, r.ignore)
	for i, item := range approved.Items {
		allowed := r.allowedBefore(item)
		d := r.note(&approved.Items[i], StateApproved, approval.Request)
		d.Replaced, d.AllowsPoison = toFileEntries(before.current[item.Kind][item.Name]), allowed
	}
	r.stamp("")
	return approved
}

// keepRejections takes what was rejected out of a file, and puts in its place what is approved now.
func (r *review) keepRejections(ahead *Baseline, kind record.Kind) (rejected []Item) {
	for _, name := range slices.Sorted(maps.Keys(r.decisions.namesOf(kind))) {
		proposed := ahead.current[kind][name]
		if proposed == nil {
			proposed = []entry{{Definition: Definition{Kind: kind, Name: name}}}
		}
		for _, e := range proposed {
			item, differs := r.compare(e.Definition, "")
			rejection := r.rejection(e.Definition)
			if !differs || rejection == nil {
				continue
			}
			item.State, item.Decision = StateRejected, &rejection.Decision
			rejected = append(rejected, item)
			if ahead.current[kind][name] = r.current[kind][name]; r.current[kind][name] == nil {
				delete(ahead.current[kind], name)
			}
		}
	}
	return rejected
}

// outOfSight returns the approved entries that a file's maker would not have been shown: those
// that sessions switch on, and those that clients like it are known to lack.
func (r *review) outOfSight(ahead *Baseline, kind record.Kind) (kept []entry) {
	makers, known := ahead.current.views(kind), r.current.views(kind)
	for _, seen := range r.pending.Presence {
		if seen.Kind == kind {
			known = append(known, seen.View)
		}
	}
	likeMaker := func(view View) bool { return !view.has(inSession) && slices.ContainsFunc(makers, view.within) }
	for _, e := range r.current.entries(kind) {
		views := slices.Clone(e.views)
		for _, seen := range r.pending.Presence {
			if seen.Kind == kind && slices.Contains(seen.Names, e.Name) {
				views = append(views, seen.View)
			}
		}
		lacked := len(e.views) > 0 && slices.ContainsFunc(known, likeMaker) && !slices.ContainsFunc(views, likeMaker)
		if ahead.current[kind][e.Name] == nil && (lacked || allInSessions(views)) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (r *review) adoptAhead(ahead *Baseline, window time.Duration) {
	old, earlier := r.clone().current, r.previous
	for kind := range ahead.current {
		kept := r.outOfSight(ahead, kind)
		r.Add(kind, "")
		clear(r.current[kind])
		for _, e := range append(ahead.current.entries(kind), kept...) {
			// The views that list a name today go on expecting it. What a server says of
			// itself differs by revision, so that stays with the view that it was read by.
			for _, before := range old[kind][e.Name] {
				if kind != record.KindServer || len(ahead.current.views(kind)) == 0 {
					e.views = unite(e.views, before.views)
				}
			}
			r.current.add(e)
		}
	}
	r.previous, r.rolloutEnds = nil, time.Time{}
	if window == 0 {
		return
	}
	// A rollout that is still under way has old replicas of its own.
	for kind := range earlier {
		for _, e := range earlier.entries(kind) {
			old.add(e)
		}
	}
	maps.DeleteFunc(old, func(kind record.Kind, _ map[string][]entry) bool { return !ahead.Has(kind) && earlier[kind] == nil })
	if len(old) > 0 {
		r.previous, r.rolloutEnds = old, r.now.Add(window)
	}
}
