package storage

import (
	"cmp"
	"errors"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/spool"
	"github.com/mcpvigil/mcpvigil/record"
)

// ErrSpoolFull means that a spool takes no more until it is drained.
var ErrSpoolFull = spool.ErrFull

// Spool holds one process's batches until the owner of the store drains them.
// It is safe for concurrent use.
type Spool struct{ writer *spool.Writer }

// CreateSpool starts a spool of at most limit bytes in the data folder dir.
// All the spools there stay within four times that: to make room, the oldest
// exchanges of other processes become gaps, and their findings stay.
func CreateSpool(dir string, limit configs.Bytes) (*Spool, error) {
	if dir == "" {
		return nil, errors.New("no data folder was given")
	}
	writer, err := spool.NewWriter(spool.Folder(dir), int64(cmp.Or(limit, configs.Default().Recording.SpoolSize)))
	if err != nil {
		return nil, err
	}
	return &Spool{writer}, nil
}

// Append adds a batch, which then survives the death of the process. The last
// sixteenth of the spool is kept for batches without exchanges, so after
// ErrSpoolFull the findings and a gap can still be appended.
func (s *Spool) Append(batch record.Batch) error { return s.writer.Append(batch) }

// Close leaves what is not drained yet in the folder.
func (s *Spool) Close() error { return s.writer.Close() }

// DrainSpools hands the spooled batches of the data folder dir to store, each
// process's in order, and trims what store accepted. After a crash a batch may
// come again. Damaged files and those of a newer format are no error: they
// stay, block nothing, and are counted by InspectSpools.
func DrainSpools(dir string, store func([]record.Batch) error) error {
	return spool.Drain(spool.Folder(dir), func(entries []spool.Entry) error {
		batches := make([]record.Batch, len(entries))
		for i, entry := range entries {
			batches[i] = entry.Batch
		}
		return store(batches)
	})
}

// SpoolStats describes the spools of a data folder.
type SpoolStats struct {
	Files   int   `json:"files"`
	Bytes   int64 `json:"bytes"`
	Damaged int   `json:"damaged"` // files that were set aside
	Newer   int   `json:"newer"`   // files that wait for a newer release
}

// InspectSpools measures the spools of the data folder dir.
func InspectSpools(dir string) (SpoolStats, error) {
	stats, err := spool.Inspect(spool.Folder(dir))
	return SpoolStats(stats), err
}
