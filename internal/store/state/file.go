// Package state keeps what must outlive the recording: findings, waivers, gaps,
// scans and the audit log. Its file is small, and never given up on its own.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/dedup"
)

var (
	findingsBucket = []byte("findings")
	// Counts and times are apart from the findings, so that a repeat writes little.
	sightingsBucket = []byte("sightings")
	overflowsBucket = []byte("overflows")
	gapsBucket      = []byte("gaps")
	scansBucket     = []byte("scans")
	resultsBucket   = []byte("results")
	auditBucket     = []byte("audit")
)

// Format is the state file's. Version 2 added instances.
var Format = boltfile.Format{
	Version: 2,
	Buckets: [][]byte{findingsBucket, sightingsBucket, overflowsBucket, gapsBucket, scansBucket, resultsBucket, auditBucket, dedup.Bucket},
}

// ErrNotFound is for an id that names nothing.
var ErrNotFound = errors.New("not found")

// File is the open state file. It is safe for concurrent use.
type File struct {
	path   string
	db     *boltfile.File
	quiet  time.Duration
	logger *slog.Logger

	writing sync.Mutex
	table   *table
	// unsaved are the batches that changed nothing here. They join the next
	// commit, which saves plain traffic a second write.
	unsaved dedup.Entries

	// Readers see only what is committed, and never wait for the disk.
	reading   sync.RWMutex
	findings  map[string]entry
	overflows map[groupKey]Overflow
}

// Open opens or creates the file and reads all of it, so that damage shows at once.
func Open(path string, quiet time.Duration, logger *slog.Logger) (*File, error) {
	db, err := Format.Open(path, 256<<20)
	if err != nil {
		return nil, err
	}
	f := &File{
		path: path, db: db, quiet: quiet, logger: logger, unsaved: dedup.Entries{},
		findings: map[string]entry{}, overflows: map[groupKey]Overflow{},
	}
	if err := db.View(f.load); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f.table = newTable(f.findings, f.overflows)
	if err := db.Update(failInterruptedScans); errors.Is(err, codec.ErrDamaged) {
		return nil, errors.Join(err, db.Close())
	} else if err != nil {
		logger.Warn("could not mark interrupted scans as failed", "error", err)
	}
	return f, nil
}

func (f *File) load(tx *bolt.Tx) error {
	for _, name := range Format.Buckets {
		err := tx.Bucket(name).ForEach(func(_, value []byte) error {
			_, err := codec.Unseal(value)
			return err
		})
		if err != nil {
			return err
		}
	}
	err := each(tx.Bucket(findingsBucket), func(e entry) error {
		f.findings[e.ID] = e
		return nil
	})
	if err != nil {
		return err
	}
	for id, e := range f.findings {
		if err := e.readSightings(tx.Bucket(sightingsBucket).Get([]byte(id))); err != nil {
			return err
		}
		f.findings[id] = e
	}
	return each(tx.Bucket(overflowsBucket), func(o Overflow) error {
		f.overflows[overflowKey(o)] = o
		return nil
	})
}

// Explain names the file in an error, and the way out if it is damaged. The
// methods of an open File do so themselves.
func Explain(path string, err error) error {
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		return err
	case errors.Is(err, codec.ErrDamaged):
		return fmt.Errorf("%s: %w; put a backup back with `mcpvigil store restore FILE`, "+
			"or move this file away to start without its findings, waivers, scans and audit log", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (f *File) update(write func(*bolt.Tx) error) error { return Explain(f.path, f.db.Update(write)) }

// query returns what read makes of one read transaction.
func query[T any](f *File, read func(*bolt.Tx) (T, error)) (value T, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		value, err = read(tx)
		return err
	})
	return value, Explain(f.path, err)
}

// Snapshot copies the file as of one moment.
func (f *File) Snapshot(out *os.File) error { return Explain(f.path, f.db.Snapshot(out)) }

// Size returns the file's size on disk.
func (f *File) Size() int64 { return f.db.Size() }

// Close waits for the writer.
func (f *File) Close() error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.db.Close()
}

func put[T any](bucket *bolt.Bucket, key []byte, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, codec.Seal(encoded))
}

func decode[T any](sealed []byte) (value T, err error) {
	data, err := codec.Unseal(sealed)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%w: %w", codec.ErrDamaged, err)
	}
	return value, nil
}

func each[T any](bucket *bolt.Bucket, visit func(T) error) error {
	return bucket.ForEach(func(_, sealed []byte) error {
		value, err := decode[T](sealed)
		if err != nil {
			return err
		}
		return visit(value)
	})
}
