package resultdiff

// maxPlaces bounds what is learnt of one tool.
const maxPlaces = 50_000

// Source is a set of the ways in which a place was seen to vary.
type Source uint8

// The sources of noise.
const (
	Recorded  Source = 1 << iota // between repeats in the recording
	Repeated                     // between two runs on one connection
	Restarted                    // between two processes or sessions
)

// Noise holds the places at which one tool's results vary by themselves. The zero Noise is ready.
type Noise struct{ places map[string]Source }

// Learn notes where two results of the same call on the same release differ.
func (n *Noise) Learn(a, b Result, source Source) {
	if n.places == nil {
		n.places = map[string]Source{}
	}
	for _, d := range Compare(a, b) {
		if len(n.places) >= maxPlaces {
			return
		}
		for _, key := range d.keys {
			n.places[key] |= source
		}
		if d.wording && d.freeText != "" {
			n.places[d.freeText] |= source
		}
	}
}

// Explains says how the place of a difference was seen to vary. It is zero if it was not.
func (n *Noise) Explains(d *Difference) Source {
	source := n.places[d.freeText]
	for _, key := range d.keys {
		source |= n.places[key]
	}
	return source
}
