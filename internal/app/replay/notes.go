package replay

import (
	"cmp"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxNotes = 200 // of one kind in a result

type note struct{ tool, place, reason string }

// notes counts calls by what is to be said of them.
type notes map[note]int

func (n notes) add(tool, reason string, calls int) { n[note{tool: tool, reason: reason}] += calls }

// list returns the most frequent notes, redacted.
func (n notes) list(scrub func(string, int) string) (list []record.ReplayNote) {
	for key, calls := range n {
		list = append(list, record.ReplayNote{Tool: key.tool, Place: key.place, Reason: key.reason, Calls: calls})
	}
	slices.SortFunc(list, func(a, b record.ReplayNote) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Place, b.Place), cmp.Compare(a.Reason, b.Reason))
	})
	list = list[:min(len(list), maxNotes)]
	for i := range list {
		entry := &list[i]
		entry.Tool, entry.Place, entry.Reason = scrub(entry.Tool, finding.MaxSubject), scrub(entry.Place, finding.MaxSubject), scrub(entry.Reason, finding.MaxMessage)
	}
	return list
}
