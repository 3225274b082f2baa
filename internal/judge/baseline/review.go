package baseline

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// shownDecisions is how many of the latest decisions a Pending has.
const shownDecisions = 50

// Pending is what awaits review.
type Pending struct {
	// Version names these changes, for Approval.
	Version string `json:"version"`
	// Baseline is the version of the baseline that they depart from.
	Baseline    string    `json:"baseline"`
	RolloutEnds time.Time `json:"rollout_ends,omitzero"`
	Items       []Item    `json:"items"`
	// Rejected holds the rejected changes that are still served.
	Rejected []Item `json:"rejected,omitempty"`
	// Decisions holds the latest that can be undone, newest first.
	Decisions []Decision `json:"decisions,omitempty"`
}

// Review returns the changes that were seen and not yet approved. The error
// for a target without a baseline is fs.ErrNotExist.
func Review(path string, drift configs.Drift) (Pending, error) {
	r, err := openReview(path, drift, false)
	if err != nil {
		return Pending{}, err
	}
	pending := Pending{Version: r.version(), Baseline: r.Version(), Items: r.inState(StatePending)}
	pending.Rejected = slices.DeleteFunc(r.inState(StateRejected), func(item Item) bool { return item.Reverted })
	if r.rollingOut() {
		pending.RolloutEnds = r.rolloutEnds
	}
	listed := map[Subject]bool{}
	for _, d := range slices.Backward(r.decisions.Decisions) {
		subject := Subject{d.Kind, d.Name}
		if d.State != StatePending && !listed[subject] && len(pending.Decisions) < shownDecisions {
			listed[subject], pending.Decisions = true, append(pending.Decisions, d.Decision)
		}
	}
	return pending, nil
}

// loadForReview reads a baseline and its pending changes. If optional is set, a missing baseline is an empty one.
func loadForReview(path string, drift configs.Drift, optional bool) (judge, *pendingFile, error) {
	b, err := Load(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		b = new(Baseline)
	} else if err != nil {
		return judge{}, nil, err
	}
	ignore, ignoreErr := NewIgnore(drift)
	decisions, err := loadDecisions(path)
	if err := errors.Join(ignoreErr, err); err != nil {
		return judge{}, nil, err
	}
	pending := new(pendingFile)
	saved, err := textfile.ReadIfExists(pendingPath(path))
	if err == nil && saved != nil {
		pending, err = decodePending(pendingPath(path), saved)
	}
	return judge{b, decisions, ignore, time.Now().UTC()}, pending, err
}

// review is a target's files, read in order to show or to change them.
type review struct {
	judge
	pending *pendingFile
	items   []Item
}

func openReview(path string, drift configs.Drift, optional bool) (*review, error) {
	j, pending, err := loadForReview(path, drift, optional)
	if err != nil {
		return nil, err
	}
	// Decisions are told apart and ordered by their times, whatever the clock does.
	if all := j.decisions.Decisions; len(all) > 0 && !j.now.After(all[len(all)-1].Time) {
		j.now = all[len(all)-1].Time.Add(time.Nanosecond)
	}
	r := &review{judge: j, pending: pending}
	r.settle()
	return r, nil
}

func (r *review) settle() {
	r.items = r.pending.settle(r.judge)
	bySubject := groupBySubject(r.inState(StatePending))
	for i, item := range r.items {
		if item.State != StatePending {
			continue
		}
		r.items[i].Offer = r.offer(item, bySubject[item.Subject()])
		for _, d := range r.decisions.on(item.Kind, item.Name) {
			if d.State == StateRejected {
				r.items[i].Decision = &d.Decision
			}
		}
	}
}

func groupBySubject(items []Item) map[Subject][]Item {
	bySubject := map[Subject][]Item{}
	for _, item := range items {
		bySubject[item.Subject()] = append(bySubject[item.Subject()], item)
	}
	return bySubject
}

func (r *review) inState(state State) []Item {
	return slices.DeleteFunc(slices.Clone(r.items), func(item Item) bool { return item.State != state })
}

// version names what an approval would adopt. Resources are left out, or a
// list that changes by nature would make every review stale.
func (r *review) version() string {
	sum := sha256.New()
	for _, item := range r.inState(StatePending) {
		if item.Kind != record.KindResource {
			fmt.Fprintf(sum, "%s %q %q %t\n", item.Kind, item.Name, item.After, !item.Reverted)
		}
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// Approved is what an approval, a rejection or an undo did.
type Approved struct {
	// Version is that of the new baseline.
	Version     string    `json:"version"`
	RolloutEnds time.Time `json:"rollout_ends,omitzero"`
	Items       []Item    `json:"items"`
	// Rejected holds what an approval left out, because it was rejected earlier.
	Rejected []Item `json:"rejected,omitempty"`
	// Rechecks resolve the findings of what no longer awaits review.
	Rechecks []record.Recheck `json:"-"`
}

// decide runs one change of a target's files under their lock. Running trackers notice within a second.
func decide(path string, request Request, optional bool, change func(*review) (Approved, error)) (decided Approved, err error) {
	err = locked(path, func() error {
		r, err := openReview(path, request.Drift, optional)
		if err != nil {
			return err
		}
		if !r.rollingOut() {
			r.previous, r.rolloutEnds = nil, time.Time{}
		}
		if decided, err = change(r); err != nil {
			return err
		}
		r.decisions.index()
		r.items = r.pending.settle(r.judge)
		decided.Version, decided.RolloutEnds = r.Version(), r.rolloutEnds
		decided.Rechecks = rechecks(request.Target, r.now, r.inState(StatePending))
		return r.save(path)
	})
	return decided, err
}

// save writes the pending file last: after a crash, the other two settle it.
func (r *review) save(path string) error {
	if err := os.MkdirAll(filepath.Dir(DecisionsPath(path)), 0o700); err != nil {
		return err
	}
	if err := textfile.Replace(DecisionsPath(path), r.decisions.encode(), fileMode); err != nil {
		return err
	}
	if err := textfile.Replace(path, r.Encode(), fileMode); err != nil {
		return err
	}
	return textfile.Replace(pendingPath(path), r.pending.encode(), fileMode)
}

// note records a decision on an item in place of any earlier one on the same
// text. An earlier approval that still has an effect stays beside a new one.
func (r *review) note(item *Item, state State, request Request) *storedDecision {
	d := &storedDecision{Definition: item.After, Decision: Decision{
		Kind: item.Kind, Name: item.Name, Digest: item.Digest, State: state, Actor: request.Actor, Reason: request.Reason, Time: r.now,
	}}
	r.decisions.Decisions = append(slices.DeleteFunc(r.decisions.Decisions, func(old *storedDecision) bool {
		return old.Kind == d.Kind && old.Name == d.Name && r.same(old.definition(), d.definition()) &&
			(state != StateApproved || old.State != StateApproved || !old.lasting())
	}), d)
	item.State, item.Decision = state, &d.Decision
	return d
}

// rechecks resolve every drift finding but those of the items that stay open.
func rechecks(target string, now time.Time, open []Item) []record.Recheck {
	var all []record.Recheck
	for _, section := range Sections {
		recheck := record.Recheck{
			Time: now, Target: target, Origin: record.OriginLive, Kind: section.Kind, AllSubjects: true,
			Rules: Rules,
		}
		for _, item := range open {
			if item.Kind == section.Kind {
				recheck.Except = append(recheck.Except, item.Name)
			}
		}
		all = append(all, recheck)
	}
	return all
}
