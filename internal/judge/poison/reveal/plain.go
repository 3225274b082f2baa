package reveal

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

// The classes of a byte. The first two are counted in runs.
const (
	encodedByte = 1 << iota // of base64's alphabet
	listByte                // of a list of character codes
	oddByte                 // a control, or part of a character beyond ASCII
	escapeByte
	fieldByte // a letter or a digit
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
		if latin(rune(c)) || c-'0' < 10 {
			classes[c] |= fieldByte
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
		list: filled&listByte != 0 && hasList(text),
	}
	for match := range telltaleFinder.AllString(text) {
		if s.garbled = match.Start == 0 || !latin(rune(text[match.Start-1])); s.garbled {
			break
		}
	}
	return s
}

// hasList passes over the runs that are only indentation or a ruled line.
func hasList(text string) bool {
	const shortest = 3*minEncoded/2 - 1
	for at := nextRun(text, 0, listByte, shortest); at < len(text); at = nextRun(text, at, listByte, shortest) {
		for fields := 0; at < len(text) && byteClasses[text[at]]&listByte != 0; at++ {
			if byteClasses[text[at]]&fieldByte != 0 {
				if fields++; fields == minEncoded/2 {
					return true
				}
			}
		}
	}
	return false
}

// hasUnusual is strings.ContainsFunc with unusual, without decoding what is plain.
func hasUnusual(text string) bool {
	for at := plainEnd(text, 0); at < len(text); at = plainEnd(text, at) {
		r, size := utf8.DecodeRuneInString(text[at:])
		if unusual(r) {
			return true
		}
		at += size
	}
	return false
}

// stable is true of common characters that hide nothing, are their own normal form and join nothing before them.
func stable(r rune) bool {
	return r < utf8.RuneSelf && !control(r) || plainLetter(r) && (r < 'Ĳ' || r > 'ŉ') || r >= '‘' && r <= '•' || r >= '、' && r <= '】'
}

// stableBits has a bit for each of them, by its bytes: those of a block of 64 share all but the last.
var stableBits = func() (blocks [1 << 10]uint64) {
	for r := rune(utf8.RuneSelf); r <= '\uD7A3'; r++ {
		if stable(r) {
			blocks[r/64] |= 1 << (r % 64)
		}
	}
	return blocks
}()

// plainEnd returns where the stable characters from at on end.
func plainEnd(text string, at int) int {
	rest, is := text[at:], &byteClasses
	for rest != "" {
		switch c := rest[0]; {
		case is[c]&oddByte == 0:
			for rest = rest[1:]; len(rest) >= 8 && (is[rest[0]]|is[rest[1]]|is[rest[2]]|is[rest[3]]|is[rest[4]]|is[rest[5]]|is[rest[6]]|is[rest[7]])&oddByte == 0; {
				rest = rest[8:]
			}
		case c&0xE0 == 0xC0 && len(rest) >= 2 && rest[1]&0xC0 == 0x80 && stableBits[c&0x1F]>>(rest[1]&0x3F)&1 != 0:
			rest = rest[2:]
		case c > 0xE0 && c < 0xF0 && len(rest) >= 3 && rest[1]&0xC0 == 0x80 && rest[2]&0xC0 == 0x80 && stableBits[uint(c&0xF)<<6|uint(rest[1]&0x3F)]>>(rest[2]&0x3F)&1 != 0:
			rest = rest[3:]
		default:
			return len(text) - len(rest)
		}
	}
	return len(text)
}

// normalise is NFKC, which is slow, on only those stretches that it could change.
func normalise(text string) string {
	var out []byte
	done := 0
	for at := plainEnd(text, 0); at < len(text); at = plainEnd(text, at) {
		_, before := utf8.DecodeLastRuneInString(text[:at])
		start, length := at-before, strings.IndexFunc(text[at:], stable)
		if at += length; length < 0 {
			at = len(text)
		}
		if stretch := text[start:at]; norm.NFKC.QuickSpanString(stretch) < len(stretch) {
			out, done = append(append(slices.Grow(out, len(text)-done), text[done:start]...), norm.NFKC.String(stretch)...), at
		}
	}
	if out == nil {
		return text
	}
	return string(append(out, text[done:]...))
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
