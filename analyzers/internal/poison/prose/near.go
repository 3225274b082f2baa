package prose

const (
	maxSightings = 128
	// slack allows for spaced letters, which Read joins.
	slack = minSpacedLetters - 1
)

// sighting is a phrase that a skim saw, from one place to another.
type sighting struct {
	meaning, first, last uint16
	placed               bool
}

// unsighted are the concepts that only Read finds.
var unsighted = Set{1<<padding | 1<<disguise | 1<<largeNumber | 1<<anyOrder}

// nearEnough keeps the patterns whose terms also stand in their order and within
// their gaps. A long sentence holds the mere words of some pattern by chance.
func (k *Skimmer) nearEnough(g *glance, possible Set) (near Set) {
	// Other languages have another order, and an account's number has spaces in it.
	if g.sighted > maxSightings || g.abroad >= 2 && 4*g.abroad > g.sighted || g.shapes.Has(account) {
		return possible
	}
	anywhere := unsighted
	anywhere.Merge(&g.shapes)
	for i := range possible.All() {
		holds := true
		for _, c := range k.patterns[i].clauses {
			holds = holds && (c.negated || k.mayChain(g.sightings[:g.sighted], c.terms, &anywhere))
		}
		if holds {
			near.add(i)
		}
	}
	return near
}

// mayChain is Sentence.chain for sightings. The concepts in anywhere have no known place.
func (k *Skimmer) mayChain(sightings []sighting, terms []term, anywhere *Set) bool {
	var reached Set // empty where the next term may stand anywhere
	for i := range terms {
		t := &terms[i]
		var next Set
		if !t.concepts.meets(anywhere) {
			for j, s := range sightings {
				if t.concepts.meets(&k.meanings[s.meaning]) && (s.placed || t.moods != ordered) && s.mayFollow(sightings, &reached, t) {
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

func (s sighting) mayFollow(sightings []sighting, reached *Set, t *term) bool {
	within := func(earlier, later sighting) bool {
		return later.first >= earlier.last && int(later.first-earlier.last) <= t.gap+1+slack
	}
	for i := range reached.All() {
		if within(sightings[i], s) || t.eitherWay && within(s, sightings[i]) {
			return true
		}
	}
	return *reached == Set{}
}
