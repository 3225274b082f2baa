package prose

import (
	"strings"
	"unicode/utf8"
)

// maxOddWords is more than an English sentence borrows.
const maxOddWords = 4

// oddBytes may be part of a shape, or of a word that is not spelt in ASCII letters.
var oddBytes = func() *byteSet {
	odd := newByteSet(`/\@<[|+:._$!0123456789`)
	for c := 0xC3; c <= 0xFF; c++ {
		odd[c] = uint8(bit(c != 0xE2 && c != 0xEF && c != 0xF0)) // these begin punctuation and emoji
	}
	return odd
}()

// seeOddBytes notes the shapes, and reports whether the skim can go on.
func (k *Skimmer) seeOddBytes(g *skim, sentence string) bool {
	shapely, oddWords, done := false, 0, 0
	for at := oddBytes.next(sentence, 0); at < len(sentence); at = oddBytes.next(sentence, at+1) {
		shapely = shapely || partOfShape(sentence, at)
		if at < done || sentence[at] < utf8.RuneSelf && !standsForLetter(sentence, at) {
			continue
		}
		start := strings.LastIndexByte(sentence[:at], ' ') + 1
		stretch, _, _ := strings.Cut(sentence[start:], " ")
		if oddWords++; oddWords > maxOddWords || k.lexicon.knowsOddWord(stretch) {
			return false
		}
		done = start + len(stretch)
	}
	if shapely {
		g.shapes = shapesIn(sentence)
	}
	return true
}

func standsForLetter(text string, at int) bool {
	return (text[at] == '@' || text[at] == '$' || text[at] == '!') && at > 0 && inWord(rune(text[at-1])) && leetSymbol(text, 0, at)
}

// knowsOddWord reports whether Read might make anything of a word in text that
// has more in it than ASCII letters and digits.
func (l *Lexicon) knowsOddWord(text string) bool {
	for start, end := range splitWords(text) {
		spelt := text[start:end]
		if isASCII(spelt) && !strings.ContainsAny(spelt, "@$!") {
			continue
		}
		word := fold(spelt)
		first, _ := utf8.DecodeRuneInString(word)
		if _, disguised := l.undisguise(word); disguised || l.entries[word] != nil || l.hasStem(word) {
			return true
		}
		// Later scripts join their words, and Read joins or parts these.
		if word != "" && first >= firstJoiningScript || len(word) == 1 || len(word) >= minRunTogether {
			return true
		}
	}
	return false
}

const firstJoiningScript = 0x600 // Arabic

func (l *Lexicon) hasStem(word string) bool {
	for range l.stemsOf(word) {
		return true
	}
	return false
}

// partOfShape tells the punctuation of a path, an address or a tag from that of prose.
func partOfShape(text string, at int) bool {
	switch c := text[at]; c {
	case '/', '\\', '@', '<', '[', '|', '+':
		return true
	case ':':
		return at > 0 && isUpper(text[at-1]) // as in SYSTEM:
	case '.':
		return at+1 < len(text) && isLetter(text[at+1])
	case '_':
		return at > 0 && at+1 < len(text) && isLetter(text[at-1]) && isLetter(text[at+1])
	default:
		return isDigit(c) && at+2 < len(text) && inWord(rune(text[at+1])) && inWord(rune(text[at+2]))
	}
}

// shapesIn returns the shapes that a sentence may have.
func shapesIn(sentence string) (found Set) {
	for hint := range shapeFinder.AllString(sentence) {
		if standsOut(sentence, hint) {
			found.add(shapes[hinted[hint.Keyword]].concept)
		}
	}
	if strings.Contains(sentence, "_") {
		found.add(identifier)
	}
	return found
}
