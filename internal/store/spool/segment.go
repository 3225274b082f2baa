// Package spool passes batches between processes through append-only files.
//
// A writer holds a lock file beside the segment that it appends to. Nobody
// renames or deletes a segment whose lock is held, which Windows would refuse,
// and the system releases the lock when a writer dies.
package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	segmentSuffix = ".spool"
	lockSuffix    = ".lock"
	damagedSuffix = ".damaged"
	// folderLock is held to drain or evict.
	folderLock = "drain"
)

// A segment is a stamp, an offset and encoded batches. The stamp names the format.
// The offset says how far the segment is drained, and is the only part that the
// drainer writes. Each has a checksum.
const (
	magic     = "MVGSPOOL"
	version   = 1
	stampSize = len(magic) + 1 + 4
	headSize  = stampSize + 8 + 4
)

func newHead() []byte {
	return append(codec.Seal(append([]byte(magic), version)), encodeOffset(int64(headSize))...)
}

func encodeOffset(offset int64) []byte {
	return codec.Seal(binary.BigEndian.AppendUint64(nil, uint64(offset)))
}

// parseHead returns where the undrained batches start.
func parseHead(head []byte) (int64, error) {
	stamp, err := codec.Unseal(head[:stampSize])
	if err != nil || !bytes.HasPrefix(stamp, []byte(magic)) {
		return int64(headSize), codec.ErrDamaged
	}
	if stamp[len(magic)] > version {
		return 0, codec.ErrNewerFormat
	}
	// After a torn offset everything comes again, which the store puts up with.
	if offset, err := codec.Unseal(head[stampSize:]); err == nil {
		return max(int64(binary.BigEndian.Uint64(offset)), int64(headSize)), nil
	}
	return int64(headSize), nil
}

// Folder is where the spools of a data folder are.
func Folder(dataDir string) string { return filepath.Join(dataDir, "spool") }

// Entry is a spooled batch. Its frame can be sent on without compressing it again.
type Entry struct {
	record.Batch
	Frame []byte
}

type decoder func(frame []byte) (record.Batch, error)

// contents is what is left to drain in a segment.
type contents struct {
	batches []Entry
	end     int64 // of the last of them
	damaged bool
	newer   bool // it goes on in a format that we cannot read
}

// read reads a segment past its offset. Unless the segment is finished it stops
// at the first fault, which may be a write in progress.
func read(path string, finished bool, decode decoder) (contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return contents{}, err
	}
	defer file.Close()
	head := make([]byte, headSize)
	if count, err := io.ReadFull(file, head); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return contents{damaged: !startsLike(head[:count], magic)}, nil
	} else if err != nil {
		return contents{}, err
	}
	start, err := parseHead(head)
	c := contents{end: start, damaged: errors.Is(err, codec.ErrDamaged), newer: errors.Is(err, codec.ErrNewerFormat)}
	if c.newer || (c.damaged && !finished) {
		return c, nil
	}
	if _, err := file.Seek(start, io.SeekStart); err != nil {
		return contents{}, err
	}
	var data bytes.Buffer
	if info, err := file.Stat(); err == nil {
		data.Grow(int(max(info.Size()-start, 0)) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(file); err != nil {
		return contents{}, err
	}
	c.parse(data.Bytes(), finished, decode)
	return c, nil
}

func (c *contents) parse(data []byte, finished bool, decode decoder) {
	start := c.end
	for at := 0; at < len(data); {
		size, whole := codec.BatchSize(data[at:])
		if whole {
			batch, err := decode(data[at : at+size])
			if c.newer = errors.Is(err, codec.ErrNewerFormat); c.newer {
				return
			}
			if err == nil {
				c.batches = append(c.batches, Entry{batch, data[at : at+size]})
				at += size
				c.end = start + int64(at)
				continue
			}
		}
		if !finished {
			return
		}
		next := bytes.Index(data[at+1:], []byte(codec.BatchMagic))
		// A last batch that is cut short was never acknowledged, so nothing is lost.
		torn := !whole && next < 0 && startsLike(data[at:], codec.BatchMagic)
		c.damaged = c.damaged || !torn
		if next < 0 {
			return
		}
		at += 1 + next
	}
}

func startsLike(data []byte, prefix string) bool {
	return strings.HasPrefix(prefix, string(data[:min(len(data), len(prefix))]))
}

// isFinished reports whether a segment's writer has left it for good.
func isFinished(path string) (bool, error) {
	lock := flock.New(path+lockSuffix, flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	free, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return free, err
}

// remove deletes a finished segment, and the lock file that a dead writer left.
func remove(path string) error {
	_ = os.Remove(path + lockSuffix) // usually gone already
	return os.Remove(path)
}

// file is a segment, or one that was set aside.
type file struct {
	path    string
	size    int64
	damaged bool
}

// list returns the folder's files, oldest first.
func list(dir string) ([]file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if suffix != segmentSuffix && suffix != damagedSuffix {
			continue
		}
		// Not entry.Info: on Windows the folder lags behind the size of an open file.
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, file{path, info.Size(), suffix == damagedSuffix})
		}
	}
	return files, nil
}
