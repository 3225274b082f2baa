package analyzers

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/drift"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/leak"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/quality"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

var builtIn = sync.OnceValue(func() []rule.Rule {
	rules := slices.Concat(protocol.Rules(), drift.Rules(), poison.Rules(), leak.Rules(), quality.Rules(), []rule.Rule{notAnalysed, injectionFollowed, exfiltration})
	slices.SortFunc(rules, func(a, b rule.Rule) int { return strings.Compare(a.ID, b.ID) })
	return rules
})

// Rules describes the built-in passive rules, in order of id.
func Rules() []record.Rule {
	var docs []record.Rule
	for _, r := range builtIn() {
		docs = append(docs, r.Rule)
	}
	return docs
}
