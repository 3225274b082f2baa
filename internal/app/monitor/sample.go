package monitor

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

const (
	sampledRecent   = 200
	sampledListings = 12
	sampledCalls    = 5
	sampledTools    = 2000
)

// sampledMethods returns the methods that list or read something.
func sampledMethods() []string {
	methods := []string{"server/discover", "prompts/get", "resources/read"}
	for _, section := range baseline.Sections {
		methods = append(methods, section.Method)
	}
	return methods
}

// sample is a part of a target's live recording that shows each thing that
// the server was seen to do.
type sample struct {
	exchanges []*record.Exchange // oldest first
	tools     []string           // the approved and the lately listed ones, sorted
}

// sample takes the newest exchanges, the newest listings and the newest calls
// of each tool, preferring those that succeeded.
func (m *Monitor) sample(target string) (sample, error) {
	picked := map[uint64]*record.Exchange{}
	var failure error
	pick := func(query storage.Query) []*record.Exchange {
		query.Target = target
		page, err := m.store.Exchanges(query)
		failure = cmp.Or(failure, err)
		for _, ex := range page.Exchanges {
			picked[ex.ID] = ex
		}
		return page.Exchanges
	}
	pick(storage.Query{Limit: sampledRecent})
	pick(storage.Query{Method: "tools/call", Outcome: record.OutcomeOK, Limit: sampledRecent})
	tools := m.approvedTools(target)
	for _, method := range sampledMethods() {
		found := pick(storage.Query{Method: method, Outcome: record.OutcomeOK, Limit: sampledListings})
		if method == "tools/list" && len(found) > 0 {
			tools = append(tools, listedTools(found[0])...)
		}
	}
	slices.Sort(tools)
	tools = slices.Compact(tools)
	for _, tool := range tools[:min(len(tools), sampledTools)] {
		calls := storage.Query{Method: "tools/call", Name: tool, Outcome: record.OutcomeOK, Limit: sampledCalls}
		if len(pick(calls)) == 0 {
			calls.Outcome = ""
			pick(calls)
		}
	}
	exchanges := slices.SortedFunc(maps.Values(picked), func(a, b *record.Exchange) int { return cmp.Compare(a.ID, b.ID) })
	return sample{exchanges, tools}, failure
}

func listedTools(listing *record.Exchange) (names []string) {
	for tool := range resultOf(listing).Get("tools").Items() {
		if name := tool.Get("name").Text(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func resultOf(ex *record.Exchange) wire.Value {
	if ex.Response == nil {
		return wire.Value{}
	}
	root, _ := wire.Parse(ex.Response.Raw) // a broken reply has no result
	return root.Get("result")
}
