package probe

import (
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func failed(t *testing.T, rules configs.Rules, revision record.Revision, about About) []record.Finding {
	config := Config{Name: "shop"}
	config.Engine.Rules = rules
	r, err := newResults(&config)
	if err != nil {
		t.Fatal(err)
	}
	r.setRevision(revision)
	r.Fail(record.Rule{ID: "robustness/crash", Severity: record.SeverityHigh, Clause: "basic"}, about, Problem{Key: "k", Severity: record.SeverityLow})
	return r.Findings()
}

func TestRuleSettingsHoldForProbes(t *testing.T) {
	mcptest.RuleSettingsHold(t, "robustness/crash", func(rules configs.Rules) []record.Finding { return failed(t, rules, "", Server) })
}

func TestAProbesFindingKeepsItsIDAndLinksToAPageOfItsRevision(t *testing.T) {
	name := strings.Repeat("n", 300)
	got := failed(t, configs.Rules{}, record.Revision20241105, About{record.KindTool, name})[0]
	id := record.FindingID("robustness/crash", "shop", record.OriginScan, record.KindTool, name[:256]+"…", "k")
	if got.ID != id || !strings.HasSuffix(got.Clause, "/2024-11-05/basic/messages") {
		t.Errorf("got %+v", got)
	}
}
