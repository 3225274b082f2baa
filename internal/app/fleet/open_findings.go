package fleet

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// reportLasts is how long a replica that has not listed again is believed to show the same.
	reportLasts     = time.Hour
	maxOpenFindings = 20_000
)

// openFindings remembers which replicas show each finding about state. Without it
// every listing of a sound replica would resolve what a tampered one shows.
// It belongs to the goroutine that collects.
type openFindings map[string]*reporters // by finding id

type reporters struct {
	finding record.Finding
	seen    map[string]time.Time // by a replica's run
}

// filterRechecks makes a batch's rechecks leave open the findings that other running replicas still show.
func (w openFindings) filterRechecks(batch *record.Batch, isRunning func(run string) bool) {
	writer, isReplica := strings.CutPrefix(batch.Writer, ownWriter)
	if !isReplica {
		return
	}
	run, _, _ := strings.Cut(writer, "/")
	for _, f := range batch.Findings {
		// Drift ends by an approval, which speaks for the whole fleet.
		if f.Lifetime != record.LifetimeState || strings.HasPrefix(f.Rule, "drift/") || (w[f.ID] == nil && len(w) >= maxOpenFindings) {
			continue
		}
		if w[f.ID] == nil {
			about := record.Finding{Rule: f.Rule, Target: f.Target, Origin: f.Origin, Kind: f.Kind, Subject: f.Subject}
			w[f.ID] = &reporters{about, map[string]time.Time{}}
		}
		w[f.ID].seen[run] = f.LastSeen
	}
	for i := range batch.Rechecks {
		recheck := &batch.Rechecks[i]
		for id, t := range w {
			if !covers(recheck, &t.finding) || !t.seen[run].Before(recheck.Time) {
				continue
			}
			maps.DeleteFunc(t.seen, func(other string, at time.Time) bool {
				return other == run || recheck.Time.Sub(at) > reportLasts || !isRunning(other)
			})
			if len(t.seen) == 0 {
				delete(w, id)
			} else {
				recheck.Spare = append(recheck.Spare, id)
			}
		}
	}
}

func covers(r *record.Recheck, f *record.Finding) bool {
	listed := r.Subjects
	if r.AllSubjects {
		listed = r.Except
	}
	return r.Target == f.Target && (r.Origin == "" || r.Origin == f.Origin) && (r.Kind == "" || r.Kind == f.Kind) &&
		slices.Contains(r.Rules, f.Rule) && slices.Contains(listed, f.Subject) != r.AllSubjects
}
