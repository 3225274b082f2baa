// Package traffic keeps the recording: exchanges in compressed blocks, under a
// tree of summaries that lets a query skip what cannot match. The file is
// disposable, so a damaged one is set aside and a new one begun.
package traffic

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/dedup"
)

var (
	// blocksBucket's sequence is the id of the last exchange.
	blocksBucket  = []byte("blocks")
	seriesBucket  = []byte("series")
	targetsBucket = []byte("targets")
	// levelBuckets hold the summaries of blocks, then of fanOut blocks, and so
	// on, each under the id of its last exchange.
	levelBuckets = [...][]byte{[]byte("summaries0"), []byte("summaries1"), []byte("summaries2"), []byte("summaries3")}
)

// Format is the traffic file's. Version 2 lets ids be missing within and between blocks.
var Format = boltfile.Format{
	Version: 2,
	Buckets: append([][]byte{blocksBucket, seriesBucket, targetsBucket, dedup.Bucket}, levelBuckets[:]...),
}

// File is the recording. It is safe for concurrent use.
type File struct {
	path     string
	settings configs.Recording
	logger   *slog.Logger

	writing  sync.Mutex
	tail     tail
	lastID   uint64 // outlives a damaged file, so that ids never go back
	closed   bool
	evidence Evidence // may be nil
	capture  func(target string) configs.Capture

	// handle is held to use db, and with writing as well to replace it.
	handle sync.RWMutex
	db     *boltfile.File // nil after a failure to open; the next write tries again
}

// Open opens or creates the recording. Only a newer format or a file that is
// off limits stops it: on a full disk it starts empty and keeps trying.
func Open(path string, settings configs.Recording, logger *slog.Logger) (*File, error) {
	f := &File{path: path, settings: settings, logger: logger}
	f.capture = func(string) configs.Capture { return settings.Capture }
	err := f.write(f.fit)
	if _, statErr := os.Stat(path); err != nil && f.db == nil && statErr == nil {
		return nil, err
	} else if err != nil {
		logger.Error("the recording is not ready", "file", path, "error", err)
	}
	return f, nil
}

// write runs change as the one writer. If the file proves damaged, it runs
// change again on a new one.
func (f *File) write(change func() error) (err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	for range 2 {
		if err = f.open(); err == nil {
			err = change()
		}
		if err == nil {
			return nil
		}
		f.tail = tail{} // it may be ahead of the file
		if !errors.Is(err, codec.ErrDamaged) {
			break
		}
		if moveErr := f.moveAside(err); moveErr != nil {
			return errors.Join(err, moveErr)
		}
	}
	return err
}

func (f *File) open() error {
	if f.db != nil && !f.db.Gone() {
		return nil
	}
	f.handle.Lock()
	defer f.handle.Unlock()
	// Someone deleted the file to make room, and what is written to it now would be lost.
	f.tail = tail{}
	_ = f.closeLocked()
	return f.openLocked()
}

func (f *File) openLocked() error {
	db, err := Format.Open(f.path, int64(f.settings.MaxSize))
	if err != nil {
		return err
	}
	f.db = db
	return nil
}

func (f *File) closeLocked() error {
	db := f.db
	if db == nil {
		return nil
	}
	f.db = nil
	return db.Close()
}

// limit is the size to which a write may grow the file. The rest is kept for
// deletions, which need pages too.
func (f *File) limit() int {
	return int(min(int64(f.settings.MaxSize-f.settings.MaxSize/16), math.MaxInt))
}

func (f *File) moveAside(cause error) error {
	f.handle.Lock()
	defer f.handle.Unlock()
	f.tail = tail{}
	_ = f.closeLocked() // nothing more can go wrong with it
	aside := fmt.Sprintf("%s.damaged-%s", f.path, time.Now().UTC().Format("20060102T150405.000000000"))
	if err := os.Rename(f.path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.logger.Error("the recording is damaged; it was set aside and a new one begun", "kept", aside, "error", cause)
	return f.openLocked()
}

// view runs read in one short transaction, or not at all if there is no file yet.
func (f *File) view(read func(*bolt.Tx) error) error {
	return f.read(func(db *boltfile.File) error { return db.View(read) })
}

func (f *File) read(use func(*boltfile.File) error) error {
	f.handle.RLock()
	db := f.db
	var err error
	if db != nil {
		err = use(db)
	}
	f.handle.RUnlock()
	if !errors.Is(err, codec.ErrDamaged) {
		return err
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.db == db {
		err = errors.Join(err, f.moveAside(err))
	}
	return fmt.Errorf("%s was set aside: %w", f.path, err)
}

// Snapshot copies the file as of one moment.
func (f *File) Snapshot(out *os.File) error {
	return f.read(func(db *boltfile.File) error { return db.Snapshot(out) })
}

// Stats describes the recording.
type Stats struct {
	Exchanges, LastID uint64
	Oldest, Newest    time.Time // when the first exchange began, and the last was stored
	Size, Used        int64
}

// Stats takes constant time.
func (f *File) Stats() (Stats, error) {
	var stats Stats
	err := f.view(func(tx *bolt.Tx) error {
		stats = Stats{LastID: tx.Bucket(blocksBucket).Sequence(), Size: f.db.Size(), Used: f.db.Used(tx)}
		oldest, err := decodeSummary(tx.Bucket(levelBuckets[0]).Cursor().First())
		if oldest != nil {
			stats.Exchanges, stats.Oldest = stats.LastID-oldest.first+1-tx.Bucket(levelBuckets[0]).Sequence(), time.Unix(0, oldest.earliest).UTC()
		}
		newest, newestErr := decodeSummary(tx.Bucket(levelBuckets[0]).Cursor().Last())
		if newest != nil {
			stats.Newest = time.Unix(0, newest.stored).UTC()
		}
		return errors.Join(err, newestErr)
	})
	return stats, err
}

// Close waits for the writer and the readers.
func (f *File) Close() error {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.handle.Lock()
	defer f.handle.Unlock()
	f.closed = true
	return f.closeLocked()
}
