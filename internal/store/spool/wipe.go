package spool

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// WipeDrained overwrites the batches that have been drained from segments which
// their writers still hold, and which therefore cannot be deleted.
func WipeDrained(dir string) error {
	if files, err := list(dir); err != nil || len(files) == 0 {
		return err
	}
	lock := flock.New(filepath.Join(dir, folderLock))
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return err
	}
	files, err := list(dir)
	for _, f := range files {
		if !f.damaged {
			err = errors.Join(err, wipeDrained(f.path))
		}
	}
	return err
}

func wipeDrained(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	head := make([]byte, headSize)
	end := int64(headSize)
	if _, err := io.ReadFull(file, head); err == nil {
		end, _ = parseHead(head) // nothing is drained from a segment whose head cannot be read
	}
	if end > int64(headSize) {
		_, err = file.WriteAt(make([]byte, end-int64(headSize)), int64(headSize))
	}
	return errors.Join(err, file.Sync(), file.Close())
}
