package prose

import (
	"encoding/binary"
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
func (k *Skimmer) seeOddBytes(g *glance, sentence string) bool {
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
		g.noteShapes(sentence)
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

func (g *glance) noteShapes(sentence string) {
	for hint := range shapeFinder.AllString(sentence) {
		if standsOut(sentence, hint) {
			g.shapes.add(shapes[hinted[hint.Keyword]].concept)
		}
	}
	if strings.Contains(sentence, "_") {
		g.shapes.add(identifier)
	}
}

// spacedOut reports whether single letters in a row spell words.
func (k *Skimmer) spacedOut(g *glance, sentence string) bool {
	var letters []byte
	for i := range g.words + 1 {
		if start, end := g.edges.of(i); i < g.words && (end-start).bytes() == 1 && isLetter(sentence[start.bytes()]) {
			letters = append(letters, sentence[start.bytes()]|0x20)
			continue
		}
		if len(letters) >= minSpacedLetters && k.lexicon.segment(string(letters)) != nil {
			return true
		}
		letters = letters[:0]
	}
	return false
}

// seeStrangers reports whether the words that are not English can be passed
// over: none is many run together, and too few are of another language.
func (k *Skimmer) seeStrangers(g *glance, sentence string) bool {
	abroad := 0
	for _, i := range g.strangers[:g.strange] {
		start, end := g.edges.of(int(i))
		word := sentence[start.bytes():end.bytes()]
		if len(word) >= minRunTogether && !strings.ContainsAny(word, "0123456789") && k.lexicon.segment(strings.ToLower(word)) != nil {
			return false
		}
		abroad += k.abroad.get(g.hashes[int(i)&(room-1)]) | k.abroad.get(hashStart(word))
	}
	// Read counts fewer English words: none inside a path or an address, and none that only hashes like one.
	english := (g.words - g.strange) / 4
	return !outvotes(abroad, english) || !outvotes(k.countAbroad(g, sentence), english)
}

// countAbroad asks the lexicon itself, as the filter lets many a name in code through.
func (k *Skimmer) countAbroad(g *glance, sentence string) (abroad int) {
	for _, i := range g.strangers[:g.strange] {
		start, end := g.edges.of(int(i))
		word := fold(sentence[start.bytes():end.bytes()])
		abroad += bit(k.lexicon.entry(word).phrases != nil || k.lexicon.hasStem(word))
	}
	return abroad
}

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
