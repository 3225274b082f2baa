package metrics

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestUnreadTextIsCounted(t *testing.T) {
	m := New(Options{})
	unread := record.Finding{Rule: "security/not-analysed", Target: "wiki", Origin: record.OriginLive, Count: 2}
	private.Get(m)([]record.Finding{unread, unread, {Rule: "leak/secret", Target: "wiki", Origin: record.OriginLive, Count: 1}})
	families, err := m.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var got float64
	for _, family := range families {
		if family.GetName() == "mcpvigil_not_analysed_total" {
			got = family.GetMetric()[0].GetCounter().GetValue()
		}
	}
	if got != 4 {
		t.Errorf("counted %v, want 4", got)
	}
}
