package traffic

import (
	"errors"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

const (
	// maxDrop bounds the memory and the time of one deleting transaction.
	maxDrop = 16 << 20
	// bbolt rewrites its list of free pages on every commit, so a file of this
	// size is compacted if little is left in it to copy.
	wastefulSize = 128 << 20
	quickCopy    = 16 << 20
)

// budget is how much data the file holds before the oldest goes.
func (f *File) budget() int64 { return int64(f.settings.MaxSize - f.settings.MaxSize/5) }

func (f *File) used() (int64, error) {
	var used int64
	err := f.db.View(func(tx *bolt.Tx) error {
		used = f.db.Used(tx)
		return nil
	})
	return used, err
}

// makeRoom deletes the oldest blocks until size more bytes fit the budget.
func (f *File) makeRoom(size int64) error {
	for {
		used, err := f.used()
		if err != nil || used+size <= f.budget() {
			return err
		}
		// A little extra saves the next commits a deletion of their own.
		if dropped, err := f.dropOldest(used+size-f.budget()+f.budget()/64, time.Time{}); err != nil || !dropped {
			return err
		}
	}
}

// dropOldest deletes blocks from the start of the file: about size bytes of
// them, and those from before cutoff. It reports whether there were any.
func (f *File) dropOldest(size int64, cutoff time.Time) (bool, error) {
	f.db.DB.MaxSize = int(min(int64(f.settings.MaxSize), math.MaxInt))
	if f.db.Size() > int64(f.settings.MaxSize) {
		f.db.DB.MaxSize = 0 // the cap was lowered, and compaction follows
	}
	var through uint64
	err := f.db.Update(func(tx *bolt.Tx) error {
		var freed, keptSince int64 = 0, math.MaxInt64
		cursor := tx.Bucket(levelBuckets[0]).Cursor()
		for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
			s, err := decodeSummary(key, value)
			if err != nil {
				return err
			}
			// A sender's clock may be ahead, so the time of storing counts too.
			expired := min(s.latest, s.stored) < codec.Nanos(cutoff)
			if freed >= maxDrop || (freed >= size && !expired) {
				keptSince = s.earliest
				break
			}
			freed, through = freed+s.footprint(), s.last
		}
		if through == 0 {
			return boltfile.ErrUnchanged
		}
		return errors.Join(dropThrough(tx, through), dropSeries(tx, keptSince))
	})
	if len(f.tail.pieces) > 0 && f.tail.pieces[0].first <= through {
		f.tail = tail{}
	}
	return through > 0, err
}

func dropThrough(tx *bolt.Tx, id uint64) error {
	for _, name := range append([][]byte{blocksBucket}, levelBuckets[:]...) {
		if _, err := boltfile.DeleteWhile(appendOnly(tx, name), func(key []byte) bool { return boltfile.Number(key) <= id }); err != nil {
			return err
		}
	}
	return nil
}

// Expire deletes what is older than the age limit.
func (f *File) Expire(now time.Time) error {
	for more := true; more; {
		err := f.write(func() (err error) {
			more, err = f.dropOldest(0, now.Add(-f.settings.MaxAge))
			return err
		})
		if err != nil {
			return err
		}
	}
	return f.write(f.fit)
}

// fit shrinks a file that is over a lowered cap, or nearly empty.
func (f *File) fit() error {
	used, err := f.used()
	if err != nil {
		return err
	}
	if size := f.db.Size(); size <= int64(f.settings.MaxSize) && (size < wastefulSize || used > quickCopy) {
		return nil
	}
	if err := f.makeRoom(0); err != nil {
		return err
	}
	f.handle.Lock()
	defer f.handle.Unlock()
	return errors.Join(f.closeLocked(), Format.Compact(f.path), f.openLocked())
}
