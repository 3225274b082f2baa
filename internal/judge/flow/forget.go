package flow

import "slices"

// Forget drops the exchanges that erased accepts. It is given each one's id,
// caller and name, and all that is kept of its values.
func (t *Tracker) Forget(erased func(id uint64, caller, name string, kept []byte) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.callers.Values() {
		h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool {
			gone := erased(e.exchange, e.caller, e.name, e.encode(nil))
			if gone {
				t.resize(h, -e.size)
			}
			return gone
		})
	}
}
