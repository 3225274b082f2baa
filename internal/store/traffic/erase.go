package traffic

import (
	"errors"
	"slices"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/record"
)

// Erase removes the exchanges with these ids, which must be sorted, and wipes
// the pages that held them. Recording goes on between its transactions.
func (f *File) Erase(ids []uint64) error {
	for len(ids) > 0 {
		var left []uint64
		attempt := func() error {
			_, err := f.remove(time.Now(), func(r *removal) (err error) {
				left, err = r.drop(ids, min(f.budget()/64, maxDrop))
				return err
			})
			return err
		}
		err := f.write(func() error {
			if err := attempt(); !errors.Is(err, bolterrors.ErrMaxSizeReached) {
				return err
			}
			f.awaitReaders() // they pin freed pages
			return attempt()
		})
		if err != nil {
			return err
		}
		ids = left
	}
	return f.write(func() error { return f.db.WipeFreePages() })
}

// drop plans to rewrite about maxRewrite bytes of blocks without these ids, and returns the ids that are left.
func (r *removal) drop(ids []uint64, maxRewrite int64) ([]uint64, error) {
	for len(ids) > 0 && maxRewrite > 0 {
		s, err := decodeSummary(r.tx.Bucket(levelBuckets[0]).Cursor().Seek(boltfile.Key(ids[0])))
		if err != nil || s == nil {
			return nil, err
		}
		data, err := s.load(r.tx)
		if err != nil {
			return nil, err
		}
		exchanges, err := s.unpack(data)
		if err != nil {
			return nil, err
		}
		r.replace(s, s.repack(slices.DeleteFunc(exchanges, func(ex *record.Exchange) bool {
			_, found := slices.BinarySearch(ids, ex.ID)
			return found
		})))
		done, _ := slices.BinarySearch(ids, s.last+1)
		ids, maxRewrite = ids[done:], maxRewrite-s.footprint()
	}
	return ids, nil
}
