package prose

import (
	"math/bits"
	"math/rand/v2"
	"strings"
)

// tab is a running sum over the bytes of a sentence. The difference between two
// says how many bytes of each kind lie between them, and hashes the letters.
type tab uint64

// The fields of a tab. Each count has room for a whole sentence.
const (
	countBits = 10
	countMask = 1<<countBits - 1

	oneByte = 1
	oneMark = 1 << countBits       // neither a letter, a digit nor a space
	oneOdd  = 1 << (2 * countBits) // worth a second look
)

func (t tab) bytes() int      { return int(t & countMask) }
func (t tab) marks() int      { return int(t >> countBits & countMask) }
func (t tab) odd() int        { return int(t >> (2 * countBits) & countMask) }
func (t tab) letters() uint32 { return uint32(t >> 32) }

// tabs gives each letter an odd number, and its stand-in digits the same one.
var tabs = func() (each [256]tab) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alike := range strings.Fields("a4 b c d e3 f g9 h il1 j k m n o0 p q r s5 t7 u v w x y z 2 6 8") {
		code := random.Uint32() | 1
		for _, c := range []byte(alike + strings.ToUpper(alike)) {
			each[c] = tab(code) << 32
		}
	}
	for i := range each {
		if each[i] == 0 && i != ' ' {
			each[i] += oneMark
		}
		each[i] += oneByte + oneOdd*tab(oddBytes[i])
	}
	return each
}()

// hashOf ignores the order of the inner letters, so scrambling hides nothing.
func hashOf(all tab, first, last byte) uint32 {
	return all.letters() + bits.RotateLeft32(tabs[first].letters(), 7) + bits.RotateLeft32(tabs[last].letters(), 19)
}

func hashWord(word string) uint32 {
	var all tab
	for i := range len(word) {
		all += tabs[word[i]]
	}
	return hashOf(all, word[0], word[len(word)-1])
}

// edges holds the tab at the start and at the end of each word.
type edges [1 << countBits]tab

// find returns the number of words, and the tab of the whole sentence. Where a
// word ends cannot be predicted, so it does without a branch.
func (e *edges) find(sentence string) (words int, whole tab) {
	var count, inWord tab
	for i := range len(sentence) {
		next := tabs[sentence[i]]
		e[count&countMask] = whole
		whole += next
		count += (next>>32 ^ inWord) & 1
		inWord = next >> 32
	}
	e[count&countMask] = whole
	return int(count+1) / 2, whole
}

func (e *edges) of(word int) (start, end tab) { return e[2*word&countMask], e[(2*word+1)&countMask] }
