package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

func toolListing(description string) *record.Exchange {
	return &record.Exchange{
		Time: time.Now(), Target: "shop", From: record.Client, Method: "tools/list", Revision: "2025-11-25", Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)},
		Response: &record.Message{Raw: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"refund","description":%q}]}}`, description)},
	}
}

// The file of pending changes is damaged, so what one part sees can reach
// another only through a tracker that they share.
func TestGateAndAnalysisShareOneTrackerAcrossReloads(t *testing.T) {
	logger := slog.New(slog.DiscardHandler)
	for _, process := range []string{"daemon", "wrapper"} {
		t.Run(process, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			config := configs.Default()
			config.DataDir, config.Enforce, config.Targets = t.TempDir(), true, map[string]configs.Target{"shop": {}}
			var gates *enforce.Gates
			var analysis *pipeline.Pipeline
			if process == "daemon" {
				m, err := Start(config.DataDir, config, logger)
				check(err)
				defer func() { check(m.Close(context.Background())) }()
				gates, analysis = m.Gates(), m.live.pipeline
			} else {
				gates = &enforce.Gates{Trackers: new(baseline.Trackers)}
				recorder, err := NewRecorder(config.DataDir, config, gates.Trackers, logger)
				check(err)
				defer func() { check(recorder.Close(context.Background())) }()
				analysis = recorder.pipeline
			}
			prepare := func() (apply func()) {
				applyGates, err := gates.Prepare(config, logger)
				check(err)
				applyEngines, err := analysis.Prepare(config)
				check(err)
				return func() { applyGates(); applyEngines() }
			}
			wantRefused := func(when string, want bool) {
				t.Helper()
				if err := gates.For("shop").Admit("tools/call", "refund"); (err != nil) != want {
					t.Errorf("%s: the call gives %v", when, err)
				}
			}
			prepare()()
			first := toolListing("Refunds an order.")
			_, err := gates.For("shop").Review(first.Response.Raw, first)
			check(err)
			check(os.WriteFile(baseline.Files(baseline.Path(config.DataDir, "shop"))[1], []byte("{"), 0o600))
			wantRefused("as learnt", false)

			analysis.Observe(toolListing("Refunds every order."))
			analysis.Analysed(t.Context())
			wantRefused("after analysis alone saw a change", true)

			config.Rules.Disable = []string{baseline.RuleHarmless}
			prepare()()
			wantRefused("with a new gate and a new engine", true)

			config.Targets = map[string]configs.Target{"shop": {Drift: configs.Drift{Ignore: []string{"/tools/*/description"}}}}
			apply := prepare()
			wantRefused("before a reload is in force", true)
			apply()
			wantRefused("once the change is ignored", false)
		})
	}
}
