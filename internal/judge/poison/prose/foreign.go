package prose

import (
	"strings"
	"unicode/utf8"
)

// The skim of a sentence that is not plain English looks at each word once and
// builds nothing. It knows a phrase by its longest word, or in a script without
// spaces by its first two syllables, and so errs towards yes.

// keyTable maps the hash of such a key to the concepts of its phrases. A
// collision only adds concepts.
type keyTable struct {
	slots [1 << keyBits]uint16
	sets  []Set
}

const keyBits = 17

func (t *keyTable) add(hash uint32, c Concept) {
	slot := &t.slots[hash*golden>>(32-keyBits)]
	if *slot == 0 {
		*slot, t.sets = uint16(len(t.sets)), append(t.sets, Set{})
	}
	t.sets[*slot].add(c)
}

func (t *keyTable) merge(into *Set, hash uint32) {
	if slot := t.slots[hash*golden>>(32-keyBits)]; slot != 0 {
		into.Merge(&t.sets[slot])
	}
}

func hashRune(hash uint32, r rune) uint32 { return (hash ^ uint32(r)) * 0x01000193 }

const (
	wordSeed, stemSeed = 0x811C9DC5, 0x5BD1E995
	// A stem is known by so many letters, or by all of them if it has fewer.
	stemLetters = 5
)

func (t *keyTable) addPhrase(p *phrase) {
	if p.concept == filler || p.concept == plain {
		return
	}
	longest := 0
	for i, word := range p.words {
		if len(word) > len(p.words[longest]) {
			longest = i
		}
	}
	letters := []rune(p.words[longest])
	hash, kind := uint32(wordSeed), uint32(0)
	switch {
	case len(letters) == 0:
		return
	case syllabic(letters[0]) && longest+1 < len(p.words) && syllabic([]rune(p.words[longest+1] + " ")[0]):
		letters = append(letters, []rune(p.words[longest+1])...)
	case p.stems[longest] && !syllabic(letters[0]):
		letters, kind = letters[:min(len(letters), stemLetters)], stemSeed
	}
	for _, r := range letters {
		hash = hashRune(hash, r)
	}
	t.add(hash^kind, p.concept)
	if p.language == 0 {
		t.add(hashWord(p.words[longest]), p.concept) // this one sees through digits and scrambling
	}
}

// foreignSkim is the state of one such skim.
type foreignSkim struct {
	*Skimmer
	present Set
	// These describe the word that is being read.
	hash                      uint32
	start, length             int
	ascii, latin, otherScript bool
	singles                   int // letters that stand alone, in a row
}

const firstNonLatin = 0x250

// skimForeign returns the concepts that a sentence may have. sure is false if a word may be in disguise.
func (k *Skimmer) skimForeign(sentence string) (present Set, sure bool) {
	letters, f := alphabets(), foreignSkim{Skimmer: k, hash: wordSeed, ascii: true}
	var syllable uint32
	for at, r := range sentence {
		switch {
		case r < utf8.RuneSelf && tabs[r].letters() != 0:
			f.latin = true
			f.addLetter(r|0x20, at)
			continue
		case r >= utf8.RuneSelf && r < tabled && letters[r].inWord:
			f.ascii, f.otherScript = false, f.otherScript || r >= firstNonLatin
			for _, folded := range letters[r].folded {
				f.addLetter(folded, at)
			}
			continue
		case syllabic(r):
			k.keys.merge(&f.present, hashRune(syllable, r))
			syllable = hashRune(wordSeed, r)
			k.keys.merge(&f.present, syllable)
		case r >= tabled && inWord(r) && f.latin, r < utf8.RuneSelf && standsForLetter(sentence, at):
			return f.present, false
		}
		if f.length > 0 && !f.endWord(sentence[f.start:at]) {
			return f.present, false
		}
	}
	sure = f.length == 0 || f.endWord(sentence[f.start:])
	return f.present, sure
}

func (f *foreignSkim) addLetter(r rune, at int) {
	if f.length == 0 {
		f.start = at
	}
	if f.hash, f.length = hashRune(f.hash, r), f.length+1; f.length <= stemLetters {
		f.keys.merge(&f.present, f.hash^stemSeed)
	}
}

// endWord reports whether a word is what it seems.
func (f *foreignSkim) endWord(word string) bool {
	f.keys.merge(&f.present, f.hash)
	f.singles = (f.singles + 1) * bit(f.length == 1 && f.latin)
	sure := f.singles < minSpacedLetters && (!f.latin || !f.otherScript)
	switch {
	case f.ascii:
		hash := hashWord(word)
		if s := f.words.find(hash); s.slipOf != 0 {
			hash = f.meant[s.slipOf]
		}
		f.keys.merge(&f.present, hash)
		sure = sure && (len(word) < minRunTogether || f.lexicon.segment(strings.ToLower(word)) == nil)
	case isArabic(word):
		f.endArabic(fold(word))
	}
	f.hash, f.length, f.ascii, f.latin, f.otherScript = wordSeed, 0, true, false, false
	return sure
}

// endArabic looks at a word again without the small one that it may start with.
func (f *foreignSkim) endArabic(word string) {
	for _, clitic := range clitics {
		if bare, ok := strings.CutPrefix(word, clitic); ok {
			f.hash, f.length = wordSeed, 0
			for _, r := range bare {
				f.addLetter(r, 0)
			}
			f.keys.merge(&f.present, f.hash)
		}
	}
}

func isArabic(word string) bool { return word != "" && (word[0] == 0xD8 || word[0] == 0xD9) }
