package reveal

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

// The classes of a byte. The first two are counted in runs.
const (
	encodedByte = 1 << iota // of base64's alphabet
	listByte                // of a list of character codes
	oddByte                 // a control, or part of a character beyond ASCII
	escapeByte
)

var byteClasses = func() (classes [256]uint8) {
	for i := range classes {
		c := byte(i)
		if inAlphabet(c) {
			classes[c] |= encodedByte
		}
		if strings.IndexByte("0123456789abcdefABCDEFx ,:-", c) >= 0 {
			classes[c] |= listByte
		}
		if c >= 0x7F || control(rune(c)) {
			classes[c] |= oddByte
		}
		if c == '%' || c == '#' || c == '\\' {
			classes[c] |= escapeByte
		}
	}
	return classes
}()

var telltaleFinder = func() *keywords.Finder {
	var words []string
	for word := range telltales {
		words = append(words, word+" ")
	}
	return keywords.New(words)
}()

// signs says which of the costly decoders could find anything in a text.
type signs struct{ odd, run, list, escaped, garbled bool }

func survey(text string) signs {
	// A run that is long enough to decode fills four blocks in a row.
	var seen, filled, first, second, third uint8
	rest := text
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d := byteClasses[rest[0]], byteClasses[rest[1]], byteClasses[rest[2]], byteClasses[rest[3]]
		block := a & b & c & d
		seen, filled = seen|a|b|c|d, filled|first&second&third&block
		first, second, third = second, third, block
	}
	for i := range len(rest) {
		seen |= byteClasses[rest[i]]
	}
	s := signs{
		odd: seen&oddByte != 0, escaped: seen&escapeByte != 0,
		run:  filled&encodedByte != 0 && nextRun(text, 0, encodedByte, minEncoded) < len(text),
		list: filled&listByte != 0 && nextRun(text, 0, listByte, 3*minEncoded/2-1) < len(text),
	}
	for match := range telltaleFinder.AllString(text) {
		if s.garbled = match.Start == 0 || !latin(rune(text[match.Start-1])); s.garbled {
			break
		}
	}
	return s
}

// nextRun returns where a run of a class starts, or len(text). It looks back
// from where the shortest run would end, which skips most of prose.
func nextRun(text string, start int, class uint8, length int) int {
	for start+length <= len(text) {
		at := start + length
		for at > start && byteClasses[text[at-1]]&class != 0 {
			at--
		}
		if at == start {
			return start
		}
		start = at
	}
	return len(text)
}
