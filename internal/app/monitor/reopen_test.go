package monitor

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

func TestAnUndoReopensTheFindingWithoutAnotherListing(t *testing.T) {
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	config := configs.Default()
	config.DataDir, config.Targets = t.TempDir(), map[string]configs.Target{"shop": {}}
	m, err := Start(config.DataDir, config, slog.New(slog.DiscardHandler))
	check(m, err)
	defer func() { check(nil, m.Close(context.Background())) }()
	open := func() int {
		found, err := m.store.Findings(storage.FindingQuery{Rule: baseline.RuleWording})
		check(found, err)
		return len(found)
	}
	m.Observe(toolListing("Refunds an order."))
	m.Observe(toolListing("Refunds any order at once."))
	for deadline := time.Now().Add(time.Minute); open() == 0 && time.Now().Before(deadline); {
		m.Settle(t.Context())
	}
	request := baseline.Request{Target: "shop", Actor: "ada", Subjects: []baseline.Subject{{Kind: record.KindTool, Name: "refund"}}}
	for _, decide := range []func(){
		func() { check(m.Approve(t.Context(), baseline.Approval{Request: request})) },
		func() { check(m.Reject(t.Context(), request)) },
	} {
		if decide(); open() != 0 {
			t.Error("the finding is open after the decision")
		}
		if check(m.Undo(t.Context(), request)); open() != 1 {
			t.Error("the finding is not open after the undo")
		}
	}
}
