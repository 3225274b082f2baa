package classify

import "hash/maphash"

// cleared remembers the sentences of one message that gave no cause to read them. Code and
// HTML repeat their lines, and a layer without escapes repeats nearly all of the text before it.
type cleared struct {
	hashes []uint64
	seen   int // bytes of text
}

var sentenceSeed = maphash.MakeSeed()

// expect makes room for a text, once the message is long enough to be worth it.
func (c *cleared) expect(text string) {
	const shortest, bytesPerSlot, most = 2 << 10, 24, 16 << 10
	c.seen += len(text)
	if slots := min(c.seen/bytesPerSlot, most); c.seen >= shortest && slots > 4*len(c.hashes) {
		c.hashes = make([]uint64, slots)
	}
}

// skim returns the turn that a sentence has, and whether it or a pattern gives cause to read it.
func (c *cleared) skim(sentence string) (t turn, cause bool) {
	var hash uint64
	slot := new(uint64)
	if len(c.hashes) > 0 {
		hash = maphash.String(sentenceSeed, sentence)
		if slot = &c.hashes[hash>>32*uint64(len(c.hashes))>>32]; *slot == hash {
			return turn{}, false
		}
	}
	t = turnAt(sentence)
	cause = t.points > 0 || contentGrammar().skimmer.MayMatch(sentence)
	if !cause && t == (turn{}) {
		*slot = hash
	}
	return t, cause
}
