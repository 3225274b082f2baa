package assess_test

import (
	"path"
	"slices"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestNamedRulesExist(t *testing.T) {
	for _, pattern := range assess.NamedRules() {
		if !slices.ContainsFunc(rules.All(), func(rule record.Rule) bool {
			matched, _ := path.Match(pattern, rule.ID)
			return matched
		}) {
			t.Errorf("no rule matches %s", pattern)
		}
	}
}
