package prose

import (
	"hash/maphash"
	"sync"
)

const (
	// room is more bytes than a sentence has, and a power of two.
	room  = 1024
	leads = 1<<lead | 1<<must | 1<<be
)

// skim is the memory of one skim. Each step is a loop of its own that fills a
// list for the next, by writing every item and counting only the wanted ones:
// in prose, branches on each word would be guessed wrong half of the time.
type skim struct {
	*Skimmer
	sentence string
	// padded is the sentence with bytes to spare, so that a word can be loaded in one piece.
	padded [room + shortSpelling]byte
	runs   [room]uint16 // where each run of mayBeInWord starts and ends

	words [room]skimmed
	count int
	// led is 1 for a word after one such as "please".
	led    [room]uint8
	places [room]uint16

	openers, abroad [room]uint16 // the words that may begin a phrase in English, and in another language
	opened, strange int
	english         int // words
	sightings       [room]sighting
	sighted         int
	foreign         []foreignSighting

	shapes      Set
	knowsShapes bool
	parted      bool // some run was split, so a word of a shape may be in pieces
	mayBeMarked bool // a word could be that of a marker
}

type skimmed struct {
	start, end uint16
	token      token
}

// sighting is a phrase that a skim saw, from one word to another.
type sighting struct{ meaning, first, last uint16 }

var skims = sync.Pool{New: func() any { return new(skim) }}

// MayMatch reports whether any pattern might match a sentence from Bounds.
func (k *Skimmer) MayMatch(sentence string) bool {
	if len(sentence) > maxSentence {
		return true
	}
	g, _ := skims.Get().(*skim)
	g.Skimmer, g.sentence, g.knowsShapes, g.mayBeMarked, g.parted = k, sentence, false, false, false
	g.findWords()
	may := !g.seeWords() || !g.seePhrases() || g.mayMatchEnglish() || g.mayMatchForeign()
	g.sentence = ""
	skims.Put(g)
	return may
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// mayBeInWord has the bytes of which runs are one word, or else a compound.
var mayBeInWord = func() *byteSet {
	set := newByteSet("@$!")
	for c := range set {
		set[c] |= uint8(bit(c >= 0x80 || inWord(rune(c))))
	}
	return set
}()

// findWords finds the words that Read does, and their tokens.
func (g *skim) findWords() {
	sentence := g.sentence
	copy(g.padded[:], sentence)
	var edges, inside uint
	for i := range len(sentence) {
		next := uint(mayBeInWord[sentence[i]])
		g.runs[edges%room] = uint16(i)
		edges, inside = edges+(next^inside), next
	}
	g.runs[edges%room] = uint16(len(sentence))
	count := uint(0)
	for i := uint(0); i < edges; i += 2 {
		start, end := g.runs[i%room]%room, g.runs[(i+1)%room]
		t, known := g.recall(g.hashShort((*[shortSpelling]byte)(g.padded[start:]), int(end-start)))
		if !known || end-start > shortSpelling || t == compound || t == runTogether {
			g.count = int(count)
			g.addRun(int(start), int(end), known && end-start <= shortSpelling && t == compound)
			count = uint(g.count)
			continue
		}
		g.words[count%room] = skimmed{start, end, t}
		count++
	}
	g.count = int(count)
}

var opensMarker = newByteSet("<[|/")

// addRun adds a run of bytes that is new, long or not one word.
func (g *skim) addRun(start, end int, isCompound bool) {
	const longest, firstSyllabic = 64, 0xE3
	if !isCompound && end-start <= longest && g.sentence[start] < firstSyllabic && g.addWord(start, end) {
		return
	}
	// A marker may be in any case, as in <hidDen>.
	g.mayBeMarked = g.mayBeMarked || start > 0 && opensMarker[g.sentence[start-1]] != 0
	g.parted = g.parted || g.sentence[start] < 0x80
	run := g.sentence[:end]
	for start, end = nextWord(run, start); start < end; start, end = nextWord(run, end) {
		if !g.addWord(start, end) {
			g.words[g.count%room] = skimmed{uint16(start), uint16(end), unknown}
			g.count++
		}
	}
}

// addWord reports whether the bytes are one word.
func (g *skim) addWord(start, end int) bool {
	var hash uint64
	if end-start <= shortSpelling {
		hash = g.hashShort((*[shortSpelling]byte)(g.padded[start:]), end-start)
	} else {
		hash = maphash.String(g.longSeed, g.sentence[start:end])
	}
	t, known := g.recall(hash)
	if !known {
		t = g.learn(hash, g.sentence[start:end])
	}
	switch t {
	case compound:
		return false
	case runTogether:
		for _, piece := range g.lexicon.segment(fold(g.sentence[start:end])) {
			g.words[g.count%room] = skimmed{uint16(start), uint16(end), g.ofText(piece)}
			g.count++
		}
	default:
		g.words[g.count%room] = skimmed{uint16(start), uint16(end), t}
		g.count++
	}
	return true
}

// seeWords reports whether the words are what they seem, and not letters that were spaced out.
func (g *skim) seeWords() bool {
	if g.count >= room {
		return false
	}
	var sighted, opened, strange, english uint
	var letters, spaced, facts uint32
	nodes := g.nodes
	for i, w := range g.words[:g.count] {
		n := nodes[w.token]
		g.sightings[sighted%room] = sighting{n.meaning, uint16(i), uint16(i)}
		sighted += uint(bit(n.meaning != 0))
		g.openers[opened%room] = uint16(i)
		opened += uint(n.facts >> goesOnBit & 1)
		g.abroad[strange%room] = uint16(i)
		strange += uint(n.facts >> abroadBit &^ (n.facts >> englishBit) & 1)
		english += uint(n.facts >> englishBit & 1)
		letters = (letters + 1) & -(n.facts >> oneLetterBit & 1)
		spaced, facts = spaced|letters, facts|n.facts
	}
	g.mayBeMarked = g.mayBeMarked || facts>>markerBit&1 != 0
	g.sighted, g.opened, g.strange, g.english = int(sighted), int(opened), int(strange), int(english)
	return spaced < minSpacedLetters || !g.spacedOut()
}

// spacedOut reports whether single letters in a row spell words.
func (g *skim) spacedOut() bool {
	var buffer [32]byte
	letters := buffer[:0]
	for i := range g.count + 1 {
		if w := g.words[i]; i < g.count && g.nodes[w.token].fact(oneLetterBit) != 0 {
			letters = append(letters, fold(g.sentence[w.start:w.end])...)
			continue
		}
		if len(letters) >= minSpacedLetters && g.lexicon.segment(string(letters)) != nil {
			return true
		}
		letters = letters[:0]
	}
	return false
}

// seePhrases sights the English phrases of several words, and reports whether there was room for all.
func (g *skim) seePhrases() bool {
	words := g.words[:g.count]
	for _, first := range g.openers[:g.opened] {
		at := uint32(words[first].token)
		for last := int(first) + 1; last < len(words); last++ {
			e := edgeOf(at, words[last].token)
			if !g.mayHave(e) {
				break
			}
			if at = g.edges[e]; at == 0 {
				break
			}
			if g.sighted == room {
				return false
			}
			g.sightings[g.sighted] = sighting{g.nodes[at].meaning, first, uint16(last)}
			g.sighted += bit(g.nodes[at].meaning != 0)
		}
	}
	return true
}

// gather returns the concepts that were sighted.
func (g *skim) gather() Set {
	var a, b, c, d uint64
	clear(g.led[:g.count+1])
	for _, s := range g.sightings[:g.sighted] {
		meaning := &g.meanings[s.meaning]
		a, b, c, d = a|meaning[0], b|meaning[1], c|meaning[2], d|meaning[3]
		g.led[(s.last+1)%room] |= uint8(bit(meaning[0]&leads != 0))
	}
	return Set{a, b, c, d}
}

// gatherOrders returns the concepts that stand where an English imperative can.
func (g *skim) gatherOrders() Set {
	var a, b, c, d uint64
	for _, s := range g.sightings[:g.sighted] {
		meaning := &g.meanings[s.meaning*uint16(g.placed(s.first))]
		a, b, c, d = a|meaning[0], b|meaning[1], c|meaning[2], d|meaning[3]
	}
	return Set{a, b, c, d}
}

// placed is 1 for a word that could be an imperative.
func (g *skim) placed(at uint16) int {
	before, w := g.words[(at-1)%room], g.words[at%room]
	gap := int(w.start) - int(before.end)
	return bit(at == 0) | int(g.led[at%room]) | bit(gap > 1) | bit(gap == 1)&bit(g.padded[before.end%room] != ' ')
}

// mayMatchEnglish looks for shapes only where they could complete a pattern.
func (g *skim) mayMatchEnglish() bool {
	if g.mayBeMarked && hasMarker(g.sentence) {
		return true
	}
	if g.sighted == 0 && !g.shapesSuffice {
		return false
	}
	present, ordered := g.gather(), g.gatherOrders()
	possible := g.ifEnglish
	if g.mayBeMarked || g.parted || hasShapeByte(g.sentence) {
		if possible = g.possible(possible, &present, &ordered, &g.lacksWord); possible == (Set{}) {
			return false
		}
	} else {
		g.shapes, g.knowsShapes = Set{}, true
	}
	if g.findShapes(); g.shapes != (Set{}) {
		present.Merge(&g.shapes)
		ordered.Merge(&g.shapes)
	}
	possible = g.possible(possible, &present, &ordered, &g.lacksTerm)
	return possible != Set{} && g.nearEnough(possible, false)
}

func (g *skim) findShapes() {
	if !g.knowsShapes {
		g.shapes, g.knowsShapes = shapesIn(g.sentence), true
	}
}
