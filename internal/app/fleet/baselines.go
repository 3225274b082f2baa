package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	agreementsFile   = "agreed.json"
	agreementsFormat = 1
)

type agreements struct {
	Format  int                  `json:"mcpvigil_agreed"`
	Targets map[string]agreement `json:"targets"`
}

// agreement is the last baseline that this member had in common with the fleet.
// It tells an approval that was made here from a file that is merely out of date.
type agreement struct {
	Version    string        `json:"version"`
	Generation uint64        `json:"generation"`
	Kinds      []record.Kind `json:"kinds"`
}

func (d *decisions) loadAgreements() error {
	path := d.path(agreementsFile)
	saved, err := textfile.ReadIfExists(path)
	var file agreements
	fault := json.Unmarshal(saved, &file)
	if file.Format > agreementsFormat {
		return fmt.Errorf("%s was %w", path, baseline.ErrNewerFormat)
	}
	if d.agreed = file.Targets; fault != nil || d.agreed == nil {
		d.agreed = map[string]agreement{} // as for a member that is new
	}
	return err
}

func (d *decisions) agree(target string, b *baseline.Baseline, generation uint64) error {
	agreed := agreement{Version: b.Version(), Generation: generation}
	if before := d.agreed[target]; before.Version == agreed.Version && before.Generation == generation {
		return nil
	}
	for _, section := range baseline.Sections {
		if b.Has(section.Kind) {
			agreed.Kinds = append(agreed.Kinds, section.Kind)
		}
	}
	d.agreed[target] = agreed
	encoded, err := json.Marshal(agreements{agreementsFormat, d.agreed})
	if err != nil {
		return err
	}
	return textfile.Replace(d.path(agreementsFile), encoded, 0o600)
}

func decodeBaseline(name string, content []byte) (*baseline.Baseline, error) {
	if content == nil {
		return new(baseline.Baseline), nil
	}
	return baseline.Decode(name, content)
}

// shareBaseline settles each kind of list once: a replica can add a kind that
// the fleet has not learnt, and only a collector can change one.
func (d *decisions) shareBaseline(target string, write writer) error {
	key, path := baselineKey+token(target), baseline.Path(d.Dir, target)
	shared := d.shared[key]
	saved, err := textfile.ReadIfExists(path)
	if err != nil || (saved == nil && shared.Content == nil) {
		return err
	}
	ours, ourErr := decodeBaseline(path, saved)
	theirs, theirErr := decodeBaseline("the fleet's baseline", shared.Content)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}

	var generation uint64
	if agreed := d.agreed[target]; ours.Version() == agreed.Version {
		generation = agreed.Generation
	} else if d.collector != nil && saved != nil {
		generation = max(agreed.Generation, shared.Generation) + 1
	}
	settled := theirs.Completed(ours)
	if saved != nil && (shared.Content == nil || generation > shared.Generation || (generation == shared.Generation && d.collector != nil)) {
		settled = ours.Completed(theirs)
	}
	generation = max(generation, shared.Generation)
	if shared.Content == nil || generation > shared.Generation || settled.Version() != theirs.Version() {
		if err := write(key, document{Target: target, Generation: generation, Content: settled.Encode()}); err != nil {
			return err
		}
	}
	if saved == nil || settled.Version() != ours.Version() {
		if err := d.install(target, saved, ours, settled); err != nil {
			return err
		}
	}
	return d.agree(target, settled, generation)
}

func (d *decisions) install(target string, saved []byte, ours, settled *baseline.Baseline) error {
	err := d.resolving(target, func() error {
		swapped, err := baseline.Swap(baseline.Path(d.Dir, target), saved, settled)
		if err == nil && !swapped {
			return errConflict
		}
		return err
	})
	if err == nil && d.replica != nil {
		d.judgeUnsettled(target, d.Trackers.For(d.Dir, target), ours)
	}
	return err
}

// resolving runs a change of a target's files, and has a replica resolve the findings that it settles.
func (d *decisions) resolving(target string, change func() error) error {
	if d.replica == nil {
		return change()
	}
	tracker := d.Trackers.For(d.Dir, target)
	before := tracker.Open()
	if err := change(); err != nil {
		return err
	}
	after := tracker.Open()
	for subject := range before {
		if !after[subject] {
			d.approved = append(d.approved, record.Recheck{
				Time: time.Now(), Target: target, Origin: record.OriginLive, Rules: baseline.Rules, Kind: subject.Kind, Subjects: []string{subject.Name},
			})
		}
	}
	return nil
}

// resolveApproved closes what this replica reported between an approval and
// hearing of it, even if no more traffic comes. It lets those findings go first.
func (d *decisions) resolveApproved() {
	if count := len(d.approved); count > 0 && time.Since(d.approved[count-1].Time) > time.Second {
		_ = d.Commit(record.Batch{Rechecks: d.approved}) // else the next listing does it
		d.approved = nil
	}
}

// judgeUnsettled takes what a replica learnt before it heard of the fleet's
// baseline for what it was: a listing, which may be drift.
func (d *decisions) judgeUnsettled(target string, tracker *baseline.Tracker, learnt *baseline.Baseline) {
	var batch record.Batch
	for _, section := range baseline.Sections {
		if learnt.Has(section.Kind) && !slices.Contains(d.agreed[target].Kinds, section.Kind) {
			items, _ := tracker.Observe(learnt.Listing(section.Kind))
			batch.Findings = append(batch.Findings, driftFindings(target, items, d.Config().Rules)...)
		}
	}
	if err := d.Commit(batch); err != nil {
		d.Logger.Warn("fleet: drift will be reported at the next listing", "target", target, "error", err)
	}
}
