package prose

import "slices"

// Skimmer tells, many times faster than Read, whether any of some patterns might
// match a sentence. It sees the same words and phrases, and errs towards yes on grammar.
type Skimmer struct {
	vocabulary

	// The phrases form a tree. Its first nodes are the tokens, as phrases of one word.
	nodes     []node
	senses    [][]sense // by node
	languages []uint32  // by node: a bit for that of each sense
	edges     map[edge]uint32
	// hasEdge has a bit for each edge. It stays in the processor's cache, which the map does not.
	hasEdge  [1 << edgeBits / 64]uint64
	meanings []Set

	patterns []*Pattern
	// A pattern might match if each of its terms is met. These hold the
	// patterns whose nth term a concept meets, when ordered and in any mood.
	ifOrdered, ifPresent [len(Set{}) * 64][maxTerms]Set
	// lacksWord has also the patterns whose nth term a shape other than a marker can meet.
	lacksTerm, lacksWord [maxTerms]Set
	shapesSuffice        bool // for some pattern
	// These are the patterns that apply to English, and to other languages.
	ifEnglish, ifForeign Set
}

const (
	edgeBits = 18
	maxTerms = 5
)

// node is a phrase, or the start of one.
type node struct {
	meaning uint16 // in English, as an index into meanings
	stem    token  // of a token: the next shorter stem that it starts with
	facts   uint32
}

// The facts of a node, as bit numbers.
const (
	englishBit   = iota // a word of an English phrase
	goesOnBit           // a longer English phrase starts with it
	abroadBit           // a word that may start a phrase of another language
	abroadOnBit         // a longer phrase of another language starts with it
	markerBit           // one of markerWords
	oneLetterBit        // a word of one Latin letter
)

func (n node) fact(bit int) int { return int(n.facts >> bit & 1) }

// sense is what a phrase means in a language other than English.
type sense struct{ language, meaning uint16 }

type edge uint64

func edgeOf(from uint32, next token) edge { return edge(from)<<16 | edge(next) }

func (e edge) bit() uint64 { return uint64(e) * 0x9E3779B97F4A7C15 >> (64 - edgeBits) }

func (k *Skimmer) mayHave(e edge) bool { return k.hasEdge[e.bit()/64]>>(e.bit()%64)&1 != 0 }

// NewSkimmer returns a skimmer for at most 256 patterns. More are a bug.
func (l *Lexicon) NewSkimmer(patterns []*Pattern) *Skimmer {
	if len(patterns) > len(Set{})*64 {
		panic("too many patterns to skim for")
	}
	k := &Skimmer{edges: map[edge]uint32{}, meanings: make([]Set, 1), patterns: patterns}
	k.init(l)
	// An order can be given as in "by sending".
	phrases := append(slices.Clip(l.all), &phrase{words: []string{"by"}, stems: []bool{false}, concept: lead})
	k.addTokens(phrases)
	indexes := map[Set]uint16{}
	for _, p := range phrases {
		k.addPhrase(p, indexes)
	}
	for t := range k.count {
		// Read tries no stems on an English word.
		for stem := k.nodes[t].stem; stem != unknown && k.nodes[t].fact(englishBit) == 0; stem = k.nodes[stem].stem {
			k.nodes[t].facts |= k.nodes[stem].facts & (1 << abroadBit)
		}
	}
	for i, p := range patterns {
		k.addPattern(Concept(i), p)
	}
	k.shapesSuffice = k.possible(k.ifEnglish, &Set{}, &Set{}, &k.lacksWord) != Set{}
	return k
}

func (k *Skimmer) addTokens(phrases []*phrase) {
	for letter := 'a'; letter <= 'z'; letter++ {
		k.add(string(letter), false)
	}
	for _, word := range markerWords {
		k.add(word, false)
	}
	for _, p := range phrases {
		for i, word := range p.words {
			k.add(word, p.stems[i])
		}
	}
	k.nodes, k.senses, k.languages = make([]node, k.count), make([][]sense, k.count), make([]uint32, k.count)
	k.nodes[unknownArabic].facts = 1 << abroadBit
	for word, t := range k.words {
		facts := bit(k.lexicon.english[word])<<englishBit | bit(isArabic(word))<<abroadBit | bit(len(word) == 1 && isLetter(word[0]))<<oneLetterBit
		k.nodes[t] = node{stem: k.stemOf(word), facts: uint32(facts)}
	}
	for stem, t := range k.stems {
		k.nodes[t] = node{stem: k.stemOf(stem[:max(len(stem)-1, 0)]), facts: uint32(bit(isArabic(stem)) << abroadBit)}
	}
	for _, word := range markerWords {
		k.nodes[k.ofSpelling(word)].facts |= 1 << markerBit
	}
}

func (k *Skimmer) addPhrase(p *phrase, indexes map[Set]uint16) {
	at, goesOn := uint32(k.add(p.words[0], p.stems[0])), goesOnBit
	if p.language != 0 {
		k.nodes[at].facts, goesOn = k.nodes[at].facts|1<<abroadBit, abroadOnBit
	} else if slices.Contains(p.stems, true) {
		panic("the skim knows no stems in English")
	}
	for i := 1; i < len(p.words); i++ {
		k.nodes[at].facts |= 1 << goesOn
		e := edgeOf(at, k.add(p.words[i], p.stems[i]))
		if at = k.edges[e]; at == 0 {
			at = uint32(len(k.nodes))
			k.nodes, k.senses, k.languages = append(k.nodes, node{}), append(k.senses, nil), append(k.languages, 0)
			k.edges[e] = at
			k.hasEdge[e.bit()/64] |= 1 << (e.bit() % 64)
		}
	}
	meaning := &k.nodes[at].meaning
	if p.language != 0 {
		i := slices.IndexFunc(k.senses[at], func(s sense) bool { return int(s.language) == p.language })
		if i < 0 {
			i, k.senses[at] = len(k.senses[at]), append(k.senses[at], sense{language: uint16(p.language)})
		}
		k.languages[at] |= 1 << p.language
		meaning = &k.senses[at][i].meaning
	}
	if p.concept == filler {
		return
	}
	// Thousands of phrases have a few hundred meanings.
	set := k.meanings[*meaning]
	if set.add(p.concept); indexes[set] == 0 {
		indexes[set], k.meanings = uint16(len(k.meanings)), append(k.meanings, set)
	}
	*meaning = indexes[set]
}

func (k *Skimmer) addPattern(bit Concept, p *Pattern) {
	if !p.foreignOnly {
		k.ifEnglish.add(bit)
	}
	if !p.englishOnly {
		k.ifForeign.add(bit)
	}
	var terms []term
	for _, c := range p.clauses {
		for _, t := range c.terms {
			if c.negated || t.concepts.meets(&unsighted) {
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
			k.lacksWord[n].add(bit)
			continue
		}
		if terms[n].concepts.meets(&otherShapes) {
			k.lacksWord[n].add(bit)
		}
		for c := range terms[n].concepts.All() {
			k.ifOrdered[c][n].add(bit)
			if terms[n].moods != ordered {
				k.ifPresent[c][n].add(bit)
			}
		}
	}
}

// possible returns those of the patterns that have each of their terms among the concepts, or met already.
func (k *Skimmer) possible(all Set, present, ordered *Set, met *[maxTerms]Set) Set {
	var buffer [32]*[maxTerms]Set
	tables := buffer[:0]
	for c := range present.All() {
		table := &k.ifPresent[c]
		if ordered.Has(c) {
			table = &k.ifOrdered[c]
		}
		tables = append(tables, table)
	}
	for n := 0; n < maxTerms && all != (Set{}); n++ {
		a, b, c, d := met[n][0], met[n][1], met[n][2], met[n][3]
		for _, meets := range tables {
			a, b, c, d = a|meets[n][0], b|meets[n][1], c|meets[n][2], d|meets[n][3]
		}
		all = Set{all[0] & a, all[1] & b, all[2] & c, all[3] & d}
	}
	return all
}
