// Package books is the part of a store that the daemon needs and an embedder does
// not. Whatever package storage exports must work for ever, and this need not.
package books

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Of returns the books of a *storage.Store. Package storage sets it.
var Of func(store any) Books

// Books are safe for concurrent use.
type Books interface {
	// Targets names, in order, the targets that have traffic, findings or scans.
	Targets() []string
	// Stats is cheap enough for every metrics scrape.
	Stats() Stats
	// Series returns a point for every step from since until now, for one target or,
	// with an empty name, for all. The step is rounded up to a multiple of ten
	// seconds, and further if there would be over 2,000 points.
	Series(target string, since time.Time, step time.Duration) ([]Point, error)
	// Overflows lists the caps that were hit within the quiet period. It reads memory only.
	Overflows() []Overflow
	// SaveScan stores a scan, or replaces the one with its id. A target keeps its
	// last 20 and its last whole one. The scan's findings join the others only
	// when they are appended in a batch.
	SaveScan(scan Scan) error
	// Scan returns a scan with its result, or ErrNotFound.
	Scan(id string) (Scan, error)
	// Scans lists a target's scans, or with an empty name everyone's, newest first
	// and without their results.
	Scans(target string) ([]Scan, error)
	// Audit adds an entry to the audit log, which keeps the last 10,000. Its time defaults to now.
	Audit(entry AuditEntry) error
	// AuditLog returns a page of the entries with ids below before, newest first.
	// Zero starts at the newest.
	AuditLog(before uint64, limit int) ([]AuditEntry, error)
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

// Overflow says that a rule has more findings on a target than the 500 that are kept.
type Overflow struct {
	Rule   string        `json:"rule"`
	Target string        `json:"target"`
	Origin record.Origin `json:"origin"`
	// Severity is the gravest that was left out. All that are kept were at least as grave.
	Severity record.Severity `json:"severity"`
	// Count is how often a finding was left out, repeats included.
	Count    int64     `json:"count"`
	LastSeen time.Time `json:"last_seen"`
}
