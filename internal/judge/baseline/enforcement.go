package baseline

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/record"
)

// Refresh looks at the files now, for an answer that must not be stale.
func (t *Tracker) Refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reload(false)
}

// Learnt reports whether a kind has a baseline. One that could not be saved does
// not count, as a restart would forget it.
func (t *Tracker) Learnt(kind record.Kind) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	return t.baseline.Has(kind) && !slices.Contains(t.unsavedKinds, kind)
}

// Approved returns the definitions that are approved under a name now.
func (t *Tracker) Approved(kind record.Kind, name string) (approved []Definition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	for _, variant := range t.judge().variants(kind, name) {
		approved = append(approved, variant.Definition)
	}
	return approved
}
