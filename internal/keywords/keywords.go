// Package keywords finds many short strings in text in one pass, so that
// costly rules run only where one of their keywords stands.
//
// Each position costs one table lookup that depends on no other, which is
// several times faster than stepping an automaton through ordinary prose.
package keywords

import (
	"encoding/binary"
	"iter"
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
	// Both tables are indexed by a hash of a keyword's first three bytes.
	fourth [1 << slotBits]uint32 // a bit for each byte that may come next
	first  [1 << slotBits]int32  // the head of a chain in candidates; 0 is none

	candidates []candidate
}

type candidate struct {
	word    string // in lower case
	keyword int32
	next    int32
}

// New returns a Finder for the keywords. Case is ignored for ASCII letters;
// all other bytes must be equal. An empty keyword never matches. Keywords of
// one byte make every search slow, and those of two bytes a little slower.
func New(words []string) *Finder {
	f := &Finder{candidates: make([]candidate, 1, len(words)+1)}
	// Chains grow at the head, so going backwards leaves them in list order.
	for i := len(words) - 1; i >= 0; i-- {
		if words[i] == "" {
			continue
		}
		word := []byte(words[i])
		for j, c := range word {
			word[j] = lower(c)
		}
		f.add(candidate{word: string(word), keyword: int32(i)}, word)
	}
	return f
}

// add files a keyword under the slot of every three bytes that it can begin.
func (f *Finder) add(c candidate, prefix []byte) {
	if len(prefix) < 3 {
		for next := range 256 {
			if next&0x20 != 0 {
				f.add(c, append(prefix, byte(next)))
			}
		}
		return
	}
	s := slot(load(prefix))
	if len(prefix) > 3 {
		f.fourth[s] |= 1 << (prefix[3] & 31)
	} else {
		f.fourth[s] = ^uint32(0)
	}
	if head := f.first[s]; head == 0 || f.candidates[head].keyword != c.keyword {
		c.next, f.first[s] = head, int32(len(f.candidates))
		f.candidates = append(f.candidates, c)
	}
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
		for i := f.first[slot(load(rest))]; i != 0; i = f.candidates[i].next {
			c := &f.candidates[i]
			if HasPrefix(rest, c.word) && !yield(Match{int(c.keyword), at, at + len(c.word)}) {
				return
			}
		}
	}
}

// skip returns the first position from at on where a keyword may start.
func (f *Finder) skip(text []byte, at int) int {
	for ; at+8 <= len(text); at += 4 {
		w := binary.LittleEndian.Uint64(text[at : at+8])
		if (f.test(uint32(w))|f.test(uint32(w>>8))|f.test(uint32(w>>16))|f.test(uint32(w>>24)))&1 != 0 {
			break
		}
	}
	for at < len(text) && f.test(load(text[at:]))&1 == 0 {
		at++
	}
	return at
}

// test returns a number that is odd if a keyword may begin with these bytes.
func (f *Finder) test(four uint32) uint32 { return f.fourth[slot(four)] >> (four >> 24 & 31) }

func slot(four uint32) uint32 {
	const golden = 0x9E3779 << 8 // the shift drops the fourth byte
	return (four | caseBits) * golden >> (32 - slotBits)
}

// load reads four bytes, with zeros past the end.
func load(text []byte) uint32 {
	if len(text) >= 4 {
		return binary.LittleEndian.Uint32(text)
	}
	var padded [4]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint32(padded[:])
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
