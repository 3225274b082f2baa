package monitor

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// reopenDrift opens the findings again that undone decisions had resolved,
// since the next listing may be far off.
func (m *Monitor) reopenDrift(target string, undone []baseline.Item) error {
	pending, err := baseline.Review(baseline.Path(m.dir, target), m.Config().Targets[target].Drift)
	if err != nil {
		return err
	}
	resolved, err := m.store.Findings(storage.FindingQuery{Target: target, Rule: "drift/*", Origin: record.OriginLive, State: record.StateResolved})
	if err != nil {
		return err
	}
	slices.SortFunc(resolved, func(a, b record.Finding) int { return b.LastSeen.Compare(a.LastSeen) })
	var batch record.Batch
	for _, item := range pending.Items {
		if !slices.ContainsFunc(undone, func(other baseline.Item) bool { return other.Subject() == item.Subject() }) {
			continue
		}
		for _, rule := range baseline.Rules {
			at := slices.IndexFunc(resolved, func(f record.Finding) bool { return f.Rule == rule && f.Kind == item.Kind && f.Subject == item.Name })
			if at >= 0 && slices.ContainsFunc(item.Changes, func(c baseline.Change) bool { return item.Rule(c) == rule }) {
				again := resolved[at]
				again.State, again.Count, again.LastSeen = record.StateOpen, 1, time.Now()
				batch.Findings, resolved = append(batch.Findings, again), slices.Delete(resolved, at, at+1)
			}
		}
	}
	return m.appendOwn(batch)
}
