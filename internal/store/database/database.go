// Package database is the part of a store that the daemon needs and an embedder
// does not. A storage.Store carries its DB in a private.Field.
package database

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// TrafficFile is the recording's name in the data folder.
const TrafficFile = "traffic.db"

const (
	// MaxPoints bounds a Series.
	MaxPoints       = 2000
	defaultPageSize = 100
	// MaxPageSize is the most that one page of a query holds.
	MaxPageSize = 10_000
)

// DB reads and writes the open files of a data folder. It is safe for concurrent use.
// A new method of state.File is one of DB too.
type DB struct {
	*state.File
	dir     string
	maxSize int64
	logger  *slog.Logger
	traffic *traffic.File
	scans   scanIndex
}

// New returns the DB of two open files, which the caller closes.
func New(dir string, maxSize int64, stateFile *state.File, trafficFile *traffic.File, logger *slog.Logger) *DB {
	return &DB{File: stateFile, dir: dir, maxSize: maxSize, logger: logger, traffic: trafficFile}
}

// Targets names, in order, the targets that have traffic, findings or scans.
func (db *DB) Targets() []string {
	targets, trafficErr := db.traffic.Targets()
	scans, stateErr := db.Scans("")
	if err := errors.Join(trafficErr, stateErr); err != nil {
		db.logger.Warn("could not list every stored target", "error", err)
	}
	for _, scan := range scans {
		targets = append(targets, scan.Target)
	}
	targets = append(targets, db.File.Targets()...)
	slices.Sort(targets)
	return slices.Compact(targets)
}

// Losses returns each target's counts for the day before now.
func (db *DB) Losses(now time.Time) map[string]record.Loss {
	losses, err := db.traffic.Losses(now)
	if err != nil {
		db.logger.Warn("could not count what was lost", "error", err)
	}
	return losses
}

// LastStored is when the recording was last added to; zero if it is empty or cannot be read.
func (db *DB) LastStored() time.Time {
	recording, _ := db.traffic.Stats() // Stats reports the error
	return recording.Newest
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
		StateBytes: db.Size(), SetAside: db.countSetAside(),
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

// AuditLog returns a page of the entries with ids below before, newest first.
// Zero starts at the newest.
func (db *DB) AuditLog(before uint64, limit int) ([]state.AuditEntry, error) {
	return db.File.AuditLog(cmp.Or(before, math.MaxUint64), PageSize(limit))
}

// PageSize applies the default and the cap to the limit of a query.
func PageSize(limit int) int {
	if limit <= 0 {
		return defaultPageSize
	}
	return min(limit, MaxPageSize)
}
