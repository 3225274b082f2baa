package storage

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// SaveScan stores a scan, or replaces the one with its id. A target keeps its
// last 20 and its last whole one. The scan's findings join the others only
// when they are appended in a batch.
func (s *Store) SaveScan(scan record.Scan) error {
	if scan.ID == "" || scan.Target == "" {
		return errors.New("a scan needs an id and a target")
	}
	return stateError(s.dir, s.state.SaveScan(scan))
}

// Scan returns a scan with its result, or ErrNotFound.
func (s *Store) Scan(id string) (record.Scan, error) {
	scan, err := s.state.Scan(id)
	return scan, stateError(s.dir, err)
}

// Scans lists a target's scans, or with an empty name everyone's, newest first
// and without their results.
func (s *Store) Scans(target string) ([]record.Scan, error) {
	scans, err := s.state.Scans(target)
	return scans, stateError(s.dir, err)
}

// Audit adds an entry to the audit log, which keeps the last 10,000. Its time defaults to now.
func (s *Store) Audit(entry record.AuditEntry) error {
	entry.Time = cmp.Or(entry.Time, time.Now()).UTC()
	return stateError(s.dir, s.state.Audit(entry))
}

// AuditLog returns a page of the entries with ids below before, newest first.
// Zero starts at the newest.
func (s *Store) AuditLog(before uint64, limit int) ([]record.AuditEntry, error) {
	entries, err := s.state.AuditLog(cmp.Or(before, math.MaxUint64), pageSize(limit))
	return entries, stateError(s.dir, err)
}
