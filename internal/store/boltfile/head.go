package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

// The layout of bbolt's two meta pages, in bytes.
const (
	metaOffset      = 16
	metaPageSize    = 8
	metaRoot        = 16
	metaFreelist    = 32
	metaPages       = 40
	metaTransaction = 48
	metaChecksum    = 56
	metaSize        = 64
)

// head is what the later of the two meta pages says.
type head struct{ root, freelist, pages, transaction uint64 }

// readHead finds a file that was cut short or overwritten before bbolt does,
// since bbolt would panic there with its locks held.
func readHead(file *os.File) (head, error) {
	var latest head
	for _, offset := range [...]int64{metaOffset, PageSize + metaOffset} {
		var meta [metaSize]byte
		if _, err := file.ReadAt(meta[:], offset); errors.Is(err, io.EOF) {
			return head{}, fmt.Errorf("%w: it is cut short", codec.ErrDamaged)
		} else if err != nil {
			return head{}, err
		}
		sum := fnv.New64a()
		sum.Write(meta[:metaChecksum])
		h := head{u64(meta[metaRoot:]), u64(meta[metaFreelist:]), u64(meta[metaPages:]), u64(meta[metaTransaction:])}
		// One of the two may be half written; bbolt then uses the other.
		if sum.Sum64() == u64(meta[metaChecksum:]) && u32(meta[metaPageSize:]) == PageSize && h.transaction >= latest.transaction {
			latest = h
		}
	}
	if latest.pages == 0 {
		return head{}, fmt.Errorf("%w: it has no valid header", codec.ErrDamaged)
	}
	info, err := file.Stat()
	if err != nil {
		return head{}, err
	}
	if uint64(info.Size())/PageSize < latest.pages {
		return head{}, fmt.Errorf("%w: it is cut short", codec.ErrDamaged)
	}
	return latest, nil
}

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }
