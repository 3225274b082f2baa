package boltfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// replace builds a file beside path and then renames it, so that a crash or a
// full disk never leaves half of one.
func replace(path string, fill func(*bolt.DB) error) error {
	draft := path + ".draft"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, &bolt.Options{PageSize: PageSize, NoSync: true, Timeout: lockTimeout})
	if err != nil {
		return err
	}
	db.AllocSize = 0
	if err := errors.Join(guard(func() error { return fill(db) }), db.Sync(), db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	SyncFolder(filepath.Dir(path))
	return nil
}

// SyncFolder makes renames survive a power cut, where the platform can.
func SyncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// Compact rewrites a closed file without its free pages.
func (format Format) Compact(path string) error {
	return replace(path, func(db *bolt.DB) error {
		source, err := format.openReadOnly(path, allPages)
		if err != nil {
			return err
		}
		defer source.Close()
		return bolt.Compact(db, source.DB, 16<<20)
	})
}

// Snapshot copies the file as of one moment. Freed pages cannot be reused
// meanwhile, which is why out is a file and not any writer.
func (f *File) Snapshot(out *os.File) error {
	return f.View(func(tx *bolt.Tx) error {
		_, err := tx.WriteTo(out)
		return err
	})
}
