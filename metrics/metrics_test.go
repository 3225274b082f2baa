package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/mcpvigil/mcpvigil/record"
)

func exchange(method, name, response string, outcome record.Outcome) *record.Exchange {
	return &record.Exchange{
		Target: "t", Origin: record.OriginLive, Method: method, Name: name, Outcome: outcome, Duration: time.Millisecond,
		Request: &record.Message{}, Response: &record.Message{Raw: []byte(response)},
	}
}

func expectLines(t *testing.T, m *Metrics, lines ...string) {
	t.Helper()
	page := httptest.NewRecorder()
	m.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		if !strings.Contains(page.Body.String(), "\n"+line+"\n") {
			t.Errorf("missing: %s", line)
		}
	}
}

func TestRandomNamesShareOneLabelValue(t *testing.T) {
	m := New(Options{})
	m.Observe(exchange("tools/list", "", `{"result":{"tools":[{"name":"echo"}]}}`, record.OutcomeOK))
	m.Observe(exchange("tools/call", "echo", "", record.OutcomeToolError))
	for i := range 10_000 {
		m.Observe(exchange("tools/call", fmt.Sprint("tool", i), "", record.OutcomeRPCError))
		m.Observe(exchange("prompts/get", fmt.Sprint("prompt", i), "", record.OutcomeOK))
		m.Observe(exchange(fmt.Sprint("method", i), "", "", record.OutcomeRPCError))
	}
	expectLines(t, m,
		`mcpvigil_requests_total{method="tools/call",outcome="tool_error",target="t",tool="echo"} 1`,
		`mcpvigil_requests_total{method="tools/call",outcome="rpc_error",target="t",tool="other"} 10000`,
		`mcpvigil_requests_total{method="other",outcome="rpc_error",target="t",tool=""} 10000`,
		`mcpvigil_exchanges_dropped_total{reason="queue_full",target="t"} 0`)
	if count := testutil.CollectAndCount(m.requests); count > 10 {
		t.Errorf("%d series", count)
	}
}

func TestAHugeListingIsCapped(t *testing.T) {
	m := New(Options{})
	for i := range 5 * maxTools {
		name := fmt.Sprint("tool", i, strings.Repeat("x", i%2*maxToolLabel))
		m.Observe(exchange("tools/list", "", `{"result":{"tools":[{"name":"`+name+`"}]}}`, record.OutcomeOK))
		m.Observe(exchange("tools/call", name, "", record.OutcomeOK))
	}
	expectLines(t, m, fmt.Sprint(`mcpvigil_requests_total{method="tools/call",outcome="ok",target="t",tool="other"} `, 4*maxTools))
}

func TestScansAndStandingStreamsAreNoLatency(t *testing.T) {
	m := New(Options{})
	probe, stream := exchange("ping", "", "", record.OutcomeOK), exchange("subscriptions/listen", "", "", record.OutcomeOK)
	probe.Origin, stream.Standing = record.OriginScan, true
	m.Observe(probe)
	if count := testutil.CollectAndCount(m.requests); count != 0 {
		t.Errorf("a scan made %d series", count)
	}
	m.Observe(stream)
	if count := testutil.CollectAndCount(m.duration); count != 0 {
		t.Errorf("a stream made %d histograms", count)
	}
}

func TestFindingGaugesFollowTheState(t *testing.T) {
	finding := func(rule string, state record.State, fault record.Side, waiver *record.Waiver) record.Finding {
		return record.Finding{Target: "t", Rule: rule, Severity: "high", Origin: "live", Level: record.LevelMust, State: state, Fault: fault, Waiver: waiver}
	}
	m := New(Options{State: func() State {
		return State{Targets: []TargetState{{Name: "t", Relayed: true}}, Findings: []record.Finding{
			finding("a/a", record.StateOpen, record.Server, nil), finding("a/a", record.StateOpen, record.Client, nil),
			finding("a/a", record.StateOpen, record.Server, &record.Waiver{}), finding("a/b", record.StateResolved, record.Server, nil),
		}}
	}})
	expectLines(t, m,
		`mcpvigil_findings_open{origin="live",rule="a/a",severity="high",target="t"} 2`,
		`mcpvigil_findings_waived{origin="live",rule="a/a",severity="high",target="t"} 1`,
		`mcpvigil_must_breaches_open{origin="live",rule="a/a",severity="high",target="t"} 1`,
		`mcpvigil_findings_open{origin="live",rule="a/b",severity="high",target="t"} 0`,
		`mcpvigil_upstream_up{target="t"} 0`,
		`mcpvigil_scan_last_success_timestamp_seconds{target="t"} 0`)
	if problems, err := testutil.GatherAndLint(m.registry); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", problems, err)
	}
}
