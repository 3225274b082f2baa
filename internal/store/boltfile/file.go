// Package boltfile opens bbolt files that carry a format version, and turns
// the panics and memory faults of a damaged one into errors.
package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

// PageSize is the same on every platform, so that layouts can be fitted to it.
const PageSize = 4096

// lockTimeout is for a stranger's lock, such as the bbolt command's: our own
// processes have settled who owns the folder before they come here.
const lockTimeout = time.Second

// ErrUnchanged is returned by an update that wrote nothing, to save the commit.
var ErrUnchanged = errors.New("nothing to commit")

var (
	formatBucket = []byte("format")
	versionKey   = []byte("version")
)

// Format describes one kind of file.
type Format struct {
	Version uint64
	Buckets [][]byte
}

// File is an open bbolt file.
type File struct {
	DB     *bolt.DB
	raw    *os.File
	wedged atomic.Bool // bbolt panicked while it held its locks
}

// Check reads a file's version without changing a byte. A missing file is fine.
func (format Format) Check(path string) error { return format.check(path, topPages) }

// Verify is Check, and also looks at the structure of every page.
func (format Format) Verify(path string) error { return format.check(path, allPages) }

func (format Format) check(path string, pages int) error {
	file, err := format.openReadOnly(path, pages)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (format Format) openReadOnly(path string, pages int) (*File, error) {
	file, err := open(path, bolt.Options{ReadOnly: true}, pages)
	if err != nil {
		return nil, err
	}
	if err := file.View(format.verify); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (format Format) verify(tx *bolt.Tx) error {
	bucket := tx.Bucket(formatBucket)
	if bucket == nil {
		return fmt.Errorf("%w: it has no format version", codec.ErrDamaged)
	}
	stored, err := codec.Unseal(bucket.Get(versionKey))
	if err != nil {
		return err
	}
	if version := binary.BigEndian.Uint64(stored); version > format.Version {
		return fmt.Errorf("%w: format %d, and this one reads up to %d; upgrade, or use another data folder",
			codec.ErrNewerFormat, version, format.Version)
	}
	for _, name := range format.Buckets {
		if tx.Bucket(name) == nil {
			return fmt.Errorf("%w: its %s are missing", codec.ErrDamaged, name)
		}
	}
	return nil
}

// Open opens or creates a file. It maps reserve bytes ahead where that is
// free, since growing the mapping must wait for every reader.
func (format Format) Open(path string, reserve int64) (*File, error) {
	if err := format.Check(path); err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := replace(path, format.initialize); err != nil {
			return nil, err
		}
	}
	options := bolt.Options{FreelistType: bolt.FreelistMapType}
	if runtime.GOOS != "windows" && math.MaxInt > math.MaxInt32 {
		options.InitialMmapSize = int(min(reserve, 64<<30))
	}
	file, err := open(path, options, openingPages)
	if errors.Is(err, syscall.ENOMEM) {
		options.InitialMmapSize = 0
		return open(path, options, openingPages)
	}
	return file, err
}

func (format Format) initialize(db *bolt.DB) error {
	return db.Update(func(tx *bolt.Tx) error {
		for _, name := range format.Buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		bucket, err := tx.CreateBucket(formatBucket)
		if err != nil {
			return err
		}
		return bucket.Put(versionKey, codec.Seal(Key(format.Version)))
	})
}

// Stamp raises an older file's version. Call it in a transaction that writes
// what an older release would misread.
func (format Format) Stamp(tx *bolt.Tx) error {
	bucket, stamp := tx.Bucket(formatBucket), codec.Seal(Key(format.Version))
	if bytes.Equal(bucket.Get(versionKey), stamp) {
		return nil
	}
	return bucket.Put(versionKey, stamp)
}

func open(path string, options bolt.Options, pages int) (*File, error) {
	file := new(File)
	options.Timeout, options.PageSize = lockTimeout, PageSize
	options.OpenFile = func(name string, flag int, mode os.FileMode) (raw *os.File, err error) {
		if file.raw, err = os.OpenFile(name, flag, mode); err != nil {
			return nil, err
		}
		return file.raw, checkPages(file.raw, pages)
	}
	err := guard(func() (err error) {
		file.DB, err = bolt.Open(path, 0o600, &options)
		return err
	})
	if err != nil {
		if file.raw != nil {
			_ = file.raw.Close() // bbolt has done so, unless it panicked
		}
		return nil, err
	}
	file.DB.AllocSize = 64 << 10
	return file, nil
}

// guard runs code that reads mapped pages, which bbolt trusts blindly.
func guard(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", codec.ErrDamaged, cause)
		}
	}()
	return run()
}

// View runs a read transaction, which should be short.
func (f *File) View(read func(*bolt.Tx) error) error { return f.transact(false, read) }

// Update runs a write transaction and waits until it is on disk.
func (f *File) Update(write func(*bolt.Tx) error) error {
	err := f.transact(true, func(tx *bolt.Tx) error {
		if err := write(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
	if errors.Is(err, ErrUnchanged) {
		return nil
	}
	return err
}

func (f *File) transact(writable bool, run func(*bolt.Tx) error) error {
	if f.wedged.Load() {
		return codec.ErrDamaged
	}
	if _, err := readHead(f.raw); err != nil {
		return err
	}
	var tx *bolt.Tx
	err := guard(func() (err error) {
		tx, err = f.DB.Begin(writable)
		return err
	})
	if err != nil {
		if errors.Is(err, codec.ErrDamaged) {
			f.wedged.Store(true)
		}
		return err
	}
	err = guard(func() error { return run(tx) })
	if errors.Is(guard(tx.Rollback), codec.ErrDamaged) {
		f.wedged.Store(true)
	}
	return err
}

// Size returns the file's size on disk.
func (f *File) Size() int64 {
	info, err := f.raw.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// Gone reports whether the file was deleted or moved away.
func (f *File) Gone() bool {
	_, err := os.Stat(f.raw.Name())
	return errors.Is(err, fs.ErrNotExist)
}

// Used returns the size of the pages that hold data.
func (f *File) Used(tx *bolt.Tx) int64 {
	stats := f.DB.Stats()
	return tx.Size() - int64(stats.FreePageN+stats.PendingPageN)*PageSize
}

// Close waits for transactions and releases the file.
func (f *File) Close() error {
	if f.wedged.Load() {
		return f.raw.Close()
	}
	return f.DB.Close()
}

// Key encodes a number so that keys sort as numbers do.
func Key(number uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 12), number) }

// Number reads the number that a key starts with.
func Number(key []byte) uint64 { return binary.BigEndian.Uint64(key) }

// DeleteWhile deletes keys from the start of a bucket for as long as doomed
// accepts them, and returns how many.
func DeleteWhile(bucket *bolt.Bucket, doomed func(key []byte) bool) (int, error) {
	// Deleting under a cursor makes it skip keys, so they are collected first.
	var keys [][]byte
	cursor := bucket.Cursor()
	for key, _ := cursor.First(); key != nil && doomed(key); key, _ = cursor.Next() {
		keys = append(keys, key)
	}
	for _, key := range keys {
		if err := bucket.Delete(key); err != nil {
			return 0, err
		}
	}
	return len(keys), nil
}
