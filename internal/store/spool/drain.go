package spool

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// Drain hands store what each segment holds, oldest first. It stops at store's
// first error, but not at a file that it cannot read. It trims what store has
// accepted, so after a crash a batch may come again.
func Drain(dir string, store func([]Entry) error) error {
	return drainWith(dir, codec.DecodeBatch, store)
}

// DrainFrames is Drain for sending frames on. Its batches have only a writer and a sequence.
func DrainFrames(dir string, send func([]Entry) error) error {
	return drainWith(dir, codec.PeekBatch, send)
}

func drainWith(dir string, decode decoder, store func([]Entry) error) error {
	if files, err := list(dir); err != nil || len(files) == 0 {
		return err
	}
	lock := flock.New(filepath.Join(dir, folderLock))
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return err
	}
	files, err := list(dir)
	if err != nil {
		return err
	}
	var faults []error
	var g group
	for _, f := range slices.DeleteFunc(files, func(f file) bool { return f.damaged }) {
		faults = append(faults, g.add(f, decode))
		if g.size < segmentSize {
			continue
		}
		if err := g.deliver(store, &faults); err != nil {
			return err
		}
	}
	if err := g.deliver(store, &faults); err != nil {
		return err
	}
	return errors.Join(faults...)
}

// Batches returns the batches of entries.
func Batches(entries []Entry) []record.Batch {
	batches := make([]record.Batch, len(entries))
	for i, entry := range entries {
		batches[i] = entry.Batch
	}
	return batches
}

// group gathers small segments, so that many writers share one commit.
type group struct {
	batches  []Entry
	size     int64
	segments []drained
}

type drained struct {
	contents
	path     string
	finished bool
}

func (g *group) add(f file, decode decoder) error {
	// This comes first, or a last batch could slip in between the two.
	finished, err := isFinished(f.path)
	if err != nil {
		return err
	}
	c, err := read(f.path, finished, decode)
	if err != nil {
		return err
	}
	g.batches, g.size = append(g.batches, c.batches...), g.size+f.size
	g.segments = append(g.segments, drained{c, f.path, finished})
	return nil
}

// deliver returns the error of store, and adds those of trimming to faults.
func (g *group) deliver(store func([]Entry) error, faults *[]error) error {
	if len(g.batches) > 0 {
		if err := store(g.batches); err != nil {
			return err
		}
	}
	for _, segment := range g.segments {
		*faults = append(*faults, segment.trim())
	}
	*g = group{}
	return nil
}

func (d drained) trim() error {
	switch {
	case d.finished && !d.newer && d.damaged:
		_ = os.Remove(d.path + lockSuffix) // usually gone already
		return os.Rename(d.path, d.path+damagedSuffix)
	case d.finished && !d.newer:
		return remove(d.path)
	case len(d.batches) == 0:
		return nil
	}
	file, err := os.OpenFile(d.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(encodeOffset(d.end), int64(stampSize))
	return errors.Join(err, file.Close())
}

// Stats describes a folder.
type Stats struct {
	Files int
	Bytes int64
}

// Inspect measures a folder.
func Inspect(dir string) (Stats, error) {
	files, err := list(dir)
	stats := Stats{Files: len(files)}
	for _, f := range files {
		stats.Bytes += f.size
	}
	return stats, err
}
