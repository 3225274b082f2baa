package prose

import (
	"encoding/binary"
	"strings"
)

// partCamelCase puts an underscore wherever Read would part a word.
func partCamelCase(sentence string) string {
	if !mayHaveCamelCase(sentence) {
		return sentence
	}
	var parted strings.Builder
	parted.Grow(len(sentence) + len(sentence)/8)
	done := 0
	for at := 2; at < len(sentence); at++ {
		if camelBoundary(sentence, at) && at-done > 1 && inWord(rune(sentence[at-2])) {
			parted.WriteString(sentence[done:at])
			parted.WriteByte('_')
			done = at
		}
	}
	parted.WriteString(sentence[done:])
	return parted.String()
}

// mayHaveCamelCase looks for a small letter before a capital, seven pairs at a time.
func mayHaveCamelCase(text string) bool {
	const letterBits = 0x4040404040404040
	var found uint64
	for ; len(text) >= 8; text = text[7:] {
		w := binary.LittleEndian.Uint64([]byte(text[:8]))
		letters := w &^ (w >> 1) & letterBits
		found |= (letters & (w << 1)) << 8 & letters &^ (w << 1)
	}
	for at := 1; at < len(text); at++ {
		found |= uint64(bit(isUpper(text[at]) && isLower(text[at-1])))
	}
	return found != 0
}
