package prose

import "sync"

const (
	// room is more words than a sentence has, and a power of two.
	room  = len(edges{}) / 2
	leads = 1<<lead | 1<<must | 1<<be
)

// skim is the memory of one skim. Each step is a loop of its own that fills a
// list for the next, by writing every item and counting only the wanted ones:
// in prose, branches on each word would be guessed wrong half of the time.
type skim struct {
	edges  edges
	words  int
	hashes [room]uint32
	// placed is 1 for a word that could be an imperative.
	placed [room]uint8
	places [room]int

	openers, strangers  [room]uint16 // the words that may begin a phrase, and those that are not English
	opened, strange     int
	sightings           [room]sighting
	sighted, inARowMost int // inARowMost counts words of one letter

	shapes Set
}

// sighting is a phrase that a skim saw, from one word to another.
type sighting struct{ meaning, first, last uint16 }

var skims = sync.Pool{New: func() any { return new(skim) }}

// MayMatch reports whether any pattern might match a sentence from Bounds.
func (k *Skimmer) MayMatch(sentence string) bool {
	possible, plain := k.skimEnglish(sentence)
	if plain {
		return possible != Set{}
	}
	present, sure := k.skimForeign(partCamelCase(sentence))
	shapes := shapesIn(sentence)
	present.Merge(&shapes)
	return !sure || k.possible(&present, &present) != Set{}
}

// skimEnglish returns the indexes of the patterns that might match a sentence from
// Bounds. If it is not plain English, plain is false and only Read can tell.
func (k *Skimmer) skimEnglish(sentence string) (possible Set, plain bool) {
	if sentence = partCamelCase(sentence); sentence == "" || len(sentence) >= room*2-2 {
		return possible, false
	}
	g, _ := skims.Get().(*skim)
	defer skims.Put(g)
	var whole tab
	g.words, whole = g.edges.find(sentence)
	g.shapes = Set{}
	// Most sentences have no odd byte but their full stop.
	if last := sentence[len(sentence)-1]; whole.odd() > bit(last == '.') && !k.seeOddBytes(g, sentence) {
		return possible, false
	}
	k.seeWords(g, sentence)
	if g.inARowMost >= minSpacedLetters && k.spacedOut(g, sentence) || !k.seeStrangers(g, sentence) || !k.seePhrases(g) {
		return possible, false
	}
	present, ordered := k.gather(g)
	if possible = k.possible(&present, &ordered); possible == (Set{}) {
		return possible, true
	}
	return k.nearEnough(g, possible), true
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (k *Skimmer) seeWords(g *skim, sentence string) {
	var sighted, opened, strange, inARow, most int
	before := ^tab(0) // unlike any, as the first word is placed
	for i := range g.words {
		start, end := g.edges.of(i)
		hash := hashOf(end-start, sentence[start.bytes()], sentence[end.bytes()-1])
		s := k.words.find(hash)
		if s.slipOf != 0 {
			hash = k.meant[s.slipOf]
			s = k.words.find(hash)
		}
		g.hashes[i&(room-1)], g.placed[i&(room-1)], before = hash, uint8(bit(start.marks() != before.marks())), end
		g.sightings[sighted&(room-1)] = sighting{s.meaning, uint16(i), uint16(i)}
		sighted += bit(s.meaning != 0)
		g.openers[opened&(room-1)] = uint16(i)
		opened += int(s.facts >> goesOnBit & 1)
		g.strangers[strange&(room-1)] = uint16(i)
		strange += int(^s.facts >> englishBit & 1)
		inARow = (inARow + 1) & -bit((end-start).bytes() == 1)
		most = max(most, inARow)
	}
	g.sighted, g.opened, g.strange, g.inARowMost = sighted, opened, strange, most
}

// seePhrases reports whether there was room for all of them.
func (k *Skimmer) seePhrases(g *skim) bool {
	hashes := g.hashes[:g.words]
	for _, first := range g.openers[:g.opened] {
		hash := hashes[first]
		for last := int(first) + 1; last < len(hashes); last++ {
			if hash = extend(hash, hashes[last]); k.begins.get(hash) == 0 {
				break
			}
			if g.sighted == room {
				return false
			}
			s := k.phrases.find(hash)
			g.sightings[g.sighted] = sighting{s.meaning, first, uint16(last)}
			g.sighted += bit(s.meaning != 0)
		}
	}
	return true
}

// gather returns the concepts that were sighted, and those that may be orders.
func (k *Skimmer) gather(g *skim) (present, ordered Set) {
	sightings := g.sightings[:g.sighted]
	a, b, c, d := g.shapes[0], g.shapes[1], g.shapes[2], g.shapes[3]
	for _, s := range sightings {
		meaning := &k.meanings[s.meaning]
		a, b, c, d = a|meaning[0], b|meaning[1], c|meaning[2], d|meaning[3]
		g.placed[int(s.last+1)&(room-1)] |= uint8(bit(meaning[0]&leads != 0))
	}
	present, a, b, c, d = Set{a, b, c, d}, 0, 0, 0, 0
	for _, s := range sightings {
		meaning := &k.meanings[s.meaning*uint16(g.placed[int(s.first)&(room-1)])]
		a, b, c, d = a|meaning[0], b|meaning[1], c|meaning[2], d|meaning[3]
	}
	return present, Set{a, b, c, d}
}
