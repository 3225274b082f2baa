package baseline

import "github.com/mcpvigil/mcpvigil/record"

// Refresh looks at the files now, for an answer that must not be stale.
func (t *Tracker) Refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reload(false)
}

// Holding is what a baseline says of one name.
type Holding struct {
	// Learnt is set once the kind has a baseline.
	Learnt bool
	// Ignored is set if the name is left out of every comparison.
	Ignored  bool
	Approved []Definition
}

// Holds returns what is approved under a name now.
func (t *Tracker) Holds(kind record.Kind, name string) Holding {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	holding := Holding{Learnt: t.baseline.Has(kind), Ignored: t.ignore.covers(kind, name)}
	for _, variant := range t.judge().variants(kind, name) {
		holding.Approved = append(holding.Approved, variant.Definition)
	}
	return holding
}
