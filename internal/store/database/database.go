// Package database is the part of a store that the daemon needs and an embedder
// does not. A storage.Store carries its DB in a private.Field.
package database

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
)

// The store's files in the data folder.
const (
	TrafficFile = "traffic.db"
	StateFile   = "state.db"
)

const (
	// MaxPoints bounds a Series.
	MaxPoints       = 2000
	defaultPageSize = 100
	// MaxPageSize is the most that one page of a query holds.
	MaxPageSize = 10_000
)

// DB reads and writes the open files of a data folder. It is safe for concurrent use.
type DB struct {
	dir     string
	maxSize int64
	logger  *slog.Logger
	state   *state.File
	traffic *traffic.File
}

// New returns the DB of two open files, which the caller closes.
func New(dir string, maxSize int64, stateFile *state.File, trafficFile *traffic.File, logger *slog.Logger) *DB {
	return &DB{dir, maxSize, logger, stateFile, trafficFile}
}

// Targets names, in order, the targets that have traffic, findings or scans.
func (db *DB) Targets() []string {
	targets, trafficErr := db.traffic.Targets()
	scans, stateErr := db.state.Scans("")
	if err := errors.Join(trafficErr, stateErr); err != nil {
		db.logger.Warn("could not list every stored target", "error", err)
	}
	for _, scan := range scans {
		targets = append(targets, scan.Target)
	}
	targets = append(targets, db.state.Targets()...)
	slices.Sort(targets)
	return slices.Compact(targets)
}

// Stats describes a store.
type Stats struct {
	Exchanges uint64    `json:"exchanges"`
	LastID    uint64    `json:"last_id"`
	Oldest    time.Time `json:"oldest,omitzero"`
	// TrafficBytes is the recording's size on disk, which stays within MaxBytes.
	TrafficBytes int64 `json:"traffic_bytes"`
	// UsedBytes is the part that holds data. Retention keeps it at four fifths of MaxBytes.
	UsedBytes  int64 `json:"used_bytes"`
	MaxBytes   int64 `json:"max_bytes"`
	StateBytes int64 `json:"state_bytes"`
	// SetAside counts the damaged recordings and spool files that lie in the data folder.
	SetAside int64 `json:"set_aside"`
}

// Stats is cheap enough for every metrics scrape.
func (db *DB) Stats() Stats {
	recording, err := db.traffic.Stats()
	if err != nil {
		db.logger.Warn("could not measure the recording", "error", err)
	}
	return Stats{
		Exchanges: recording.Exchanges, LastID: recording.LastID, Oldest: recording.Oldest,
		TrafficBytes: recording.Size, UsedBytes: recording.Used, MaxBytes: db.maxSize,
		StateBytes: db.state.Size(), SetAside: db.countSetAside(),
	}
}

func (db *DB) countSetAside() int64 {
	// A folder that cannot be read shows in every other way.
	recordings, _ := fs.Glob(os.DirFS(db.dir), TrafficFile+".damaged-*")
	spools, _ := fs.Glob(os.DirFS(spool.Folder(db.dir)), "*.damaged")
	return int64(len(recordings) + len(spools))
}

// Point counts the live requests that began in one step of a series.
type Point struct {
	Time   time.Time `json:"time"`
	Calls  int64     `json:"calls"`
	Errors int64     `json:"errors"`
	// Latencies leave out standing streams. The quantiles are right to within a tenth.
	MeanMS float64 `json:"mean_ms"`
	P50MS  float64 `json:"p50_ms"`
	P95MS  float64 `json:"p95_ms"`
}

// Series returns a point for every step from since until now, for one target or,
// with an empty name, for all. The step is rounded up to a multiple of ten
// seconds, and further if there would be over 2,000 points.
func (db *DB) Series(target string, since time.Time, step time.Duration) ([]Point, error) {
	now, epoch := time.Now(), time.Unix(0, 0).UTC()
	span := min(max(now.Sub(since), 0), now.Sub(epoch))
	step = min(max(step, span/(MaxPoints-2), 1), now.Sub(epoch))
	step = (step + traffic.Resolution - 1).Truncate(traffic.Resolution)
	start := epoch.Add((now.Sub(epoch) - span).Truncate(step))

	steps := make([]traffic.Counts, now.Sub(start)/step+1)
	if err := db.traffic.Series(target, start, step, steps); err != nil {
		return nil, err
	}
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	points := make([]Point, len(steps))
	for i := range steps {
		counts := &steps[i]
		points[i] = Point{
			Time: start.Add(time.Duration(i) * step), Calls: counts.Calls, Errors: counts.Errors,
			MeanMS: milliseconds(counts.Mean()), P50MS: milliseconds(counts.Quantile(0.5)), P95MS: milliseconds(counts.Quantile(0.95)),
		}
	}
	return points, nil
}

// Overflows lists the caps that were hit within the quiet period. It reads memory only.
func (db *DB) Overflows() []state.Overflow {
	overflows := db.state.Overflows()
	slices.SortFunc(overflows, func(a, b state.Overflow) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Origin, b.Origin))
	})
	return overflows
}

// SaveScan stores a scan, or replaces the one with its id. A target keeps its
// last 20 and its last whole one. The scan's findings join the others only
// when they are appended in a batch.
func (db *DB) SaveScan(scan state.Scan) error {
	if scan.ID == "" || scan.Target == "" {
		return errors.New("a scan needs an id and a target")
	}
	return StateError(db.dir, db.state.SaveScan(scan))
}

// Scan returns a scan with its result, or ErrNotFound.
func (db *DB) Scan(id string) (state.Scan, error) {
	scan, err := db.state.Scan(id)
	return scan, StateError(db.dir, err)
}

// Scans lists a target's scans, or with an empty name everyone's, newest first
// and without their results.
func (db *DB) Scans(target string) ([]state.Scan, error) {
	scans, err := db.state.Scans(target)
	return scans, StateError(db.dir, err)
}

// Audit adds an entry to the audit log, which keeps the last 10,000. Its time defaults to now.
func (db *DB) Audit(entry state.AuditEntry) error {
	entry.Time = cmp.Or(entry.Time, time.Now()).UTC()
	return StateError(db.dir, db.state.Audit(entry))
}

// AuditLog returns a page of the entries with ids below before, newest first.
// Zero starts at the newest.
func (db *DB) AuditLog(before uint64, limit int) ([]state.AuditEntry, error) {
	entries, err := db.state.AuditLog(cmp.Or(before, math.MaxUint64), PageSize(limit))
	return entries, StateError(db.dir, err)
}

// StateError names the state file in an error, and the way out if it is damaged.
func StateError(dir string, err error) error {
	path := filepath.Join(dir, StateFile)
	switch {
	case err == nil || errors.Is(err, state.ErrNotFound):
		return err
	case errors.Is(err, codec.ErrDamaged):
		return fmt.Errorf("%s: %w; put a backup back with `mcpvigil store restore FILE`, "+
			"or move this file away to start without its findings, waivers, scans and audit log", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// PageSize applies the default and the cap to the limit of a query.
func PageSize(limit int) int {
	if limit <= 0 {
		return defaultPageSize
	}
	return min(limit, MaxPageSize)
}
