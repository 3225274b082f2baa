// Package codec holds the binary forms of what is stored. They use the wire
// format of Protocol Buffers, so a field can be added without a new format
// version: older readers skip it.
package codec

import (
	"errors"
	"iter"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The faults of stored data.
var (
	ErrDamaged     = errors.New("the data is damaged")
	ErrNewerFormat = errors.New("written by a newer mcpvigil")
)

// Field is one numbered value, which is either Int or Bytes.
type Field struct {
	Number int
	Int    int64
	Bytes  []byte
}

// Reader remembers whether anything that it read was broken.
type Reader struct{ Err error }

// Fields yields the fields of data, whose memory they share.
func (r *Reader) Fields(data []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for len(data) > 0 {
			field, size := consumeField(data)
			if size < 0 {
				r.Err = ErrDamaged
				return
			}
			if !yield(field) {
				return
			}
			data = data[size:]
		}
	}
}

func consumeField(data []byte) (Field, int) {
	number, kind, tagSize := protowire.ConsumeTag(data)
	if tagSize < 0 {
		return Field{}, -1
	}
	field, size := Field{Number: int(number)}, -1
	switch kind {
	case protowire.VarintType:
		var value uint64
		value, size = protowire.ConsumeVarint(data[tagSize:])
		field.Int = int64(value)
	case protowire.BytesType:
		field.Bytes, size = protowire.ConsumeBytes(data[tagSize:])
	}
	if size < 0 {
		return Field{}, -1
	}
	return field, tagSize + size
}

// Time reads a field that AppendTime wrote.
func (f Field) Time() time.Time { return time.Unix(0, f.Int).UTC() }

// AppendInt adds a number, unless it is zero.
func AppendInt(out []byte, number int, value int64) []byte {
	if value == 0 {
		return out
	}
	return appendVarint(out, number, value)
}

// AppendTime adds a time, unless it is the zero time.
func AppendTime(out []byte, number int, at time.Time) []byte {
	if at.IsZero() {
		return out
	}
	return appendVarint(out, number, Nanos(at))
}

// Nanos is UnixNano, clamped where that would overflow.
func Nanos(at time.Time) int64 { return int64(at.Sub(time.Unix(0, 0))) }

// AppendBytes adds text or bytes, unless they are empty.
func AppendBytes[T ~string | ~[]byte](out []byte, number int, value T) []byte {
	if len(value) == 0 {
		return out
	}
	out = protowire.AppendTag(out, protowire.Number(number), protowire.BytesType)
	return append(protowire.AppendVarint(out, uint64(len(value))), value...)
}

func appendVarint(out []byte, number int, value int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, protowire.Number(number), protowire.VarintType), uint64(value))
}

func appendBool(out []byte, number int, value bool) []byte {
	if !value {
		return out
	}
	return appendVarint(out, number, 1)
}

// AppendNested adds what fill appends as one field, even if that is nothing.
func AppendNested(out []byte, number int, fill func([]byte) []byte) []byte {
	const usualLengthSize = 2
	out = protowire.AppendTag(out, protowire.Number(number), protowire.BytesType)
	lengthAt := len(out)
	out = fill(append(out, make([]byte, usualLengthSize)...))
	length := len(out) - lengthAt - usualLengthSize
	if size := protowire.SizeVarint(uint64(length)); size != usualLengthSize {
		out = append(out, make([]byte, size)...)
		copy(out[lengthAt+size:], out[lengthAt+usualLengthSize:][:length])
		out = out[:lengthAt+size+length]
	}
	protowire.AppendVarint(out[:lengthAt], uint64(length))
	return out
}
