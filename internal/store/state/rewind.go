package state

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// maxSkew is how far the clock of a replica may be ahead of ours.
const maxSkew = time.Hour

// rewind brings back to now the times that were noted while the clock was
// ahead. Until they came, the finding could neither close nor reopen.
func (e *entry) rewind(now time.Time) (changed bool) {
	rewind := func(times ...*time.Time) {
		for _, at := range times {
			if at.Sub(now) > maxSkew {
				*at, changed = now.UTC(), true
			}
		}
	}
	rewind(&e.FirstSeen, &e.LastSeen, &e.Ended, &e.described, &e.omittedLast)
	if slices.ContainsFunc(e.Instances.All(), func(in record.Instance) bool { return in.LastSeen.Sub(now) > maxSkew }) {
		list := *e.editInstances()
		for i := range list {
			rewind(&list[i].FirstSeen, &list[i].LastSeen)
		}
	}
	return changed
}
