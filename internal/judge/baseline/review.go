package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// ErrStale is the error for approving a version that is no longer the latest.
var ErrStale = errors.New("the server has changed again since that version; review it anew")

// Pending is what awaits review.
type Pending struct {
	// Version names these changes, for Approval.
	Version string `json:"version"`
	// Baseline is the version of the baseline that they depart from.
	Baseline    string    `json:"baseline"`
	RolloutEnds time.Time `json:"rollout_ends,omitzero"`
	Items       []Item    `json:"items"`
}

// Review returns the changes that were seen and not yet approved. The error
// for a target without a baseline is fs.ErrNotExist.
func Review(path string, drift configs.Drift) (Pending, error) {
	j, pending, err := loadForReview(path, drift, false)
	if err != nil {
		return Pending{}, err
	}
	review := Pending{Version: pending.version(), Baseline: j.Version()}
	review.Items = pending.settle(j)
	if j.rollingOut() {
		review.RolloutEnds = j.rolloutEnds
	}
	return review, nil
}

// loadForReview reads a baseline and its pending changes. If optional is set, a missing baseline is an empty one.
func loadForReview(path string, drift configs.Drift, optional bool) (judge, *pendingFile, error) {
	b, err := Load(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		b = new(Baseline)
	} else if err != nil {
		return judge{}, nil, err
	}
	ignore, err := NewIgnore(drift)
	if err != nil {
		return judge{}, nil, err
	}
	pending := new(pendingFile)
	saved, err := textfile.ReadIfExists(pendingPath(path))
	if err == nil && saved != nil {
		pending, err = decodePending(pendingPath(path), saved)
	}
	return judge{b, ignore, time.Now().UTC()}, pending, err
}

// Approval says what to approve. The zero Approval accepts the latest that was seen.
type Approval struct {
	// Target names the findings that the approval resolves.
	Target string
	// Drift is the target's setting, as given to Review.
	Drift configs.Drift
	// Version, if set, is the Pending version that was reviewed.
	Version string
	// Ahead is approved in place of what was seen. It replaces the kinds that
	// it has, and the old ones hold as well for Window.
	Ahead  *Baseline
	Window time.Duration
}

// Approved is what an approval did.
type Approved struct {
	// Version is that of the new baseline.
	Version     string    `json:"version"`
	RolloutEnds time.Time `json:"rollout_ends,omitzero"`
	Items       []Item    `json:"items"`
	// Rechecks resolve the findings of what no longer awaits review.
	Rechecks []record.Recheck `json:"-"`
}

// Approve changes the baseline. Running trackers notice within a second.
func Approve(path string, approval Approval) (approved Approved, err error) {
	if approval.Window < 0 || (approval.Window > 0 && approval.Ahead == nil) {
		return Approved{}, errors.New("a rollout window must be positive, and needs a file to approve ahead")
	}
	err = locked(path, func() error {
		approved, err = approve(path, approval)
		return err
	})
	return approved, err
}

func approve(path string, approval Approval) (Approved, error) {
	j, pending, err := loadForReview(path, approval.Drift, approval.Ahead != nil)
	if err != nil {
		return Approved{}, err
	}
	if latest := pending.version(); approval.Version != "" && approval.Version != latest {
		return Approved{}, fmt.Errorf("%w (reviewed %s, latest %s)", ErrStale, approval.Version, latest)
	}
	approved := Approved{Items: pending.settle(j)}
	next := judge{j.clone(), j.ignore, j.now}
	if !j.rollingOut() {
		next.previous, next.rolloutEnds = nil, time.Time{}
	}
	if approval.Ahead != nil {
		next.adoptAhead(approval.Ahead, approval.Window)
		for kind := range approval.Ahead.current {
			j.Add(kind, "") // a kind that was never learnt is approved as all new
		}
		approved.Items = Diff(j.Baseline, next.Baseline, j.ignore)
	} else if len(approved.Items) > 0 {
		next.adoptSeen(pending)
	}
	approved.Version, approved.RolloutEnds = next.Version(), next.rolloutEnds
	approved.Rechecks = rechecks(approval.Target, j.now, pending.settle(next))
	// The baseline goes first: after a crash between the two, it settles the pending file.
	if err := textfile.Replace(path, next.Encode(), fileMode); err != nil {
		return Approved{}, err
	}
	return approved, textfile.Replace(pendingPath(path), pending.encode(), fileMode)
}

// adoptSeen approves what the server shows now. A variant that other views were
// approved to see stays, so a server that words a tool by caller settles down.
func (j judge) adoptSeen(pending *pendingFile) {
	served := slices.DeleteFunc(pending.Sightings, func(s *sighting) bool { return len(s.Views) == 0 })
	pending.Sightings, j.reviewed = nil, j.now
	changed := entrySet{}
	for _, s := range served {
		variants := j.current[s.Kind][s.Name]
		kept := slices.DeleteFunc(slices.Clone(variants), func(e entry) bool {
			return len(e.views) == 0 || slices.ContainsFunc(s.Views, func(view View) bool {
				return slices.Contains(e.views, view) || (len(variants) == 1 && pending.hasShown(s.Kind, view, s.Name))
			})
		})
		j.current[s.Kind][s.Name] = kept[max(0, len(kept)-maxVariants):]
		if len(kept) == 0 {
			delete(j.current[s.Kind], s.Name)
		}
		changed.add(entry{Definition: s.definition()})
	}
	for _, s := range served {
		if s.Definition != nil {
			j.current.add(entry{s.definition(), unite(s.Views, nil)})
		}
	}
	pending.forget(func(kind record.Kind, name string) bool { return changed[kind][name] != nil })
}

func (j judge) adoptAhead(ahead *Baseline, window time.Duration) {
	old, earlier := j.clone().current, j.previous
	for kind := range ahead.current {
		j.current[kind] = map[string][]entry{}
		for _, e := range ahead.current.entries(kind) {
			// The views that list a name today go on expecting it.
			for _, before := range old[kind][e.Name] {
				e.views = unite(e.views, before.views)
			}
			j.current.add(e)
		}
	}
	j.previous, j.rolloutEnds = nil, time.Time{}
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
		j.previous, j.rolloutEnds = old, j.now.Add(window)
	}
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
