package baseline

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// Files returns the paths of a baseline and of its pending changes and decisions.
func Files(path string) []string { return []string{path, pendingPath(path), DecisionsPath(path)} }

// Sighted returns the changes that await review, for a Report.
func Sighted(path string, drift configs.Drift) ([]byte, error) {
	j, pending, err := loadForReview(path, drift, false)
	if err != nil {
		return nil, err
	}
	if len(pending.settle(j)) == 0 {
		return nil, nil
	}
	return pending.encode(), nil
}

// Listed holds when a list was last served, under ListedKey.
type Listed map[string]time.Time

// ListedKey names a list and its caller. An exchange does not say what
// capabilities its client has, so those are left out.
func ListedKey(kind record.Kind, view View) string {
	return string(kind) + "/" + string(view.revision()) + "/" + view.identity()
}

// Report is what one replica of a fleet has seen of a target.
type Report struct {
	Replica string
	Sighted []byte
	Listed  Listed
}

// Gathered is a change that awaits review, and who serves it.
type Gathered struct {
	Item
	Serving []string
	// Others are the replicas that do not, with when they last listed to the same caller.
	Others map[string]time.Time
}

// Gather makes the replicas' changes this folder's, to be reviewed together.
// A change that only a departed replica saw stays, and counts as reverted once
// another has listed since.
func Gather(path string, drift configs.Drift, reports []Report) (all []Gathered, err error) {
	err = locked(path, func() error {
		j, pending, err := loadForReview(path, drift, false)
		if err != nil {
			return err
		}
		g := gathering{j, pending, reports, map[Subject][]*sighting{}, map[*sighting][]string{}}
		g.merge()
		for i, item := range pending.settle(j) {
			if item.State == StatePending {
				all = append(all, g.describe(item, pending.Sightings[i]))
			}
		}
		encoded := pending.encode()
		if saved, _ := os.ReadFile(pendingPath(path)); bytes.Equal(saved, encoded) {
			return nil
		}
		return textfile.Replace(pendingPath(path), encoded, fileMode)
	})
	return all, err
}

type gathering struct {
	judge
	pending   *pendingFile
	reports   []Report
	bySubject map[Subject][]*sighting
	// serving has an entry for each sighting that a replica reported, reverted or not.
	serving map[*sighting][]string
}

func (g gathering) merge() {
	for _, s := range g.pending.Sightings {
		g.bySubject[Subject{s.Kind, s.Name}] = append(g.bySubject[Subject{s.Kind, s.Name}], s)
	}
	for _, report := range g.reports {
		theirs, err := decodePending(report.Replica, report.Sighted)
		if err != nil {
			continue // it has seen no change, or runs a newer release
		}
		for _, s := range theirs.Sightings {
			g.add(report.Replica, s)
		}
		for _, seen := range theirs.Presence {
			g.pending.notePresence(seen.Kind, seen.View, seen.Names)
		}
	}
	for _, s := range g.pending.Sightings {
		if _, reported := g.serving[s]; !reported {
			s.Views = slices.DeleteFunc(s.Views, func(view View) bool {
				return slices.ContainsFunc(g.reports, func(r Report) bool { return r.Listed[ListedKey(s.Kind, view)].After(s.Seen) })
			})
		}
	}
	// The order is part of the version that an operator reviews.
	slices.SortStableFunc(g.pending.Sightings, func(a, b *sighting) int {
		return cmp.Or(a.Seen.Compare(b.Seen), cmp.Compare(a.Name, b.Name))
	})
}

func (g gathering) add(replica string, theirs *sighting) {
	subject, views := Subject{theirs.Kind, theirs.Name}, theirs.Views
	variants, ours := g.bySubject[subject], theirs
	if at := slices.IndexFunc(variants, func(s *sighting) bool { return g.same(s.definition(), theirs.definition()) }); at >= 0 {
		ours = variants[at]
	} else if len(variants) < maxServedVariants && len(g.pending.Sightings) < maxSightings*len(Sections) {
		g.bySubject[subject], g.pending.Sightings = append(variants, ours), append(g.pending.Sightings, ours)
	}
	if _, reported := g.serving[ours]; !reported {
		g.serving[ours], ours.Views = nil, nil
	}
	if !theirs.First.has(newClient) && ours.First.has(newClient) {
		ours.First = ours.First.without(newClient)
	}
	// A change that came again after a review must not be settled by that review.
	if g.reviewedSince(ours) && theirs.Seen.After(ours.Seen) {
		ours.Seen = theirs.Seen
	}
	if ours.Views = unite(ours.Views, views); len(views) > 0 {
		g.serving[ours] = append(g.serving[ours], replica)
	}
}

func (g gathering) describe(item Item, s *sighting) Gathered {
	gathered := Gathered{item, g.serving[s], map[string]time.Time{}}
	for _, report := range g.reports {
		for _, view := range s.Views {
			listed := report.Listed[ListedKey(s.Kind, view)]
			if !slices.Contains(gathered.Serving, report.Replica) && listed.After(gathered.Others[report.Replica]) {
				gathered.Others[report.Replica] = listed
			}
		}
	}
	return gathered
}
