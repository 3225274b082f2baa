package monitor

import (
	"cmp"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/app/replay"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// maxCountedCalls bounds the calls that one review reads, shared among its definitions.
const maxCountedCalls = 50_000

var usingMethods = map[record.Kind]string{record.KindTool: "tools/call", record.KindPrompt: "prompts/get"}

// countUsage says of each item how much of the recorded traffic uses its
// definition and how much it would break, and puts the most used first.
func (m *Monitor) countUsage(target string, items []baseline.Item) {
	bySubject := map[baseline.Subject][]*baseline.Item{}
	for i, item := range items {
		if usingMethods[item.Kind] != "" && item.Name != "" {
			bySubject[item.Subject()] = append(bySubject[item.Subject()], &items[i])
		}
	}
	for _, versions := range bySubject {
		m.setUsage(target, versions, max(100, maxCountedCalls/len(bySubject)))
	}
	calls := func(item baseline.Item) int { return cmp.Or(item.Usage, &baseline.Usage{}).Calls }
	slices.SortStableFunc(items, func(a, b baseline.Item) int { return calls(b) - calls(a) })
}

// setUsage is for the versions of one definition. It sets nothing if the recording cannot be read.
func (m *Monitor) setUsage(target string, versions []*baseline.Item, limit int) {
	checks := map[*baseline.Item]*replay.SchemaCheck{}
	for _, item := range versions {
		before, _ := wire.Parse(item.Before) // absent for an addition
		after, _ := wire.Parse(item.After)   // and for a removal
		if !after.Given() {
			after = wire.Value{}
		}
		if item.Kind == record.KindTool && before.Given() {
			checks[item] = replay.NewSchemaCheck(before, after)
		}
	}
	usage, callers := baseline.Usage{More: true}, map[string]bool{}
	query := storage.Query{Target: target, Method: usingMethods[versions[0].Kind], Name: versions[0].Name}
	for usage.More && usage.Calls < limit {
		query.Limit = min(1000, limit-usage.Calls)
		page, err := m.store.Exchanges(query)
		if err != nil {
			return
		}
		for _, ex := range page.Exchanges {
			callers[cmp.Or(ex.Identity, ex.Session)] = true
			for _, check := range checks {
				check.Add(ex)
			}
		}
		usage.Calls, usage.Callers, usage.More, query.Before = usage.Calls+len(page.Exchanges), len(callers), page.More, page.Next
	}
	for _, item := range versions {
		if item.Usage = new(usage); checks[item] != nil {
			item.Usage.Broken, item.Usage.BrokenCallers = checks[item].Broken, checks[item].Callers()
		}
	}
}
