package spool

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// segmentSize is where a segment is finished, so that it can be deleted once drained.
const segmentSize = 1 << 20

// ErrFull means that a batch does not fit.
var ErrFull = errors.New("the spool is full; start `mcpvigil serve` or run `mcpvigil findings` to drain it, or in a fleet check the broker")

// Writer appends to segments of its own. It is safe for concurrent use.
type Writer struct {
	dir   string
	limit int64

	mu       sync.Mutex
	closed   bool
	finished map[string]int64 // the sizes of our segments that may still be there
	lastName int64
	// The segment being written, if any.
	file *os.File
	lock *flock.Flock
	size int64
}

// NewWriter makes sure that dir can be written to. Segments come with the first batch.
// The writer keeps within limit bytes, and the whole folder within four times that.
func NewWriter(dir string, limit int64) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	probe, err := os.OpenFile(filepath.Join(dir, folderLock), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	return &Writer{dir: dir, limit: limit, finished: map[string]int64{}}, probe.Close()
}

// Append writes all the batches or none. The last sixteenth of the spool is kept
// for those without exchanges, so that findings and gaps still fit after ErrFull.
func (w *Writer) Append(batches ...record.Batch) error {
	var frames [][]byte
	hasExchanges := false
	for _, batch := range batches {
		frames, hasExchanges = append(frames, codec.EncodeBatch(batch)), hasExchanges || len(batch.Exchanges) > 0
	}
	frame := bytes.Join(frames, nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fs.ErrClosed
	}
	if w.file != nil && (w.size+int64(len(frame)) > w.segmentSize() || !exists(w.file.Name())) {
		if err := w.finish(); err != nil {
			return err
		}
	}
	limit := w.limit
	if hasExchanges {
		limit -= limit / 16
	}
	needed := int64(headSize + len(frame))
	if !w.fits(needed, limit) {
		// What is drained from a segment is only freed once that is finished.
		if err := w.finish(); err != nil || !w.fits(needed, limit) {
			return errors.Join(ErrFull, err)
		}
	}
	if w.file == nil {
		if err := w.makeRoom(max(needed, w.segmentSize()), folderShare*limit); err != nil {
			return err
		}
	}
	return w.write(frame)
}

func (w *Writer) segmentSize() int64 { return min(segmentSize, w.limit/16) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (w *Writer) fits(needed, limit int64) bool {
	used := w.size
	for path, size := range w.finished {
		// Looking once for each new segment is enough.
		if w.file == nil && !exists(path) {
			delete(w.finished, path)
		} else {
			used += size
		}
	}
	return used+needed <= limit
}

func (w *Writer) write(frame []byte) error {
	if w.file == nil {
		if err := w.begin(); err != nil {
			return err
		}
		frame = append(newHead(), frame...)
	}
	if _, err := w.file.WriteAt(frame, w.size); err != nil {
		// Nothing may follow half a batch.
		return errors.Join(err, w.file.Truncate(w.size), w.finish())
	}
	w.size += int64(len(frame))
	return nil
}

// begin takes the lock first, so that no one ever sees the segment without it.
func (w *Writer) begin() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	w.lastName = max(w.lastName+1, time.Now().UnixNano())
	path := filepath.Join(w.dir, fmt.Sprintf("%016x-%s%s", w.lastName, rand.Text()[:10], segmentSuffix))
	lock := flock.New(path + lockSuffix)
	if err := lock.Lock(); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		release(lock)
		return err
	}
	w.file, w.lock = file, lock
	return nil
}

func (w *Writer) finish() error {
	if w.file == nil {
		return nil
	}
	err := errors.Join(w.file.Sync(), w.file.Close())
	release(w.lock)
	w.finished[w.file.Name()] = w.size
	w.file, w.lock, w.size = nil, nil, 0
	return err
}

// release leaves a lock file that cannot be removed to the drainer.
func release(lock *flock.Flock) {
	_ = lock.Close()
	_ = os.Remove(lock.Path())
}

// Close finishes the last segment.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.finish()
}
