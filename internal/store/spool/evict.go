package spool

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// The folder holds folderShare times one writer's limit.
	folderShare = 4
	// Every file counts as at least this share of the folder, which bounds their number.
	maxFiles = 4096

	evictedReason = "spool_full"
	maxRechecks   = 256
)

func (w *Writer) charge(f file) int64 { return max(f.size, folderShare*w.limit/maxFiles) }

func (w *Writer) folderSize(files []file) (size int64) {
	for _, f := range files {
		size += w.charge(f)
	}
	return size
}

// makeRoom keeps the folder within limit when nothing drains it, by evicting
// the oldest finished segments of other writers.
func (w *Writer) makeRoom(needed, limit int64) error {
	if files, err := list(w.dir); err != nil || w.folderSize(files)+needed <= limit {
		return err
	}
	lock := flock.New(filepath.Join(w.dir, folderLock))
	defer lock.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return errors.Join(ErrFull, err)
	}
	files, err := list(w.dir)
	excess := w.folderSize(files) + needed - limit
	if err != nil || excess <= 0 {
		return err
	}

	// The salvage needs room too, and a little more saves the next segment an eviction.
	salvageRoom := w.limit / 16
	victims, s, freed := w.chooseVictims(files, excess+3*salvageRoom)
	if freed < excess+salvageRoom {
		return ErrFull
	}
	if err := errors.Join(w.write(s.encode(int(salvageRoom))), w.finish()); err != nil {
		return err
	}
	for _, path := range victims {
		err = errors.Join(err, remove(path))
	}
	return err
}

func (w *Writer) chooseVictims(files []file, wanted int64) (victims []string, s *salvage, freed int64) {
	s = &salvage{findings: map[string]record.Finding{}}
	for _, f := range files {
		if _, ours := w.finished[f.path]; ours || f.damaged || freed >= wanted {
			continue
		}
		if finished, _ := isFinished(f.path); !finished {
			continue
		}
		if c, err := read(f.path, true, codec.DecodeBatch); err == nil && !c.damaged && !c.newer {
			for _, entry := range c.batches {
				s.add(entry.Batch)
			}
			victims, freed = append(victims, f.path), freed+w.charge(f)
		}
	}
	return victims, s, freed
}

// salvage is what outlives evicted segments: their findings, and gaps for their exchanges.
type salvage struct {
	findings map[string]record.Finding
	rechecks []record.Recheck
	gaps     []record.Gap
}

func (s *salvage) add(batch record.Batch) {
	for _, ex := range batch.Exchanges {
		s.gaps = AddGap(s.gaps, record.Gap{Target: ex.Target, From: ex.Time, To: ex.Time.Add(ex.Duration), Count: 1, Reason: evictedReason})
	}
	for _, gap := range batch.Gaps {
		s.gaps = AddGap(s.gaps, gap)
	}
	for _, finding := range batch.Findings {
		finding.Count = max(finding.Count, 1)
		if old, known := s.findings[finding.ID]; known {
			count := old.Count + finding.Count
			first, last := span(old.FirstSeen, old.LastSeen, finding.FirstSeen, finding.LastSeen)
			if cmp.Or(cmp.Compare(old.Severity.Rank(), finding.Severity.Rank()), old.LastSeen.Compare(finding.LastSeen)) > 0 {
				finding = old
			}
			finding.Count, finding.FirstSeen, finding.LastSeen = count, first, last
		}
		s.findings[finding.ID] = finding
	}
	s.rechecks = append(s.rechecks, batch.Rechecks...)
	s.rechecks = s.rechecks[max(0, len(s.rechecks)-maxRechecks):]
}

// AddGap adds a gap to those of a batch, which has one for each target and reason.
func AddGap(gaps []record.Gap, gap record.Gap) []record.Gap {
	at := slices.IndexFunc(gaps, func(old record.Gap) bool { return old.Target == gap.Target && old.Reason == gap.Reason })
	if at < 0 {
		return append(gaps, gap)
	}
	gaps[at].Count += gap.Count
	gaps[at].From, gaps[at].To = span(gaps[at].From, gaps[at].To, gap.From, gap.To)
	return gaps
}

func span(times ...time.Time) (first, last time.Time) {
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

// encode gives up rechecks, and then the mildest findings, to stay within size.
func (s *salvage) encode(size int) []byte {
	batch := record.Batch{
		Writer: "salvage-" + rand.Text(), Sequence: 1, Rechecks: s.rechecks, Gaps: s.gaps,
		Findings: slices.SortedFunc(maps.Values(s.findings), func(a, b record.Finding) int {
			return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), b.LastSeen.Compare(a.LastSeen))
		}),
	}
	for {
		frame := codec.EncodeBatch(batch)
		switch {
		case headSize+len(frame) <= size || len(batch.Rechecks)+len(batch.Findings) == 0:
			return frame
		case len(batch.Rechecks) > 0:
			batch.Rechecks = batch.Rechecks[(len(batch.Rechecks)+1)/2:]
		default:
			batch.Findings = batch.Findings[:len(batch.Findings)*3/4]
		}
	}
}
