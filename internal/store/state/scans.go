package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

// MaxScans caps the ended scans of one target. Its last whole scan is kept as well.
const MaxScans = 20

// SaveScan stores a scan, or replaces the one with its id. Its findings join the
// others only when they are appended in a batch.
func (f *File) SaveScan(scan Scan) error {
	if scan.ID == "" || scan.Target == "" {
		return errors.New("a scan needs an id and a target")
	}
	var result []byte
	if scan.Result != nil {
		encoded, err := json.Marshal(scan.Result)
		if err != nil {
			return err
		}
		result, scan.Result = codec.Pack(encoded), nil
	}
	return f.update(func(tx *bolt.Tx) error {
		key, results := []byte(scan.ID), tx.Bucket(resultsBucket)
		err := errors.Join(put(tx.Bucket(scansBucket), key, scan), results.Delete(key))
		if err == nil && result != nil {
			err = results.Put(key, result)
		}
		if err != nil {
			return err
		}
		return trimScans(tx, scan.Target)
	})
}

func trimScans(tx *bolt.Tx, target string) error {
	scans, err := scansOf(tx, target)
	if err != nil {
		return err
	}
	scans = slices.DeleteFunc(scans, func(s Scan) bool { return s.Status == ScanRunning })
	lastDone := slices.IndexFunc(scans, Scan.Whole)
	for age, scan := range scans {
		if key := []byte(scan.ID); age >= MaxScans && age != lastDone {
			if err := errors.Join(tx.Bucket(scansBucket).Delete(key), tx.Bucket(resultsBucket).Delete(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func scansOf(tx *bolt.Tx, target string) ([]Scan, error) {
	scans := []Scan{}
	err := each(tx.Bucket(scansBucket), func(scan Scan) error {
		if target == "" || scan.Target == target {
			scans = append(scans, scan)
		}
		return nil
	})
	slices.SortFunc(scans, func(a, b Scan) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID)) })
	return scans, err
}

// Scans lists a target's scans, or everyone's, newest first and without results.
func (f *File) Scans(target string) ([]Scan, error) {
	return query(f, func(tx *bolt.Tx) ([]Scan, error) { return scansOf(tx, target) })
}

// Scan returns one scan with its result, or ErrNotFound.
func (f *File) Scan(id string) (Scan, error) {
	var result []byte
	scan, err := query(f, func(tx *bolt.Tx) (Scan, error) {
		sealed := tx.Bucket(scansBucket).Get([]byte(id))
		if sealed == nil {
			return Scan{}, fmt.Errorf("scan %q: %w", id, ErrNotFound)
		}
		result = slices.Clone(tx.Bucket(resultsBucket).Get([]byte(id)))
		return decode[Scan](sealed)
	})
	if err != nil || result == nil {
		return scan, err
	}
	if result, err = codec.Unpack(result); err == nil {
		err = json.Unmarshal(result, &scan.Result)
	}
	return scan, Explain(f.path, err)
}

// failInterruptedScans runs on opening, when no scan can be running.
func failInterruptedScans(tx *bolt.Tx) error {
	scans, err := scansOf(tx, "")
	scans = slices.DeleteFunc(scans, func(s Scan) bool { return s.Status != ScanRunning })
	if err != nil || len(scans) == 0 {
		return cmp.Or(err, boltfile.ErrUnchanged)
	}
	for _, scan := range scans {
		scan.Status, scan.Error, scan.Finished = ScanFailed, "mcpvigil stopped while the scan was running", time.Now().UTC()
		if err := put(tx.Bucket(scansBucket), []byte(scan.ID), scan); err != nil {
			return err
		}
	}
	return nil
}
