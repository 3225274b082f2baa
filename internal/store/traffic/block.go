package traffic

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// Sizes of a block before compression.
	minBlock = 64 << 10
	maxBlock = 256 << 10

	// A block is stored in chunks of which four fill a page exactly. bbolt needs
	// adjacent pages for a larger value, which a capped file runs out of, and
	// rewrites the last few values on every append.
	chunkSize = (boltfile.PageSize-16)/4 - 16 - 12

	maxPieces = 128
)

// block is compressed exchanges, ready to be written.
type block struct {
	*summary
	data []byte
	// A block that is not sealed is a piece of the tail. Sealing replaces the pieces.
	sealed   bool
	replaces []*summary
}

// tail is the block that is still filling. Light traffic arrives in commits too
// small to compress well, so each is written as a piece and later rewritten
// with the others. After a restart the pieces simply remain small blocks.
type tail struct {
	plain  []byte
	shares shares
	calls  []callRow
	pieces []*summary
}

// pack turns exchanges into blocks, with ids from first. No block spans more
// than about span of time, so that retention by age can let it go.
func (t *tail) pack(exchanges []*record.Exchange, first uint64, now time.Time, span time.Duration) []block {
	var blocks []block
	var parser wire.Parser
	if len(t.pieces) > 0 && now.UnixNano()-t.pieces[0].stored > int64(span) {
		blocks = append(blocks, t.seal(t.pieces, t.pieces))
	}
	for len(exchanges) > 0 {
		start, firstCall, count := len(t.plain), len(t.calls), 0
		var added shares
		for ; count < len(exchanges) && len(t.plain) < maxBlock; count++ {
			t.plain, added = appendExchange(t.plain, added, exchanges[count])
			t.calls = appendCall(t.calls, exchanges[count], first+uint64(count), &parser)
		}
		for _, part := range added {
			t.shares = t.shares.with(part)
		}
		part := summarize(exchanges[:count], first)
		part.stored, part.shares = now.UnixNano(), added.encode()
		if len(t.plain) < minBlock && len(t.pieces) < maxPieces {
			t.pieces = append(t.pieces, part)
			blocks = append(blocks, newBlock(part, t.plain[start:], t.calls[firstCall:]))
		} else {
			blocks = append(blocks, t.seal(append(slices.Clip(t.pieces), part), t.pieces))
		}
		exchanges, first = exchanges[count:], part.last+1
	}
	return blocks
}

func appendExchange(plain []byte, list shares, ex *record.Exchange) ([]byte, shares) {
	longer := codec.AppendExchange(plain, ex)
	return longer, list.with(share{hashTarget(ex.Target), 1, int64(len(longer) - len(plain))})
}

// repack returns a block with only some of this one's exchanges, under the same ids, or nil for none.
func (s *summary) repack(exchanges []*record.Exchange) *block {
	if len(exchanges) == 0 {
		return nil
	}
	kept := summarize(exchanges, s.first)
	kept.last, kept.stored, kept.absent = s.last, s.stored, make([]byte, (s.last-s.first)/8+1)
	for at := range s.last - s.first + 1 {
		kept.absent[at/8] |= 1 << (at % 8)
	}
	var plain []byte
	var list shares
	var calls []callRow
	var parser wire.Parser
	for _, ex := range exchanges {
		at := ex.ID - s.first
		kept.absent[at/8] &^= 1 << (at % 8)
		plain, list = appendExchange(plain, list, ex)
		calls = appendCall(calls, ex, ex.ID, &parser)
	}
	kept.shares = list.encode()
	return new(newBlock(kept, plain, calls))
}

func (t *tail) seal(parts, written []*summary) block {
	sealed := newBlock(merge(parts), t.plain, t.calls)
	sealed.sealed, sealed.replaces, sealed.shares = true, written, t.shares.encode()
	t.plain, t.calls, t.shares, t.pieces = t.plain[:0], t.calls[:0], nil, nil
	if cap(t.plain) > 4*maxBlock {
		t.plain = nil // one huge message should not pin its memory
	}
	return sealed
}

func newBlock(s *summary, plain []byte, calls []callRow) block {
	data := codec.Seal(compressBlock(plain, encodeCalls(calls)))
	s.size = int64(len(data))
	return block{summary: s, data: data}
}

// footprint estimates the bytes that the block takes in the file.
func (s *summary) footprint() int64 {
	size := s.size + s.size/16 + 128 + int64(len(s.shares)+len(s.absent))
	for _, terms := range s.terms {
		size += int64(2 * len(terms))
	}
	return size
}

func (s *summary) chunks() int { return int((s.size + chunkSize - 1) / chunkSize) }

func (s *summary) chunkKey(chunk int) []byte {
	return binary.BigEndian.AppendUint32(boltfile.Key(s.last), uint32(chunk))
}

func (b block) put(tx *bolt.Tx) error {
	bucket := appendOnly(tx, blocksBucket)
	for _, piece := range b.replaces {
		if err := piece.delete(tx); err != nil {
			return err
		}
	}
	for chunk := range b.chunks() {
		if err := bucket.Put(b.chunkKey(chunk), b.data[chunk*chunkSize:min(len(b.data), (chunk+1)*chunkSize)]); err != nil {
			return err
		}
	}
	if err := b.summary.put(tx, 0); err != nil || !b.sealed {
		return err
	}
	return rollUp(tx)
}

// delete removes a block and its summary. It may have been cut down since s was read.
func (s *summary) delete(tx *bolt.Tx) error {
	bucket := appendOnly(tx, blocksBucket)
	for chunk := 0; bucket.Get(s.chunkKey(chunk)) != nil; chunk++ {
		if err := bucket.Delete(s.chunkKey(chunk)); err != nil {
			return err
		}
	}
	return appendOnly(tx, levelBuckets[0]).Delete(boltfile.Key(s.last))
}

// load copies a block's compressed bytes out of the file.
func (s *summary) load(tx *bolt.Tx) ([]byte, error) {
	data := make([]byte, 0, s.size)
	cursor := tx.Bucket(blocksBucket).Cursor()
	for _, chunk := cursor.Seek(s.chunkKey(0)); len(data) < cap(data); _, chunk = cursor.Next() {
		if len(chunk) == 0 || len(chunk) > chunkSize {
			return nil, fmt.Errorf("%w: part of a block is missing", codec.ErrDamaged)
		}
		data = append(data, chunk...)
	}
	return codec.Unseal(data)
}

// unpack returns a block's exchanges, whose messages share one buffer.
func (s *summary) unpack(data []byte) ([]*record.Exchange, error) {
	plain, err := codec.Decompress(data)
	if err != nil {
		return nil, err
	}
	return s.decode(plain, func(uint64) bool { return true })
}

// decode returns the exchanges whose ids are wanted.
func (s *summary) decode(plain []byte, wanted func(id uint64) bool) ([]*record.Exchange, error) {
	var r codec.Reader
	var exchanges []*record.Exchange
	id := s.first
	for item := range r.Fields(plain) {
		for s.isAbsent(id) {
			id++
		}
		if wanted(id) {
			ex := r.Exchange(item.Bytes)
			ex.ID, exchanges = id, append(exchanges, ex)
		}
		id++
	}
	return exchanges, r.Err
}
