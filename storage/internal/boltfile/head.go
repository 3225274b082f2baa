package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"

	"github.com/mcpvigil/mcpvigil/storage/internal/codec"
)

// The layout of bbolt's two meta pages, in bytes.
const (
	metaOffset   = 16
	metaPageSize = 8
	metaPages    = 40
	metaChecksum = 56
	metaSize     = 64
)

// checkHead finds a file that was cut short or overwritten before bbolt does,
// since bbolt would panic there with its locks held.
func checkHead(file *os.File) error {
	var pages uint64
	for _, offset := range [...]int64{metaOffset, PageSize + metaOffset} {
		var meta [metaSize]byte
		if _, err := file.ReadAt(meta[:], offset); errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: it is cut short", codec.ErrDamaged)
		} else if err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(meta[:metaChecksum])
		// One of the two may be half written; bbolt then uses the other.
		if sum.Sum64() == binary.NativeEndian.Uint64(meta[metaChecksum:]) && binary.NativeEndian.Uint32(meta[metaPageSize:]) == PageSize {
			pages = max(pages, binary.NativeEndian.Uint64(meta[metaPages:]))
		}
	}
	if pages == 0 {
		return fmt.Errorf("%w: it has no valid header", codec.ErrDamaged)
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if uint64(info.Size())/PageSize < pages {
		return fmt.Errorf("%w: it is cut short", codec.ErrDamaged)
	}
	return nil
}
