package mcptest

import (
	"slices"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// RuleSettingsHold checks that the findings of a rule follow rules.severity and
// rules.disable, by id and by wildcard, and keep their id. The rule must fire in
// run, below critical.
func RuleSettingsHold(t *testing.T, ruleID string, run func(configs.Rules) []record.Finding) {
	t.Helper()
	of := func(rules configs.Rules) []record.Finding {
		return slices.DeleteFunc(run(rules), func(f record.Finding) bool { return f.Rule != ruleID })
	}
	plain := of(configs.Rules{})
	if len(plain) == 0 || plain[0].Severity == record.SeverityCritical {
		t.Fatalf("without settings %s gave %+v", ruleID, plain)
	}
	for _, entry := range []string{ruleID, record.Rule{ID: ruleID}.Family() + "/*"} {
		raised := of(configs.Rules{Severity: map[string]record.Severity{entry: record.SeverityCritical}})
		if !slices.EqualFunc(plain, raised, func(a, b record.Finding) bool { return a.ID == b.ID && b.Severity == record.SeverityCritical }) {
			t.Errorf("with %s set to critical: %+v", entry, raised)
		}
		if left := of(configs.Rules{Disable: []string{entry}}); len(left) > 0 {
			t.Errorf("with %s disabled: %+v", entry, left)
		}
	}
}
