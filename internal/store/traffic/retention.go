package traffic

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"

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

// makeRoom evicts exchanges until the commit fits the budget.
func (f *File) makeRoom(c *commit) error {
	for {
		used, err := f.used()
		excess := used + c.footprint() - f.budget()
		if err != nil || excess <= 0 {
			return err
		}
		// A little extra saves the next commits a deletion of their own.
		if evicted, err := f.evict(excess+f.budget()/64, c); err != nil || !evicted {
			return err
		}
	}
}

// dropExpired deletes blocks that are past the age limit, and reports whether there were any.
func (f *File) dropExpired(now time.Time) (bool, error) {
	return f.remove(now, func(r *removal) error {
		var freed int64
		return eachBlock(r.tx, func(s *summary) (bool, error) {
			// A sender's clock may be ahead, so the time of storing counts too.
			if min(s.latest, s.stored) >= codec.Nanos(now.Add(-f.settings.MaxAge)) {
				return s.storedAfter(now), nil
			}
			r.replace(s, nil)
			freed += s.footprint()
			return freed < maxDrop, nil
		})
	})
}

// Expire deletes what is older than the age limit.
func (f *File) Expire(now time.Time) error {
	for more := true; more; {
		err := f.write(func() (err error) {
			more, err = f.dropExpired(now)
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
	if err := f.makeRoom(&commit{}); err != nil {
		return err
	}
	f.handle.Lock()
	defer f.handle.Unlock()
	return errors.Join(f.closeLocked(), Format.Compact(f.path), f.openLocked())
}
