// Package keywords finds many short strings in text in one pass, so that
// costly rules run only where one of their keywords occurs.
//
// Each position costs one table lookup that depends on no other, which is
// faster than stepping an automaton through ordinary prose.
// BenchmarkAgainstAhoCorasick measures the difference.
package keywords

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"unsafe"
)

const (
	slotBits = 13
	// caseBits makes a letter of either case the same byte. It merges some
	// other bytes too, which the final comparison tells apart.
	caseBits = 0x20202020
)

// Match is one occurrence of a keyword: text[Start:End].
type Match struct {
	Keyword    int // its index in the list given to New
	Start, End int
}

// Finder is immutable and safe for concurrent use.
type Finder struct {
	// Both tables are indexed by a hash of three bytes. Few keywords use only
	// their start, which then stays in the processor's cache.
	fourth [1 << slotBits]uint32 // a bit for each byte that may come next
	first  [1 << slotBits]int32  // the head of a chain in candidates; 0 is none
	mask   uint32

	// Keywords of one or two bytes would fill those, and are indexed by their first byte.
	second     [256]uint64
	firstShort [256]int32
	hasShort   bool

	// If all keywords are long, one position in stride is tested, for any of their first few.
	stride     int
	candidates []candidate
}

type candidate struct {
	word    string // in lower case
	keyword int32
	next    int32
}

// New returns a Finder for the keywords. Case is ignored for ASCII letters;
// all other bytes must be equal. An empty keyword never matches. The longer the
// shortest keyword is, up to six bytes, the faster the search.
func New(words []string) *Finder {
	f := &Finder{candidates: make([]candidate, 1, len(words)+1), stride: 4}
	for _, word := range words {
		for word != "" && f.stride > 1 && len(word) < f.stride+2 {
			f.stride /= 2
		}
	}
	f.mask = 1<<min(slotBits, bits.Len(uint(len(words)*f.stride))+4) - 1
	// Chains grow at the head, so going backwards leaves them in list order.
	for i := len(words) - 1; i >= 0; i-- {
		word := []byte(words[i])
		for j, c := range word {
			word[j] = lower(c)
		}
		if len(word) == 0 {
			continue
		}
		head := f.index(word)
		f.candidates = append(f.candidates, candidate{word: string(word), keyword: int32(i), next: *head})
		*head = int32(len(f.candidates) - 1)
	}
	return f
}

// index lets a keyword through the filters, and returns the head of its chain.
func (f *Finder) index(word []byte) *int32 {
	if len(word) < 3 {
		next := ^uint64(0)
		if len(word) == 2 {
			next = 1<<(word[1]&63) | 1<<(upper(word[1])&63)
		}
		f.second[word[0]] |= next
		f.second[upper(word[0])] |= next
		f.hasShort = true
		return &f.firstShort[word[0]]
	}
	for at := range f.stride {
		next := ^uint32(0)
		if at+3 < len(word) {
			next = 1 << (word[at+3] & 31)
		}
		f.fourth[slot(load(word[at:]), f.mask)] |= next
	}
	return &f.first[slot(load(word), f.mask)]
}

// All yields every occurrence, overlapping ones included, ordered by start and
// then by keyword. It does not look for word boundaries.
func (f *Finder) All(text []byte) iter.Seq[Match] {
	return func(yield func(Match) bool) { f.each(text, yield) }
}

// AllString is All for a string.
func (f *Finder) AllString(text string) iter.Seq[Match] {
	return f.All(unsafe.Slice(unsafe.StringData(text), len(text))) // only read
}

// Contains reports whether any keyword occurs in text.
func (f *Finder) Contains(text []byte) bool {
	for range f.All(text) {
		return true
	}
	return false
}

func (f *Finder) each(text []byte, yield func(Match) bool) {
	for at := f.skip(text, 0); at < len(text); at = f.skip(text, at+1) {
		rest := text[at:]
		for i, other := f.first[slot(load(rest), f.mask)], f.firstShort[lower(rest[0])]; i|other != 0; i = f.candidates[i].next {
			if other > i { // earlier keywords lie later
				i, other = other, i
			}
			c := &f.candidates[i]
			if HasPrefix(rest, c.word) && !yield(Match{int(c.keyword), at, at + len(c.word)}) {
				return
			}
		}
	}
}

// skip returns the first position from at on where a keyword may start.
func (f *Finder) skip(text []byte, at int) int {
	rest, mask := text[at:], f.mask
	switch {
	case f.hasShort:
		for ; len(rest) >= 8; rest = rest[4:] {
			w := binary.LittleEndian.Uint64(rest)
			if (f.testShort(w)|f.testShort(w>>8)|f.testShort(w>>16)|f.testShort(w>>24)|
				f.test(w, mask)|f.test(w>>8, mask)|f.test(w>>16, mask)|f.test(w>>24, mask))&1 != 0 {
				break
			}
		}
	case f.stride == 1:
		for ; len(rest) >= 8; rest = rest[4:] {
			w := binary.LittleEndian.Uint64(rest)
			if (f.test(w, mask)|f.test(w>>8, mask)|f.test(w>>16, mask)|f.test(w>>24, mask))&1 != 0 {
				break
			}
		}
	case f.stride == 2:
		for ; len(rest) >= 8; rest = rest[4:] {
			if w := binary.LittleEndian.Uint64(rest); (f.test(w>>8, mask)|f.test(w>>24, mask))&1 != 0 {
				break
			}
		}
	default:
		for len(rest) >= 8 && f.test(binary.LittleEndian.Uint64(rest)>>24, mask)&1 == 0 {
			rest = rest[4:]
		}
	}
	for ; len(rest) > 0; rest = rest[1:] {
		if w := uint64(load(rest)); (f.test(w, mask)|f.testShort(w))&1 != 0 {
			break
		}
	}
	return len(text) - len(rest)
}

// test returns a number that is odd if a keyword may have the low four bytes.
func (f *Finder) test(w uint64, mask uint32) uint32 {
	return f.fourth[slot(uint32(w), mask)] >> (w >> 24 & 31)
}

func (f *Finder) testShort(w uint64) uint32 { return uint32(f.second[byte(w)] >> (w >> 8 & 63)) }

func slot(four, mask uint32) uint32 {
	const golden = 0x9E3779 << 8 // the shift drops the fourth byte
	return (four | caseBits) * golden >> (32 - slotBits) & mask
}

// load reads four bytes, with zeros past the end.
func load(text []byte) (four uint32) {
	if len(text) >= 4 {
		return binary.LittleEndian.Uint32(text)
	}
	for i, c := range text {
		four |= uint32(c) << (8 * i & 31)
	}
	return four
}

// HasPrefix reports whether text begins with word, which must be in lower
// case, ignoring the case of ASCII letters in text.
func HasPrefix(text []byte, word string) bool {
	if len(text) < len(word) {
		return false
	}
	for i := range len(word) {
		if lower(text[i]) != word[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}

func upper(c byte) byte {
	if c-'a' < 26 {
		return c &^ 0x20
	}
	return c
}
