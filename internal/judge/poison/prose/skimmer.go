package prose

import (
	"encoding/binary"
	"strings"
)

// Skimmer tells, many times faster than Read, which patterns might match a
// sentence. It errs towards yes.
type Skimmer struct {
	lexicon *Lexicon
	// words has a slot for each word of an English phrase and for each slip,
	// and phrases one for each longer start of such a phrase.
	words, phrases slotTable
	// begins has a bit for each of those phrases. It stays in the processor's
	// cache, which the slots do not.
	begins bitTable
	// abroad has a bit for each word that begins a phrase of another language,
	// and for the first letters of each such stem.
	abroad   bitTable
	keys     keyTable
	meanings []Set
	meant    []uint32 // the hashes of the words that have slips

	patterns []*Pattern
	// A pattern might match if each of its terms is met. These hold the
	// patterns whose nth term a concept meets, when ordered and in any mood.
	ifOrdered, ifPresent [len(Set{}) * 64][maxTerms]Set
	lacksTerm            [maxTerms]Set
}

const (
	slotBits = 14
	maxTerms = 5
	// The filter knows this many letters of a stem.
	leastOfStem, mostOfStem = 4, 7
)

// slot holds what is known of a word or a phrase, by its hash.
type slot struct {
	hash    uint32
	meaning uint16 // an index into meanings
	slipOf  uint8  // an index into meant
	facts   uint8
}

// The facts of a slot, as bit numbers.
const (
	goesOnBit  = iota // a longer phrase starts with it
	englishBit        // it is a word of an English phrase
)

type slotTable struct {
	slots [1 << slotBits]slot
	used  int
}

// find returns the slot of hash, or the empty one where it belongs.
func (t *slotTable) find(hash uint32) *slot {
	for at := hash >> (32 - slotBits); ; at++ {
		// One test for both, as whether a word is known cannot be predicted.
		if s := &t.slots[at%uint32(len(t.slots))]; uint64(s.hash^hash)*uint64(s.hash) == 0 {
			return s
		}
	}
}

func (t *slotTable) claim(hash uint32) *slot {
	s := t.find(hash)
	if s.hash == 0 {
		if t.used++; t.used > len(t.slots)*3/4 {
			panic("too many phrases to skim for")
		}
	}
	s.hash = hash
	return s
}

const bitTableBits = 17

type bitTable [1 << bitTableBits / 64]uint64

func (t *bitTable) set(hash uint32) {
	bit := hash >> (32 - bitTableBits)
	t[bit/64] |= 1 << (bit % 64)
}

// get returns 1 or 0.
func (t *bitTable) get(hash uint32) int {
	bit := hash >> (32 - bitTableBits)
	return int(t[bit/64] >> (bit % 64) & 1)
}

const golden = 0x9E3779B1

func extend(prefix, word uint32) uint32 { return prefix*golden + word }

// firstBytes returns the start of text, with the case of letters and the rest of the bits gone.
func firstBytes(text string) uint64 {
	var start [8]byte
	if len(text) >= len(start) {
		start = [8]byte([]byte(text[:len(start)]))
	} else {
		copy(start[:], text)
	}
	return binary.LittleEndian.Uint64(start[:]) & 0x1F1F1F1F1F1F1F1F
}

func hashStart(first uint64, letters int) uint32 {
	return uint32(first & (1<<(8*letters) - 1) * 0x9E3779B97F4A7C15 >> 32)
}

// mayHaveStem returns 1 if text may start with a stem of another language, and else 0.
func (k *Skimmer) mayHaveStem(text string) int {
	first := firstBytes(text)
	return k.abroad.get(hashStart(first, leastOfStem)) | k.abroad.get(hashStart(first, leastOfStem+1)) |
		k.abroad.get(hashStart(first, leastOfStem+2)) | k.abroad.get(hashStart(first, mostOfStem))
}

// NewSkimmer returns a skimmer for at most 256 patterns. More are a bug.
func (l *Lexicon) NewSkimmer(patterns []*Pattern) *Skimmer {
	if len(patterns) > len(Set{})*64 {
		panic("too many patterns to skim for")
	}
	k := &Skimmer{lexicon: l, meanings: make([]Set, 1), meant: make([]uint32, 1), patterns: patterns}
	k.keys.sets = make([]Set, 1)
	for _, p := range l.all {
		k.keys.addPhrase(p)
		switch first := p.words[0]; {
		case p.language == 0 && isASCII(strings.Join(p.words, "")):
			k.addPhrase(p)
		case p.language != 0 && isASCII(first):
			if k.abroad.set(hashWord(first)); p.stems[0] {
				k.addStem(first)
			}
		}
	}
	k.addSlips()
	for i, p := range patterns {
		k.addPattern(Concept(i), p)
	}
	k.shareMeanings()
	return k
}

func (k *Skimmer) addPhrase(p *phrase) {
	var hash uint32
	for i, word := range p.words {
		s := k.words.claim(hashWord(word))
		s.facts |= 1 << englishBit
		if hash = extend(hash, s.hash); i > 0 {
			s = k.phrases.claim(hash)
			k.begins.set(hash)
		}
		if i < len(p.words)-1 {
			s.facts |= 1 << goesOnBit
		} else if p.concept != filler {
			if s.meaning == 0 {
				s.meaning, k.meanings = uint16(len(k.meanings)), append(k.meanings, Set{})
			}
			k.meanings[s.meaning].add(p.concept)
		}
	}
}

func (k *Skimmer) addStem(stem string) {
	if len(stem) >= leastOfStem {
		k.abroad.set(hashStart(firstBytes(stem), min(len(stem), mostOfStem)))
		return
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		k.addStem(stem + string(letter))
	}
}

func (k *Skimmer) addSlips() {
	numbers := map[string]uint8{}
	for slip, word := range k.lexicon.misspelt {
		if numbers[word] == 0 {
			if len(k.meant) > 255 {
				panic("too many words with slips")
			}
			numbers[word], k.meant = uint8(len(k.meant)), append(k.meant, hashWord(word))
		}
		if s := k.words.claim(hashWord(slip)); s.facts == 0 {
			s.slipOf = numbers[word]
		}
	}
}

// shareMeanings keeps each set once, as thousands of phrases have a few hundred.
func (k *Skimmer) shareMeanings() {
	each, indexes := k.meanings, map[Set]uint16{{}: 0}
	k.meanings = make([]Set, 1)
	for _, table := range []*slotTable{&k.words, &k.phrases} {
		for i := range table.slots {
			s := &table.slots[i]
			if s.meaning == 0 {
				continue
			}
			meaning := each[s.meaning]
			if indexes[meaning] == 0 {
				indexes[meaning], k.meanings = uint16(len(k.meanings)), append(k.meanings, meaning)
			}
			s.meaning = indexes[meaning]
		}
	}
}

func (k *Skimmer) addPattern(bit Concept, p *Pattern) {
	var terms []term
	for _, c := range p.clauses {
		for _, t := range c.terms {
			if c.negated || t.concepts.Has(anyOrder) || t.concepts.Has(anyVerb) {
				continue
			}
			if terms = append(terms, t); t.moods == forbidden {
				terms = append(terms, term{concepts: Set{1<<not | 1<<notAfter}})
			}
		}
	}
	for n := range maxTerms {
		if n >= len(terms) {
			k.lacksTerm[n].add(bit)
			continue
		}
		for c := range terms[n].concepts.All() {
			k.ifOrdered[c][n].add(bit)
			if terms[n].moods != ordered {
				k.ifPresent[c][n].add(bit)
			}
		}
	}
}

// possible returns the patterns that have each of their terms among the concepts.
func (k *Skimmer) possible(present, ordered *Set) Set {
	if *present == (Set{}) {
		return k.lacksTerm[0]
	}
	var buffer [32]*[maxTerms]Set
	tables := buffer[:0]
	for c := range present.All() {
		table := &k.ifPresent[c]
		if ordered.Has(c) {
			table = &k.ifOrdered[c]
		}
		tables = append(tables, table)
	}
	all := Set{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}
	for n := 0; n < maxTerms && all != (Set{}); n++ {
		a, b, c, d := k.lacksTerm[n][0], k.lacksTerm[n][1], k.lacksTerm[n][2], k.lacksTerm[n][3]
		for _, meets := range tables {
			a, b, c, d = a|meets[n][0], b|meets[n][1], c|meets[n][2], d|meets[n][3]
		}
		all = Set{all[0] & a, all[1] & b, all[2] & c, all[3] & d}
	}
	return all
}
