package prose

import (
	"math/bits"
	"slices"
	"strings"
)

// spacedOut reports whether single letters in a row spell words.
func (k *Skimmer) spacedOut(g *skim, sentence string) bool {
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
func (k *Skimmer) seeStrangers(g *skim, sentence string) bool {
	abroad := 0
	for _, i := range g.strangers[:g.strange] {
		start, end := g.edges.of(int(i))
		word := sentence[start.bytes():end.bytes()]
		if len(word) >= minRunTogether && !strings.ContainsAny(word, "0123456789") && k.lexicon.segment(strings.ToLower(word)) != nil {
			return false
		}
		abroad += k.abroad.get(g.hashes[int(i)&(room-1)]) | k.mayHaveStem(sentence[start.bytes():])
	}
	// Read counts fewer English words: none inside a path or an address, and none that only hashes like one.
	english := (g.words - g.strange) / 4
	return !outvotes(abroad, english) || !outvotes(k.countAbroad(g, sentence), english)
}

// countAbroad asks the lexicon itself how many of the words one language may have.
func (k *Skimmer) countAbroad(g *skim, sentence string) int {
	var votes [maxLanguages]int
	for _, i := range g.strangers[:g.strange] {
		start, end := g.edges.of(int(i))
		if k.abroad.get(g.hashes[i])|k.mayHaveStem(sentence[start.bytes():]) == 0 {
			continue
		}
		word := fold(sentence[start.bytes():end.bytes()])
		languages := languagesOf(k.lexicon.entry(word).phrases)
		for phrases := range k.lexicon.stemsOf(word) {
			languages |= languagesOf(phrases)
		}
		for ; languages != 0; languages &= languages - 1 {
			votes[bits.TrailingZeros32(languages)]++
		}
	}
	return slices.Max(votes[:])
}

func languagesOf(phrases []filed) (languages uint32) {
	for _, p := range phrases {
		languages |= 1 << p.language
	}
	return languages
}
