package boltfile

import (
	"bytes"
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"
)

// readersTimeout bounds how long a wipe keeps the writer waiting for readers.
const readersTimeout = 10 * time.Second

// WipeFreePages overwrites every page that holds no data, since bbolt leaves
// deleted values in them. It needs no room on the disk, and readers go on.
func (f *File) WipeFreePages() error {
	return f.Update(func(tx *bolt.Tx) error {
		// Only a reader that began before the last commit can be using a free page.
		for deadline := time.Now().Add(readersTimeout); f.DB.Stats().OpenTxN > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				return errors.New("a long read, such as a backup, keeps the free pages from being wiped; try again")
			}
		}
		zeroes, page := make([]byte, PageSize), make([]byte, PageSize)
		for id := range f.Size() / PageSize {
			// A page past the end of the data has no info, and may hold a write that failed.
			if info, err := tx.Page(int(id)); err != nil {
				return err
			} else if info != nil && info.Type != "free" {
				continue
			}
			_, err := f.raw.ReadAt(page, id*PageSize)
			if err == nil && !bytes.Equal(page, zeroes) {
				_, err = f.raw.WriteAt(zeroes, id*PageSize)
			}
			if err != nil {
				return err
			}
		}
		// The commit syncs the file, and replaces the older of its two roots, which led to those pages.
		return nil
	})
}
