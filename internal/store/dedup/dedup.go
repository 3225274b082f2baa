// Package dedup remembers which batches a file holds, so that one which is
// delivered twice is stored once. Each file has its own table, changed in the
// same transaction as its data, which keeps both right across a crash between them.
package dedup

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// MaxWriters is how many writers a table remembers where there is room.
const MaxWriters = 16384

// maxRuns bounds one writer's entry. Past it the oldest missing batches are given up.
const maxRuns = 1024

// Bucket names the bucket that holds a table.
var Bucket = []byte("writers")

// run is an unbroken range of sequence numbers.
type run struct{ first, last uint64 }

type runs []run

func (r runs) has(sequence uint64) bool {
	at := r.reaching(sequence)
	return at < len(r) && r[at].first <= sequence
}

// reaching returns the position of the first run that ends at or after sequence.
func (r runs) reaching(sequence uint64) int {
	at, _ := slices.BinarySearchFunc(r, sequence, func(a run, sequence uint64) int { return cmp.Compare(a.last, sequence) })
	return at
}

func (r runs) with(added run) runs {
	from := r.reaching(added.first - 1)
	to := from
	for ; to < len(r) && r[to].first-1 <= added.last; to++ {
		added = run{min(added.first, r[to].first), max(added.last, r[to].last)}
	}
	r = slices.Replace(r, from, to, added)
	if len(r) > maxRuns {
		r[1].first = r[0].first
		return r[1:]
	}
	return r
}

// Entries holds the batches, by writer, that are yet to be saved.
type Entries map[string]runs

// Admit reports whether neither the file nor e holds the batch, and adds it
// to e. A batch without a writer or a sequence is always new.
func (e Entries) Admit(tx *bolt.Tx, batch *record.Batch) (bool, error) {
	if batch.Writer == "" || batch.Sequence == 0 {
		return true, nil
	}
	saved, _, err := decode(tx.Bucket(Bucket).Get(key(batch.Writer)))
	if err != nil || saved.has(batch.Sequence) || e[batch.Writer].has(batch.Sequence) {
		return false, err
	}
	e[batch.Writer] = e[batch.Writer].with(run{batch.Sequence, batch.Sequence})
	return true, nil
}

// Save adds e to the file's table, which keeps the limit writers that wrote last.
func (e Entries) Save(tx *bolt.Tx, limit int) error {
	bucket := tx.Bucket(Bucket)
	for writer, added := range e {
		all, _, err := decode(bucket.Get(key(writer)))
		if err != nil {
			return err
		}
		if all == nil {
			// The bucket's sequence counts its writers.
			if _, err := bucket.NextSequence(); err != nil {
				return err
			}
		}
		for _, r := range added {
			all = all.with(r)
		}
		if err := bucket.Put(key(writer), encode(all, time.Now())); err != nil {
			return err
		}
	}
	if bucket.Sequence() <= uint64(limit) {
		return nil
	}
	return forgetIdle(bucket, limit-limit/8)
}

func forgetIdle(bucket *bolt.Bucket, keep int) error {
	type writer struct {
		key     []byte
		written uint64
	}
	var writers []writer
	err := bucket.ForEach(func(key, value []byte) error {
		_, written, err := decode(value)
		writers = append(writers, writer{key, written})
		return err
	})
	if err != nil {
		return err
	}
	slices.SortFunc(writers, func(a, b writer) int { return cmp.Compare(b.written, a.written) })
	keep = min(keep, len(writers))
	for _, idle := range writers[keep:] {
		if err := bucket.Delete(idle.key); err != nil {
			return err
		}
	}
	return bucket.SetSequence(uint64(keep))
}

// key is of one size however long the writer's name is.
func key(writer string) []byte {
	sum := sha256.Sum256([]byte(writer))
	return sum[:16]
}

func encode(all runs, written time.Time) []byte {
	out := boltfile.Key(uint64(written.UnixNano()))
	for _, r := range all {
		out = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, r.first), r.last)
	}
	return codec.Seal(out)
}

func decode(sealed []byte) (all runs, written uint64, err error) {
	if sealed == nil {
		return nil, 0, nil
	}
	data, err := codec.Unseal(sealed)
	if err != nil {
		return nil, 0, err
	}
	for pair := range slices.Chunk(data[8:], 16) {
		all = append(all, run{boltfile.Number(pair), boltfile.Number(pair[8:])})
	}
	return all, boltfile.Number(data), nil
}
