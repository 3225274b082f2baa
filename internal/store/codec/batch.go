package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/record"
)

// An encoded batch is BatchMagic, a version byte, the payload's length in four
// bytes, the payload and a checksum. That frame is the same in every version,
// so that a newer batch can be told from a damaged one.
const (
	BatchMagic   = "MVGB"
	batchVersion = 1
	batchHead    = len(BatchMagic) + 1 + 4
)

// The payload has the first three fields, and batchBody the others, compressed.
// A new list takes the next number and needs no new version: older readers skip it.
const (
	batchWriter = iota + 1
	batchSequence
	batchBody
	batchExchanges
	batchFinding
	batchRecheck
	batchGap
	batchFingerprints // one for each exchange, in order, or none at all
)

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// EncodeBatch returns the batch as one self-delimiting, checksummed frame.
func EncodeBatch(batch record.Batch) []byte {
	scratch := scratches.Get().(*[]byte)
	plain := AppendNested((*scratch)[:0], batchExchanges, func(list []byte) []byte {
		for _, ex := range batch.Exchanges {
			list = AppendExchange(list, ex)
		}
		return list
	})
	if slices.ContainsFunc(batch.Exchanges, func(ex *record.Exchange) bool { return ex.Fingerprints != "" }) {
		for _, ex := range batch.Exchanges {
			plain = AppendNested(plain, batchFingerprints, func(out []byte) []byte { return append(out, ex.Fingerprints...) })
		}
	}
	plain = appendJSON(plain, batchFinding, batch.Findings)
	plain = appendJSON(plain, batchRecheck, batch.Rechecks)
	plain = appendJSON(plain, batchGap, batch.Gaps)

	frame := append(append(make([]byte, 0, len(plain)/4+128), BatchMagic...), batchVersion, 0, 0, 0, 0)
	frame = AppendInt(AppendBytes(frame, batchWriter, batch.Writer), batchSequence, int64(batch.Sequence))
	frame = AppendNested(frame, batchBody, func(out []byte) []byte { return Compress(out, plain) })
	*scratch = plain
	scratches.Put(scratch)
	binary.BigEndian.PutUint32(frame[batchHead-4:], uint32(len(frame)-batchHead))
	return Seal(frame)
}

func appendJSON[T any](out []byte, number int, items []T) []byte {
	for _, item := range items {
		// Only a year past 9999 fails, and then that one item is left out.
		encoded, _ := json.Marshal(item)
		out = AppendBytes(out, number, encoded)
	}
	return out
}

// BatchSize returns the size of the frame that data starts with, or false if
// data ends before the frame does.
func BatchSize(data []byte) (int, bool) {
	if len(data) < batchHead {
		return 0, false
	}
	size := uint64(batchHead+crc32.Size) + uint64(binary.BigEndian.Uint32(data[batchHead-4:]))
	return int(size), size <= uint64(len(data))
}

// PeekBatch checks a frame and returns its writer and sequence, without inflating the rest.
func PeekBatch(frame []byte) (record.Batch, error) {
	batch, _, err := openBatch(frame)
	return batch, err
}

func openBatch(frame []byte) (batch record.Batch, body []byte, err error) {
	if size, whole := BatchSize(frame); !whole || size != len(frame) || !bytes.HasPrefix(frame, []byte(BatchMagic)) {
		return batch, nil, fmt.Errorf("%w: not one whole batch", ErrDamaged)
	}
	if frame, err = Unseal(frame); err != nil {
		return batch, nil, err
	}
	if version := frame[len(BatchMagic)]; version > batchVersion {
		return batch, nil, fmt.Errorf("%w: batch format %d", ErrNewerFormat, version)
	}
	var r Reader
	for field := range r.Fields(frame[batchHead:]) {
		switch field.Number {
		case batchWriter:
			batch.Writer = string(field.Bytes)
		case batchSequence:
			batch.Sequence = uint64(field.Int)
		case batchBody:
			body = field.Bytes
		}
	}
	return batch, body, r.Err
}

// DecodeBatch undoes EncodeBatch.
func DecodeBatch(frame []byte) (record.Batch, error) {
	batch, body, err := openBatch(frame)
	if err == nil {
		body, err = Decompress(body)
	}
	if err != nil {
		return record.Batch{}, err
	}
	var r Reader
	if batch = r.batch(batch, body); r.Err != nil {
		return record.Batch{}, r.Err
	}
	return batch, nil
}

func (r *Reader) batch(batch record.Batch, plain []byte) record.Batch {
	fingerprinted := 0
	for field := range r.Fields(plain) {
		switch field.Number {
		case batchFingerprints:
			if fingerprinted < len(batch.Exchanges) {
				batch.Exchanges[fingerprinted].Fingerprints = string(field.Bytes)
				fingerprinted++
			}
		case batchExchanges:
			for item := range r.Fields(field.Bytes) {
				batch.Exchanges = append(batch.Exchanges, r.Exchange(item.Bytes))
			}
		case batchFinding:
			batch.Findings = append(batch.Findings, readJSON[record.Finding](r, field.Bytes))
		case batchRecheck:
			batch.Rechecks = append(batch.Rechecks, readJSON[record.Recheck](r, field.Bytes))
		case batchGap:
			batch.Gaps = append(batch.Gaps, readJSON[record.Gap](r, field.Bytes))
		}
	}
	return batch
}

func readJSON[T any](r *Reader, data []byte) (value T) {
	if err := json.Unmarshal(data, &value); err != nil {
		r.Err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return value
}
