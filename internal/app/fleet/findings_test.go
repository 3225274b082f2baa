package fleet

import (
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestRuleSettingsHoldForTheFleetsFindings(t *testing.T) {
	item := baseline.Item{
		Kind: record.KindTool, Name: "echo", Severity: record.SeverityHigh, Seen: time.Now(),
		Changes: []baseline.Change{{Class: baseline.Harmless}},
	}
	mcptest.RuleSettingsHold(t, baseline.RuleHarmless, func(rules configs.Rules) []record.Finding {
		return driftFindings("a", []baseline.Item{item}, rules)
	})
	mcptest.RuleSettingsHold(t, replicasDiffer.ID, func(rules configs.Rules) []record.Finding {
		f, _ := splitFinding("a", baseline.Gathered{Item: item, Serving: []string{"pod-0"}, Others: map[string]time.Time{"pod-1": item.Seen}}, rules)
		return []record.Finding{f}
	})
}
