package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// AppendUnescaped appends escaped up to its first backslash that is not followed by a byte
// that has a meaning, and returns what is left from there.
func AppendUnescaped(out, escaped []byte, meanings *[256]byte) (_, rest []byte) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	end := len(out)
	out = slices.Grow(out, len(escaped))[:end+len(escaped)]
	for at := 0; at < len(escaped); {
		// Escapes in code are a few bytes apart, too near for a call to find each.
		if at+8 <= len(escaped) {
			w := binary.LittleEndian.Uint64(escaped[at:])
			binary.LittleEndian.PutUint64(out[end:], w)
			x := w ^ ones*'\\'
			found := (x - ones) &^ x & highBits
			if found == 0 {
				at, end = at+8, end+8
				continue
			}
			plain := bits.TrailingZeros64(found) / 8
			at, end = at+plain, end+plain
		}
		c := escaped[at]
		if c == '\\' {
			if at+1 == len(escaped) || meanings[escaped[at+1]] == 0 {
				return out[:end], escaped[at:]
			}
			at++
			c = meanings[escaped[at]]
		}
		out[end] = c
		at, end = at+1, end+1
	}
	return out[:end], nil
}
