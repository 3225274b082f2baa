package traffic

import (
	"errors"
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

// removal is one transaction that deletes blocks, or cuts them down.
type removal struct {
	tx   *bolt.Tx
	old  []*summary // in order of id
	kept []*block   // what is left of them
	// trimmed says up to when each target has lost its exchanges.
	trimmed map[targetHash]int64
}

// replace notes that only kept, which may be nil, is to be left of a block.
func (r *removal) replace(old *summary, kept *block) {
	if r.old = append(r.old, old); kept != nil {
		r.kept = append(r.kept, kept)
	}
}

// remove carries out the removal that plan draws up, and reports whether there was any.
func (f *File) remove(now time.Time, plan func(*removal) error) (bool, error) {
	f.db.DB.MaxSize = int(min(int64(f.settings.MaxSize), math.MaxInt))
	if f.db.Size() > int64(f.settings.MaxSize) {
		f.db.DB.MaxSize = 0 // the cap was lowered, and compaction follows
	}
	r := removal{trimmed: map[targetHash]int64{}}
	err := f.db.Update(func(tx *bolt.Tx) error {
		r.tx = tx
		if err := plan(&r); err != nil {
			return err
		}
		if len(r.old) == 0 {
			return boltfile.ErrUnchanged
		}
		return r.apply(now)
	})
	if len(r.old) > 0 && len(f.tail.pieces) > 0 && f.tail.pieces[0].first <= r.old[len(r.old)-1].last {
		f.tail = tail{}
	}
	return len(r.old) > 0, err
}

func (r *removal) apply(now time.Time) error {
	for _, old := range r.old {
		if err := old.delete(r.tx); err != nil {
			return err
		}
	}
	for _, kept := range r.kept {
		if err := kept.put(r.tx); err != nil {
			return err
		}
	}
	for level := 1; level < len(levelBuckets); level++ {
		if err := r.mergeParents(level); err != nil {
			return err
		}
	}
	keptSince := int64(math.MaxInt64)
	err := eachBlock(r.tx, func(s *summary) (bool, error) {
		keptSince = s.earliest
		return s.storedAfter(now), nil
	})
	return errors.Join(err, countHoles(r.tx), dropSeries(r.tx, keptSince), trimSeries(r.tx, r.trimmed))
}

// mergeParents makes one level's summaries describe what is left beneath them.
func (r *removal) mergeParents(level int) error {
	parents := appendOnly(r.tx, levelBuckets[level])
	var done uint64
	for _, old := range r.old {
		if old.last <= done {
			continue
		}
		parent, err := decodeSummary(parents.Cursor().Seek(boltfile.Key(old.last)))
		if err != nil || parent == nil {
			return err
		}
		if parent.first > old.last {
			continue
		}
		done = parent.last
		var children []*summary
		cursor := r.tx.Bucket(levelBuckets[level-1]).Cursor()
		for key, value := cursor.Seek(boltfile.Key(parent.first)); key != nil && boltfile.Number(key) <= done; key, value = cursor.Next() {
			child, err := decodeSummary(key, value)
			if err != nil {
				return err
			}
			children = append(children, child)
		}
		if err = parents.Delete(boltfile.Key(done)); err == nil && len(children) > 0 {
			err = merge(children).put(r.tx, level)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachBlock visits the blocks' summaries, oldest first, while visit returns true.
func eachBlock(tx *bolt.Tx, visit func(*summary) (bool, error)) error {
	cursor := tx.Bucket(levelBuckets[0]).Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		s, err := decodeSummary(key, value)
		if err != nil {
			return err
		}
		if more, err := visit(s); err != nil || !more {
			return err
		}
	}
	return nil
}

// storedAfter recognises a block that was stored while the clock was ahead.
func (s *summary) storedAfter(now time.Time) bool { return s.stored > codec.Nanos(now.Add(time.Hour)) }

// countHoles notes how many ids past the oldest block's first name nothing, as
// the sequence of the lowest level's bucket. Format 1 had no holes.
func countHoles(tx *bolt.Tx) error {
	var first, present uint64
	thinned := false
	err := eachBlock(tx, func(s *summary) (bool, error) {
		if present == 0 {
			first = s.first
		}
		present, thinned = present+s.count(), thinned || len(s.absent) > 0
		return true, nil
	})
	var holes uint64
	if present > 0 {
		holes = tx.Bucket(blocksBucket).Sequence() - first + 1 - present
	}
	if holes > 0 || thinned {
		err = errors.Join(err, Format.Stamp(tx))
	}
	return errors.Join(err, tx.Bucket(levelBuckets[0]).SetSequence(holes))
}

// trimSeries forgets each target's rows from before a time.
func trimSeries(tx *bolt.Tx, before map[targetHash]int64) error {
	var latest int64
	for _, at := range before {
		latest = max(latest, at)
	}
	var keys [][]byte
	series := appendOnly(tx, seriesBucket)
	cursor := series.Cursor()
	for key, _ := cursor.First(); key != nil && boltfile.Number(key) < slot(latest); key, _ = cursor.Next() {
		if boltfile.Number(key) < slot(before[hashTarget(string(key[8:]))]) {
			keys = append(keys, slices.Clone(key))
		}
	}
	for _, key := range keys {
		if err := series.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
