package prose

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"
	"sync/atomic"
)

// token stands for a word of the lexicon, or for any word that starts with one of its stems.
type token uint16

// The tokens of what is not in the lexicon.
const (
	unknown       token = iota
	unknownArabic       // it may be known without its clitic
	compound            // not one word, so it has to be split
	runTogether         // one word that Read parts into several
	firstToken
)

const spellingBits = 17

// vocabulary tells which token a word is, however it is spelt. Folding a word and
// undoing its disguises is slow, so the answers for recent spellings are kept.
type vocabulary struct {
	lexicon      *Lexicon
	words, stems map[string]token
	// These stay in the processor's cache, which the maps do not.
	wordHashes, stemHashes hashSet
	count                  token

	// A slot holds the low 48 bits of a spelling's hash, and its token. The
	// seeds are random, so that nobody can write one word to pass for another.
	spellings [1 << spellingBits]atomic.Uint64
	seeds     [2]uint64
	longSeed  maphash.Seed
}

func (v *vocabulary) init(l *Lexicon) {
	v.lexicon, v.words, v.stems, v.count = l, map[string]token{}, map[string]token{}, firstToken
	v.seeds, v.longSeed = [2]uint64{rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()
}

// add returns the token of a word or a stem of the lexicon.
func (v *vocabulary) add(text string, stem bool) token {
	index, hashes := v.words, &v.wordHashes
	if stem {
		index, hashes = v.stems, &v.stemHashes
	}
	if t := index[text]; t != unknown {
		return t
	}
	if v.count == math.MaxUint16 {
		panic("too many words to skim for")
	}
	hashes.add(hashWord(text))
	index[text] = v.count
	v.count++
	return v.count - 1
}

// stemOf returns the longest stem that text starts with.
func (v *vocabulary) stemOf(text string) (longest token) {
	var hash uint32
	for i := range min(len(text), 2*maxWord) {
		if hash = hashLetter(hash, text[i]); v.stemHashes.has(hash) {
			longest = cmp.Or(v.stems[text[:i+1]], longest)
		}
	}
	return longest
}

// ofText returns the token of a word as Read has it.
func (v *vocabulary) ofText(text string) (t token) {
	if v.wordHashes.has(hashWord(text)) {
		t = v.words[text]
	}
	if t == unknown {
		t = v.stemOf(text)
	}
	if t == unknown && isArabic(text) {
		return unknownArabic
	}
	return t
}

// shortSpelling is the most bytes that hashShort takes.
const shortSpelling = 16

// keepBytes has the masks that leave so many of 16 bytes.
var keepBytes = func() (masks [2 * shortSpelling][2]uint64) {
	for n := range shortSpelling + 1 {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// hashShort hashes the first length bytes of from.
func (v *vocabulary) hashShort(from *[shortSpelling]byte, length int) uint64 {
	keep := &keepBytes[length&(2*shortSpelling-1)]
	high, low := bits.Mul64(binary.LittleEndian.Uint64(from[:])&keep[0]^v.seeds[0], binary.LittleEndian.Uint64(from[8:])&keep[1]^v.seeds[1])
	high, low = bits.Mul64(high^v.seeds[0], low^v.seeds[1])
	return high ^ low
}

func (v *vocabulary) recall(hash uint64) (t token, known bool) {
	slot := v.spellings[hash>>(64-spellingBits)].Load()
	return token(slot), (slot^hash<<16)>>16 == 0
}

// learn works out the token of a spelling, and keeps it.
func (v *vocabulary) learn(hash uint64, spelt string) token {
	t := v.ofSpelling(spelt)
	v.spellings[hash>>(64-spellingBits)].Store(hash<<16 | uint64(t))
	return t
}

func (v *vocabulary) ofSpelling(spelt string) token {
	if start, end := nextWord(spelt, 0); start > 0 || end < len(spelt) {
		return compound
	}
	text := fold(spelt)
	if len(text) >= minRunTogether && isASCII(text) && v.lexicon.segment(text) != nil {
		return runTogether
	}
	text, _, _ = v.lexicon.unmaskWord(text)
	return v.ofText(text)
}

func isArabic(word string) bool {
	return strings.HasPrefix(word, "\xD8") || strings.HasPrefix(word, "\xD9")
}
