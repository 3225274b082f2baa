package state

import (
	"cmp"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// The caps of the two logs, which forget their oldest entries.
const (
	MaxAuditEntries = 10_000
	MaxGaps         = 1000
)

// Gaps of one cause that are at most gapJoin apart are one gap.
const (
	gapJoin     = time.Minute
	gapLookBack = 32
)

// appendLog adds the entry that build makes for the next id.
func appendLog[T any](bucket *bolt.Bucket, limit uint64, build func(id uint64) T) error {
	bucket.FillPercent = 1
	id, err := bucket.NextSequence()
	if err != nil {
		return err
	}
	if id > limit {
		if err := bucket.Delete(boltfile.Key(id - limit)); err != nil {
			return err
		}
	}
	return put(bucket, boltfile.Key(id), build(id))
}

// readLog returns up to limit entries with ids below before, newest first.
func readLog[T any](bucket *bolt.Bucket, before uint64, limit int) ([]T, error) {
	entries := []T{}
	for id := min(before-1, bucket.Sequence()); len(entries) < limit; id-- {
		sealed := bucket.Get(boltfile.Key(id))
		if sealed == nil {
			break
		}
		entry, err := decode[T](sealed)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Audit adds an entry to the audit log. Its time defaults to now.
func (f *File) Audit(entry AuditEntry) error {
	entry.Time = cmp.Or(entry.Time, time.Now()).UTC()
	return f.update(func(tx *bolt.Tx) error {
		return appendLog(tx.Bucket(auditBucket), MaxAuditEntries, func(id uint64) AuditEntry {
			entry.ID = id
			return entry
		})
	})
}

// AuditLog returns entries with ids below before, newest first.
func (f *File) AuditLog(before uint64, limit int) ([]AuditEntry, error) {
	return query(f, func(tx *bolt.Tx) ([]AuditEntry, error) {
		return readLog[AuditEntry](tx.Bucket(auditBucket), before, limit)
	})
}

func putGaps(tx *bolt.Tx, gaps []record.Gap) error {
	for _, gap := range gaps {
		if err := putGap(tx.Bucket(gapsBucket), gap); err != nil {
			return err
		}
	}
	return nil
}

func putGap(bucket *bolt.Bucket, gap record.Gap) error {
	recent, err := readLog[record.Gap](bucket, math.MaxUint64, gapLookBack)
	if err != nil {
		return err
	}
	for age, old := range recent {
		if old.Target == gap.Target && old.Reason == gap.Reason && gap.From.Sub(old.To) <= gapJoin && old.From.Sub(gap.To) <= gapJoin {
			old.From, old.To, old.Count = earlier(old.From, gap.From), later(old.To, gap.To), old.Count+gap.Count
			return put(bucket, boltfile.Key(bucket.Sequence()-uint64(age)), old)
		}
	}
	return appendLog(bucket, MaxGaps, func(uint64) record.Gap { return gap })
}

// Gaps returns every gap, newest first.
func (f *File) Gaps() ([]record.Gap, error) {
	return query(f, func(tx *bolt.Tx) ([]record.Gap, error) {
		return readLog[record.Gap](tx.Bucket(gapsBucket), math.MaxUint64, MaxGaps)
	})
}
