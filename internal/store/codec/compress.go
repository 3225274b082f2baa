package codec

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxInflated bounds what damaged or hostile data can make us allocate.
const maxInflated = 1 << 30

var encoder = sync.OnceValue(func() *zstd.Encoder {
	return must(zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(true)))
})

var decoder = sync.OnceValue(func() *zstd.Decoder {
	return must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxInflated)))
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err) // only invalid options fail
	}
	return value
}

// Compress appends the zstd form of data to out. It has no checksum of its own.
func Compress(out, data []byte) []byte { return encoder().EncodeAll(data, out) }

// Decompress undoes Compress.
func Decompress(data []byte) ([]byte, error) {
	out, err := decoder().DecodeAll(data, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return out, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal appends a checksum to data, since bbolt keeps none of its values.
func Seal(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// Unseal checks and removes what Seal added.
func Unseal(sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != crc32.Checksum(sealed[:end], castagnoli) {
		return nil, fmt.Errorf("%w: a checksum does not match", ErrDamaged)
	}
	return sealed[:end], nil
}

// Pack compresses data and seals the result.
func Pack(data []byte) []byte { return Seal(Compress(nil, data)) }

// Unpack undoes Pack.
func Unpack(packed []byte) ([]byte, error) {
	data, err := Unseal(packed)
	if err != nil {
		return nil, err
	}
	return Decompress(data)
}
