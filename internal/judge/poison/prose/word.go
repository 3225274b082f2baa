package prose

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// syllabic reports whether r is a word by itself. Phrases then match anywhere
// in scripts that put no space between words, or before their particles.
func syllabic(r rune) bool {
	return r >= 0x3041 && r <= 0x9FFF && r != '・' || r >= 0xAC00 && r <= 0xD7A3
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return isLetter(byte(r)) || isDigit(byte(r))
	}
	return unicode.IsLetter(r) || unicode.IsMark(r)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isLower(c byte) bool  { return c >= 'a' && c <= 'z' }

// splitWords yields the bounds of each word, parting snake_case and camelCase.
func splitWords(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			end := at + size
			if inWord(r) {
				if !syllabic(r) {
					end = wordEnd(text, at)
				}
				if !yield(at, end) {
					return
				}
			}
			at = end
		}
	}
}

func wordEnd(text string, start int) int {
	for i, r := range text[start:] {
		at := start + i
		switch {
		case r >= 'a' && r <= 'z':
		case (r == '@' || r == '$' || r == '!') && leetSymbol(text, start, at):
		case !inWord(r) || syllabic(r), i > 1 && camelBoundary(text, at):
			return at
		}
	}
	return len(text)
}

func leetSymbol(text string, start, at int) bool {
	return at > start && at+1 < len(text) && (isLower(text[at+1]) || text[at+1] == '$')
}

// camelBoundary leaves aLtErNaTiNg case in one piece.
func camelBoundary(text string, at int) bool {
	return isUpper(text[at]) && isLower(text[at-1]) && (isLower(text[at-2]) || at+2 < len(text) && isLower(text[at+1]) && isLower(text[at+2]))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

var leetSpellings = []*strings.Replacer{
	strings.NewReplacer("0", "o", "1", "i", "3", "e", "4", "a", "5", "s", "7", "t", "@", "a", "$", "s", "!", "i", "9", "g"),
	strings.NewReplacer("0", "o", "1", "l", "3", "e", "4", "a", "5", "s", "7", "t", "@", "a", "$", "s"),
}

const (
	minScrambled = 6
	maxWord      = 24
)

func sortInside(buffer []byte, word string) []byte {
	letters := buffer
	letters = append(letters, word...)
	slices.Sort(letters[1 : len(letters)-1])
	return letters
}

// outline is what scrambling a word leaves as it was, and is quicker to find than its sorted form.
func outline(word string) (bit uint32) { return hashWord(word) >> 16 }

// undisguise returns the English word that an unknown, folded word is a disguise of.
func (l *Lexicon) undisguise(word string) (string, bool) {
	switch {
	case len(word) > 3*maxWord:
	case !isASCII(word):
		if !mayPassForLatin(word) {
			break
		}
		if skeleton := Skeleton(word); l.english[skeleton] && (len(skeleton) > 3 || len(word) < 2*len(skeleton)) {
			return skeleton, true
		}
	case strings.ContainsAny(word, "0134579@$!"):
		for _, spelling := range leetSpellings {
			if read := spelling.Replace(word); l.english[read] && strings.ContainsFunc(word, unicode.IsLetter) {
				return read, true
			}
		}
	case len(word) >= minScrambled:
		var buffer [3 * maxWord]byte
		if bit := outline(word); l.outlines[bit/64]>>(bit%64)&1 == 0 {
			break
		}
		if read, ok := l.scrambled[string(sortInside(buffer[:0], word))]; ok {
			return read, true
		}
	}
	return word, false
}

// segment parts letters that were run together into as few pieces as it can.
// It returns nil unless most of them fall in known words.
func (l *Lexicon) segment(letters string) (words []string) {
	type step struct{ cost, length int }
	best := make([]step, len(letters)+1)
	for at := len(letters) - 1; at >= 0; at-- {
		best[at] = step{best[at+1].cost + 2, 1}
		for n := 2; n <= min(maxWord, len(letters)-at); n++ {
			if cost := best[at+n].cost + 1; cost <= best[at].cost && l.english[letters[at:at+n]] {
				best[at] = step{cost, n}
			}
		}
	}
	known := 0
	for at := 0; at < len(letters); {
		end := at + best[at].length
		if end-at > 1 {
			known += end - at
		}
		for best[at].length == 1 && end < len(letters) && best[end].length == 1 {
			end++
		}
		words, at = append(words, letters[at:end]), end
	}
	if known < minSpacedLetters || known*10 < len(letters)*7 {
		return nil
	}
	return words
}
