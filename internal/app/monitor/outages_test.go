package monitor

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestALastingOutageOutlivesARestartUntilCallsSucceed(t *testing.T) {
	config := configs.Default()
	config.DataDir, config.Targets = t.TempDir(), map[string]configs.Target{"lasting": {}, "brief": {}, "down": {}}
	run := func(during func(*Monitor)) {
		m, err := Start(config.DataDir, config, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		during(m)
		if err := m.Close(context.Background()); err != nil {
			t.Fatal(err)
		}
	}
	call := func(m *Monitor, target string, outcome record.Outcome, pace time.Duration) {
		for ago := range 10 {
			m.live.health.Observe(&record.Exchange{
				Target: target, Method: "tools/call", Name: "get", Outcome: outcome, Time: time.Now().Add(time.Duration(ago-9) * pace),
				Request: &record.Message{Raw: []byte(`{"params":{"arguments":{}}}`)},
			})
		}
	}
	want := func(m *Monitor, name string, state TargetState) {
		t.Helper()
		target := Target{Name: name}
		if m.describeHealth(&target); target.State != state {
			t.Errorf("%s is %s, not %s", name, target.State, state)
		}
	}
	run(func(m *Monitor) {
		call(m, "lasting", record.OutcomeTransportError, time.Minute)
		call(m, "brief", record.OutcomeTransportError, time.Second)
		call(m, "down", record.OutcomeTransportError, time.Minute)
		m.SetUpstream("down", false)
	})
	run(func(m *Monitor) {
		want(m, "lasting", TargetFailing)
		want(m, "brief", TargetUnknown)
		want(m, "down", TargetUnknown)
		call(m, "lasting", record.OutcomeOK, 0)
		want(m, "lasting", TargetUp)
	})
	run(func(m *Monitor) { want(m, "lasting", TargetUnknown) })
}
