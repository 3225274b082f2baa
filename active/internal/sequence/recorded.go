package sequence

import (
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxRecorded = 2000 // calls that are read
	maxLinks    = 1000
)

// link says that an agent took a value from one tool's call and gave it to another.
type link struct {
	from, to string
	source   place
	field    string // a JSON pointer
	// chance is set if the value was so plain that the two may only have coincided.
	chance bool
}

func recordedLinks(traffic []*record.Exchange) (links []link) {
	type sighting struct {
		tool   string
		source place
	}
	const perValue = 4
	seen := map[string][]sighting{}
	for _, ex := range traffic[max(0, len(traffic)-maxRecorded):] {
		if ex.Method != "tools/call" || ex.Request == nil || ex.Origin == record.OriginScan || (ex.Outcome != record.OutcomeOK && ex.Outcome != "") {
			continue
		}
		arguments, result := callOf(ex)
		args.Walk(arguments, func(path args.Path, value any) {
			if kind := args.TypeOf(value); kind != "string" && kind != "number" {
				return
			}
			for _, earlier := range seen[fmt.Sprint(value)] {
				next := link{earlier.tool, ex.Name, earlier.source, path.Pointer(), !distinctive(value)}
				if next.from != next.to && len(links) < maxLinks && !slices.Contains(links, next) {
					links = append(links, next)
				}
			}
		})
		for _, h := range handlesOf(arguments, result, "") {
			if text := fmt.Sprint(h.value); len(seen[text]) < perValue {
				seen[text] = append(seen[text], sighting{ex.Name, h.place})
			}
		}
	}
	return links
}
