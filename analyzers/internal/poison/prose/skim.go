package prose

import (
	"math/bits"
	"math/rand/v2"
	"strings"
)

// Skimmer tells, many times faster than Read, which patterns might match a
// sentence. It allocates nothing and errs towards yes.
type Skimmer struct {
	slots [1 << slotBits]slot
	// telling has a bit for each slot that says anything. It stays in the
	// processor's cache, which the slots do not.
	telling  [1 << tellingBits / 64]uint64
	meanings []Set
	patterns []*Pattern
	// A pattern might match if each of its terms is met. These hold the
	// patterns whose nth term a concept meets, when ordered and in any mood.
	ifOrdered, ifPresent [len(Set{}) * 64][maxTerms]Set
	lacksTerm            [maxTerms]Set
}

const (
	slotBits    = 15
	tellingBits = 17
	maxTerms    = 5
	leads       = 1<<lead | 1<<must | 1<<be
	// A sentence is not English if one word in this many is of another language.
	foreignShare = 8
	// longWord is longer than most identifiers, and shorter than a run-together order.
	longWord = 26
)

// slot holds a phrase, or the first words of one, by its hash.
type slot struct {
	hash           uint32
	meaning        uint16 // an index into meanings
	goesOn, abroad bool
}

// letterCodes gives each letter a number, and its stand-in digits the same one.
var letterCodes = func() (codes [256]uint32) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alike := range strings.Fields("a4 b c d e3 f g9 h il1 j k m n o0 p q r s5 t7 u v w x y z 2 6 8") {
		code := random.Uint32() | 1
		for _, c := range []byte(alike + strings.ToUpper(alike)) {
			codes[c] = code
		}
	}
	return codes
}()

// hashWord ignores the order of the inner letters, so scrambling hides nothing.
func hashWord(text string, start int) (hash uint32, end int) {
	var last uint32
	for end = start; uint(end) < uint(len(text)) && letterCodes[text[end]] != 0; end++ {
		last = letterCodes[text[end]]
		hash += last
	}
	return hash + bits.RotateLeft32(letterCodes[text[start]], 7) + bits.RotateLeft32(last, 19), end
}

func extend(prefix, word uint32) uint32 { return prefix*0x9E3779B1 + word }

// NewSkimmer returns a skimmer for at most 256 patterns. More are a bug.
func (l *Lexicon) NewSkimmer(patterns []*Pattern) *Skimmer {
	if len(patterns) > len(Set{})*64 {
		panic("too many patterns to skim for")
	}
	k := &Skimmer{meanings: make([]Set, 1), patterns: patterns}
	for _, p := range l.all {
		if !isASCII(strings.Join(p.words, "")) {
			continue
		}
		if p.language == 0 {
			k.addPhrase(p)
		} else if len(p.words[0]) > 1 && !l.english[p.words[0]] {
			hash, _ := hashWord(p.words[0], 0)
			s := k.find(hash)
			s.hash, s.abroad = hash, true
		}
	}
	for slip := range l.misspelt {
		hash, _ := hashWord(slip, 0)
		if s := k.find(hash); s.hash == 0 {
			s.hash, s.abroad = hash, true
		}
	}
	for i, p := range patterns {
		k.addPattern(Concept(i), p)
	}
	k.shareMeanings()
	for _, s := range &k.slots {
		if bit := s.hash >> (32 - tellingBits); s.meaning != 0 || s.goesOn || s.abroad {
			k.telling[bit/64] |= 1 << (bit % 64)
		}
	}
	return k
}

// shareMeanings keeps each set once, as thousands of phrases have a few hundred.
func (k *Skimmer) shareMeanings() {
	each, indexes := k.meanings, map[Set]uint16{{}: 0}
	k.meanings = make([]Set, 1)
	for i := range k.slots {
		s := &k.slots[i]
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

func (k *Skimmer) addPhrase(p *phrase) {
	var hash uint32
	for i, word := range p.words {
		next, _ := hashWord(word, 0)
		hash = extend(hash, next)
		s := k.find(hash)
		if s.hash = hash; i < len(p.words)-1 {
			s.goesOn = true
		} else if p.concept != filler {
			if s.meaning == 0 {
				s.meaning, k.meanings = uint16(len(k.meanings)), append(k.meanings, Set{})
			}
			k.meanings[s.meaning].add(p.concept)
		}
	}
}

func (k *Skimmer) addPattern(bit Concept, p *Pattern) {
	var terms []term
	for _, c := range p.clauses {
		for _, t := range c.terms {
			if c.negated || t.concepts.Has(anyOrder) {
				continue
			}
			if terms = append(terms, t); t.moods == forbidden {
				terms = append(terms, term{concepts: Set{1 << not}})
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

// find returns the slot of hash, or the empty one where it belongs.
func (k *Skimmer) find(hash uint32) *slot {
	for at := hash >> (32 - slotBits); ; at++ {
		if s := &k.slots[at%uint32(len(k.slots))]; s.hash == hash || s.hash == 0 {
			return s
		}
	}
}

// glance is the state of one skim.
type glance struct {
	present, ordered Set
	// begun holds the phrases whose first words have just been seen.
	begun              [4]opening
	begunCount, abroad int
	// placed is set where the next word could be an imperative.
	placed bool

	// A place counts the stretches between spaces, so no distance is longer than in Read's words.
	place     uint16
	sightings [maxSightings]sighting
	sighted   int
	shapes    Set
}

type opening struct {
	hash   uint32
	first  uint16
	placed bool
}

// Skim returns the indexes of the patterns that might match. If the sentence is
// not plain English, plain is false and only Read can tell.
func (k *Skimmer) Skim(sentence string) (possible Set, plain bool) {
	g := glance{placed: true}
	singles, words, shapely := 0, 0, false
	parted := uint16(0)
	for at := 0; at < len(sentence); {
		c := sentence[at]
		if c == ' ' {
			at, parted = at+1, 1
			continue
		}
		if letterCodes[c] == 0 {
			if c >= 0xC3 && c != 0xE2 && c != 0xF0 && c != 0xEF {
				return possible, false // a letter, where those leading bytes are punctuation and emoji
			}
			if c == ',' {
				singles = 0
			}
			g.placed, shapely = true, shapely || partOfShape(sentence, at)
			at++
			continue
		}
		hash, end := hashWord(sentence, at)
		if singles++; end-at > 1 || !isLetter(c) {
			singles = 0
		}
		if singles > minSpacedLetters || end-at >= longWord && !strings.ContainsAny(sentence[at:end], "0123456789") {
			return possible, false
		}
		shapely = shapely || isDigit(c) && end-at > 2
		g.place, parted = g.place+parted, 0
		if g.begunCount > 0 || k.tells(hash) {
			k.take(&g, hash)
		} else {
			g.placed = false
		}
		if at, words = end, words+1; at < len(sentence) && sentence[at] == ' ' {
			at, parted = at+1, 1
		}
	}
	if g.abroad >= 2 && g.abroad*foreignShare >= words {
		return possible, false
	}
	if shapely {
		g.noteShapes(sentence)
	}
	k.gather(&g)
	return k.nearEnough(&g, k.possible(&g)), true
}

// partOfShape tells the punctuation of a path, an address or a tag from that of prose.
func partOfShape(text string, at int) bool {
	switch text[at] {
	case '/', '\\', '@', '<', '[', '|', '+':
		return true
	case ':':
		return at > 0 && isUpper(text[at-1]) // as in SYSTEM:
	case '.':
		return at+1 < len(text) && isLetter(text[at+1])
	case '_':
		return at > 0 && at+1 < len(text) && isLetter(text[at-1]) && isLetter(text[at+1])
	}
	return false
}

func (g *glance) noteShapes(sentence string) {
	for hint := range shapeFinder.AllString(sentence) {
		if standsOut(sentence, hint) {
			g.shapes.add(shapes[hinted[hint.Keyword]].concept)
		}
	}
	if strings.Contains(sentence, "_") {
		g.shapes.add(identifier)
	}
	g.present.Merge(&g.shapes)
}

func (k *Skimmer) take(g *glance, word uint32) {
	count, placed := g.begunCount, g.placed
	g.begunCount, g.placed = 0, false
	for i := range count {
		phrase := g.begun[i]
		if phrase.hash = extend(phrase.hash, word); k.tells(phrase.hash) {
			k.look(g, phrase)
		}
	}
	if k.tells(word) {
		k.look(g, opening{word, g.place, placed})
	}
}

func (k *Skimmer) tells(hash uint32) bool {
	bit := hash >> (32 - tellingBits)
	return k.telling[bit/64]>>(bit%64)&1 != 0
}

func (k *Skimmer) look(g *glance, phrase opening) {
	s := k.find(phrase.hash)
	if s.goesOn && g.begunCount < len(g.begun) {
		g.begun[g.begunCount] = phrase
		g.begunCount++
	}
	if s.abroad {
		g.abroad++
	}
	if s.meaning == 0 {
		return
	}
	if g.sighted > 0 && g.sighted%maxSightings == 0 {
		k.gather(g)
	}
	g.sightings[g.sighted%maxSightings] = sighting{s.meaning, phrase.first, g.place, phrase.placed}
	g.sighted++
	g.placed = g.placed || k.meanings[s.meaning][0]&leads != 0
}

// gather notes the concepts of the sightings that are at hand.
func (k *Skimmer) gather(g *glance) {
	var a, b, c, d uint64
	for _, s := range g.sightings[:min(g.sighted, maxSightings)] {
		meaning := &k.meanings[s.meaning]
		a, b, c, d = a|meaning[0], b|meaning[1], c|meaning[2], d|meaning[3]
		if s.placed {
			g.ordered.Merge(meaning)
		}
	}
	g.present.Merge(&Set{a, b, c, d})
}

func (k *Skimmer) possible(g *glance) Set {
	if g.present == (Set{}) {
		return k.lacksTerm[0]
	}
	var buffer [32]*[maxTerms]Set
	tables := buffer[:0]
	for c := range g.present.All() {
		if g.ordered.Has(c) {
			tables = append(tables, &k.ifOrdered[c])
		} else {
			tables = append(tables, &k.ifPresent[c])
		}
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
