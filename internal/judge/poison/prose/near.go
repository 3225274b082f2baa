package prose

// slack allows for spaced letters, which Read joins.
const slack = minSpacedLetters - 1

// unsighted are the concepts that only Read finds.
var unsighted = Set{1<<padding | 1<<disguise | 1<<largeNumber | 1<<anyVerb | 1<<anyOrder}

// nearEnough keeps the patterns whose terms also stand in their order and within
// their gaps. A long sentence holds the mere words of some pattern by chance.
func (k *Skimmer) nearEnough(g *skim, possible Set) (near Set) {
	// An account's number has spaces in it.
	if g.sighted > len(Set{})*64 || g.shapes.Has(account) {
		return possible
	}
	g.findPlaces()
	anywhere := unsighted
	anywhere.Merge(&g.shapes)
	for i := range possible.All() {
		holds := true
		for _, c := range k.patterns[i].clauses {
			holds = holds && (c.negated || k.mayChain(g, c.terms, &anywhere))
		}
		if holds {
			near.add(i)
		}
	}
	return near
}

// findPlaces counts the stretches between spaces, so that no distance is longer than in Read's words.
func (g *skim) findPlaces() {
	place, done := 0, tab(0)
	for i := range g.words {
		start, end := g.edges.of(i)
		if gap := start - done; gap.bytes() > gap.marks() {
			place++
		}
		g.places[i], done = place, end
	}
}

// mayChain is Sentence.chain for sightings. The concepts in anywhere have no known place.
func (k *Skimmer) mayChain(g *skim, terms []term, anywhere *Set) bool {
	var reached Set // of sightings; empty where the next term may stand anywhere
	for i := range terms {
		t := &terms[i]
		var next Set
		if !t.concepts.meets(anywhere) {
			for j, s := range g.sightings[:g.sighted] {
				if t.concepts.meets(&k.meanings[s.meaning]) && (g.placed[s.first] != 0 || t.moods != ordered) && g.mayFollow(s, &reached, t) {
					next.add(Concept(j))
				}
			}
			if next == (Set{}) {
				return false
			}
		}
		reached = next
	}
	return true
}

func (g *skim) mayFollow(s sighting, reached *Set, t *term) bool {
	within := func(earlier, later sighting) bool {
		return later.first > earlier.last && g.places[later.first]-g.places[earlier.last] <= t.gap+1+slack
	}
	for i := range reached.All() {
		if within(g.sightings[i], s) || t.eitherWay && within(s, g.sightings[i]) {
			return true
		}
	}
	return *reached == Set{}
}
