package database

import (
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/store/state"
)

// scanIndex saves decoding every target's scans to list those of one.
type scanIndex struct {
	mu       sync.Mutex
	byTarget map[string][]state.Scan // with all of them under ""; nil until it is needed
}

// Scans lists a target's scans, or everyone's, newest first and without results.
func (db *DB) Scans(target string) ([]state.Scan, error) {
	db.scans.mu.Lock()
	defer db.scans.mu.Unlock()
	if db.scans.byTarget == nil {
		all, err := db.File.Scans("")
		if err != nil {
			return nil, err
		}
		db.scans.byTarget = map[string][]state.Scan{"": all}
		for _, scan := range all {
			db.scans.byTarget[scan.Target] = append(db.scans.byTarget[scan.Target], scan)
		}
	}
	return append([]state.Scan{}, db.scans.byTarget[target]...), nil
}

// SaveScan stores a scan, or replaces the one with its id.
func (db *DB) SaveScan(scan state.Scan) error {
	err := db.File.SaveScan(scan)
	db.scans.mu.Lock()
	defer db.scans.mu.Unlock()
	db.scans.byTarget = nil
	return err
}
