package baseline

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Reject ends the review of changes without adopting them. They raise no more
// findings, stay blocked under enforcement, and are left out of later approvals.
func Reject(path string, request Request) (Approved, error) {
	if len(request.Subjects) == 0 {
		return Approved{}, refuse(ErrInvalid, "name the definitions to reject")
	}
	return decide(path, request, false, func(r *review) (Approved, error) {
		version := r.version()
		if err := r.checkVersion(request.Version); err != nil {
			return Approved{}, err
		}
		items, err := r.choose(request, StateRejected, false)
		for i, item := range items {
			earlier := slices.Clone(r.decisions.on(item.Kind, item.Name))
			d := r.note(&items[i], StateRejected, request)
			// Other processes may have yet to hear that its approval was taken back.
			if at := slices.IndexFunc(earlier, func(old *storedDecision) bool { return old.Digest == item.Digest }); at >= 0 {
				d.Withdrawn, d.Views = earlier[at].Withdrawn, earlier[at].Views
			}
		}
		r.stamp(version)
		return Approved{Items: items}, err
	})
}

// Undo takes back the latest decision on each of the request's subjects or, with
// none, the latest decision of all. It returns the changes as they are now.
func Undo(path string, request Request) (Approved, error) {
	return decide(path, request, false, func(r *review) (Approved, error) {
		subjects := request.Subjects
		if len(subjects) == 0 {
			if subjects = r.latestDecided(); subjects == nil {
				return Approved{}, refuse(ErrUnknown, "there is no decision to undo")
			}
		}
		undone := Approved{Items: []Item{}}
		for i, subject := range subjects {
			if slices.Contains(subjects[:i], subject) {
				continue
			}
			items, err := r.withdraw(subject, request)
			if err != nil {
				return Approved{}, err
			}
			undone.Items = append(undone.Items, items...)
		}
		return undone, nil
	})
}

func (r *review) latestDecided() (subjects []Subject) {
	var latest *storedDecision
	for _, d := range slices.Backward(r.decisions.Decisions) {
		if d.State != StatePending && (latest == nil || d.Time.Equal(latest.Time)) {
			latest, subjects = d, append(subjects, Subject{d.Kind, d.Name})
		}
	}
	return subjects
}

// withdraw takes back what was last decided on a name, on however many of its versions.
func (r *review) withdraw(subject Subject, request Request) (items []Item, err error) {
	inForce := slices.DeleteFunc(slices.Clone(r.decisions.on(subject.Kind, subject.Name)), func(d *storedDecision) bool { return d.State == StatePending })
	if len(inForce) == 0 {
		if last := r.decisions.last(subject); last != nil {
			return nil, refuse(ErrDecided, "already undone: %s", last.Decision)
		}
		if r.pendingOf(subject) != nil || r.current[subject.Kind][subject.Name] != nil {
			return nil, refuse(ErrUnknown, "%s has no decision to undo", subject)
		}
		return nil, r.explainAbsence(subject)
	}
	last := *inForce[len(inForce)-1]
	batch := slices.DeleteFunc(inForce, func(d *storedDecision) bool { return !d.Time.Equal(last.Time) })
	if request.Digests != nil && !slices.ContainsFunc(batch, func(d *storedDecision) bool { return slices.Contains(request.Digests, d.Digest) }) {
		return nil, refuse(ErrDecided, "the latest decision is another: %s", last.Decision)
	}
	if last.State == StateApproved {
		if last.Left != r.approvedHash(subject) {
			return nil, refuse(ErrStale, "the baseline's entry for %s has changed since it was approved, so that cannot be undone", subject)
		}
		r.restore(subject, last.Replaced)
	}
	for _, d := range batch {
		if d.State == StateApproved {
			d.Withdrawn = r.now
		}
		d.Decision = Decision{Kind: d.Kind, Name: d.Name, Digest: d.Digest, State: StatePending, Actor: request.Actor, Reason: request.Reason, Time: r.now}
		d.Replaced = nil
		r.decisions.Decisions = append(slices.DeleteFunc(r.decisions.Decisions, func(other *storedDecision) bool { return other == d }), d)
	}
	r.decisions.index()
	for _, d := range batch {
		item, _ := r.compare(d.definition(), "")
		item.Kind, item.Name, item.Digest, item.State, item.Decision = d.Kind, d.Name, d.Digest, StatePending, &d.Decision
		item.Changes = append([]Change{}, item.Changes...)
		items = append(items, item)
	}
	return items, nil
}

// restore puts back a name's earlier entries, but for any that were rejected since.
func (r *review) restore(subject Subject, entries []fileEntry) {
	delete(r.current[subject.Kind], subject.Name)
	for _, stored := range entries {
		value, _ := wire.Parse(stored.Definition) // it was decoded as JSON
		if def := Define(subject.Kind, value); r.rejection(def) == nil {
			r.Add(subject.Kind, "")
			r.current.add(entry{def, stored.Views})
		}
	}
}

// approvedHash changes when the texts that are approved under a name do.
func (r *review) approvedHash(subject Subject) string {
	sum := sha256.New()
	for _, e := range r.current[subject.Kind][subject.Name] {
		sum.Write(e.JSON)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}
