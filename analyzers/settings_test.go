package analyzers

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestRuleSettingsHoldForTrafficAndSavedFiles(t *testing.T) {
	const tool = `{"name":"find","inputSchema":{"type":"object"}}`
	before, after := filepath.Join(t.TempDir(), "before.json"), filepath.Join(t.TempDir(), "after.json")
	if err := errors.Join(os.WriteFile(before, []byte(`{"tools":[`+tool+`]}`), 0o600), os.WriteFile(after, []byte(`{"tools":[]}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	findingsOf := func(result *record.Result, err error) []record.Finding {
		if err != nil {
			t.Fatal(err)
		}
		return result.Findings
	}
	mcptest.RuleSettingsHold(t, "quality/missing-description", func(rules configs.Rules) []record.Finding {
		return engineWith(t, Options{Rules: rules}).Analyze(listed(tool)).Findings
	})
	mcptest.RuleSettingsHold(t, "quality/missing-description", func(rules configs.Rules) []record.Finding {
		return findingsOf(CheckFiles(Options{Rules: rules}, before))
	})
	mcptest.RuleSettingsHold(t, baseline.RuleBreaking, func(rules configs.Rules) []record.Finding {
		return findingsOf(DiffFiles(Options{Rules: rules}, before, after))
	})
}
