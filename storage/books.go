package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/books"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/storage/internal/traffic"
)

const maxPoints = 2000

// keeper keeps a store's [books.Books].
type keeper struct{ *Store }

func init() {
	books.Of = func(store any) books.Books { return keeper{store.(*Store)} }
}

func (s keeper) Targets() []string {
	targets, trafficErr := s.traffic.Targets()
	scans, stateErr := s.state.Scans("")
	if err := errors.Join(trafficErr, stateErr); err != nil {
		s.logger.Warn("could not list every stored target", "error", err)
	}
	for _, scan := range scans {
		targets = append(targets, scan.Target)
	}
	targets = append(targets, s.state.Targets()...)
	slices.Sort(targets)
	return slices.Compact(targets)
}

func (s keeper) Stats() books.Stats {
	recording, err := s.traffic.Stats()
	if err != nil {
		s.logger.Warn("could not measure the recording", "error", err)
	}
	return books.Stats{
		Exchanges: recording.Exchanges, LastID: recording.LastID, Oldest: recording.Oldest,
		TrafficBytes: recording.Size, UsedBytes: recording.Used, MaxBytes: s.maxSize,
		StateBytes: s.state.Size(), SetAside: s.countSetAside(),
	}
}

func (s keeper) countSetAside() int64 {
	// A folder that cannot be read shows in every other way.
	recordings, _ := fs.Glob(os.DirFS(s.dir), trafficFile+".damaged-*")
	spools, _ := fs.Glob(os.DirFS(spool.Folder(s.dir)), "*.damaged")
	return int64(len(recordings) + len(spools))
}

func (s keeper) Series(target string, since time.Time, step time.Duration) ([]books.Point, error) {
	now, epoch := time.Now(), time.Unix(0, 0).UTC()
	span := min(max(now.Sub(since), 0), now.Sub(epoch))
	step = min(max(step, span/(maxPoints-2), 1), now.Sub(epoch))
	step = (step + traffic.Resolution - 1).Truncate(traffic.Resolution)
	start := epoch.Add((now.Sub(epoch) - span).Truncate(step))

	tallies := make([]traffic.Tally, now.Sub(start)/step+1)
	if err := s.traffic.Series(target, start, step, tallies); err != nil {
		return nil, err
	}
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	points := make([]books.Point, len(tallies))
	for i := range tallies {
		tally := &tallies[i]
		points[i] = books.Point{
			Time: start.Add(time.Duration(i) * step), Calls: tally.Calls, Errors: tally.Errors,
			MeanMS: milliseconds(tally.Mean()), P50MS: milliseconds(tally.Quantile(0.5)), P95MS: milliseconds(tally.Quantile(0.95)),
		}
	}
	return points, nil
}

func (s keeper) Overflows() []books.Overflow {
	overflows := s.state.Overflows()
	slices.SortFunc(overflows, func(a, b books.Overflow) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Origin, b.Origin))
	})
	return overflows
}

func (s keeper) SaveScan(scan books.Scan) error {
	if scan.ID == "" || scan.Target == "" {
		return errors.New("a scan needs an id and a target")
	}
	return stateError(s.dir, s.state.SaveScan(scan))
}

func (s keeper) Scan(id string) (books.Scan, error) {
	scan, err := s.state.Scan(id)
	return scan, stateError(s.dir, err)
}

func (s keeper) Scans(target string) ([]books.Scan, error) {
	scans, err := s.state.Scans(target)
	return scans, stateError(s.dir, err)
}

func (s keeper) Audit(entry books.AuditEntry) error {
	entry.Time = cmp.Or(entry.Time, time.Now()).UTC()
	return stateError(s.dir, s.state.Audit(entry))
}

func (s keeper) AuditLog(before uint64, limit int) ([]books.AuditEntry, error) {
	entries, err := s.state.AuditLog(cmp.Or(before, math.MaxUint64), pageSize(limit))
	return entries, stateError(s.dir, err)
}
