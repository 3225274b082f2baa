package enforce

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestPoisonBlocksAtItsConfiguredSeverity(t *testing.T) {
	for _, entry := range []string{poisonRule, "security/*"} {
		for _, test := range []struct {
			rules configs.Rules
			want  error
		}{
			{configs.Rules{Severity: map[string]record.Severity{entry: record.SeverityMedium}}, errPoisoned},
			{configs.Rules{Severity: map[string]record.Severity{entry: record.SeverityLow}}, nil},
			{configs.Rules{Disable: []string{entry}}, nil},
		} {
			config := enforcing(t, configs.Target{})
			config.Rules = test.rules
			g := gateFor(config)
			g.listing(tool("refund", hostile))
			g.gives(t, "refund", test.want)
		}
	}
}
