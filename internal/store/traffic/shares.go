package traffic

import (
	"encoding/binary"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

// targetHash stands for a target's name in a summary. It is never unknownTarget.
type targetHash uint32

// unknownTarget owns the blocks of format 1, which do not say whose they are.
const unknownTarget targetHash = 0

func hashTarget(name string) targetHash { return targetHash(max(term('t', "", name, ""), 1)) }

// share is one target's part of a block.
type share struct {
	target       targetHash
	count, bytes int64 // of exchanges, and their size before compression
}

type shares []share

func (list shares) with(part share) shares {
	at := slices.IndexFunc(list, func(s share) bool { return s.target == part.target })
	if at < 0 {
		return append(list, part)
	}
	list[at].count += part.count
	list[at].bytes += part.bytes
	return list
}

func (list shares) encode() (out []byte) {
	for _, s := range list {
		for _, number := range [...]uint64{uint64(s.target), uint64(s.count), uint64(s.bytes)} {
			out = binary.AppendUvarint(out, number)
		}
	}
	return out
}

// footprints divides a block's footprint among its targets, as their bytes.
func (s *summary) footprints() (shares, error) {
	var list shares
	var plain float64
	for data := s.shares; len(data) > 0; {
		var numbers [3]uint64
		for i := range numbers {
			number, size := binary.Uvarint(data)
			if size <= 0 {
				return nil, codec.ErrDamaged
			}
			numbers[i], data = number, data[size:]
		}
		list, plain = append(list, share{targetHash(numbers[0]), int64(numbers[1]), int64(numbers[2])}), plain+float64(numbers[2])
	}
	if plain == 0 {
		return shares{{unknownTarget, int64(s.count()), s.footprint()}}, nil
	}
	for i := range list {
		list[i].bytes = int64(float64(list[i].bytes) / plain * float64(s.footprint()))
	}
	return list, nil
}
