package baseline

import (
	"crypto/sha256"
	"fmt"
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

// OutliveFolder makes the tracker keep what it knows if the whole folder is
// deleted. Deleting the baseline's file alone still has the server learnt anew.
func (t *Tracker) OutliveFolder() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outlivesFolder = true
}

// Rejected reports whether an operator has rejected a definition.
func (t *Tracker) Rejected(def Definition) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reloadIfStale()
	return t.judge().rejection(def) != nil
}

// AllowsPoison reports whether an operator has allowed the definition with this SHA-256, although it looks hostile.
func (t *Tracker) AllowsPoison(kind record.Kind, name, sum string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reload(false)
	return slices.ContainsFunc(t.decisions.on(kind, name), func(d *storedDecision) bool {
		return d.State == StateApproved && d.AllowsPoison && fmt.Sprintf("%x", sha256.Sum256(d.Definition)) == sum
	})
}
