package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/record"
)

func startWith(t testing.TB, dir string, targets ...string) *Monitor {
	t.Helper()
	config := configs.Default()
	config.Targets = map[string]configs.Target{}
	for _, name := range targets {
		config.Targets[name] = configs.Target{}
	}
	m, err := Start(dir, config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func stop(t testing.TB, m *Monitor) {
	t.Helper()
	if err := m.Close(context.Background()); err != nil {
		t.Fatal(err)
	}
}

func scrape(m *Monitor) string {
	recorder := httptest.NewRecorder()
	m.Metrics().ServeHTTP(recorder, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func refund(target, text string) *record.Exchange {
	return &record.Exchange{
		Time: time.Now(), Target: target, From: record.Client, Method: "tools/call", Name: "refund", Revision: "2025-11-25", Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"refund"}}`)},
		Response: &record.Message{Raw: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":%q}]}}`, text)},
	}
}

func TestTheTrustGaugeFollowsFindingsAndOutlastsARestart(t *testing.T) {
	const gauge = `mcpvigil_trust_level{target="shop"} `
	dir := t.TempDir()
	m := startWith(t, dir, "shop")
	m.Observe(refund("shop", "Done."))
	product.Eventually(t, "a level", func() bool { return strings.Contains(scrape(m), gauge) })
	critical := record.Finding{ID: "1", Rule: "leak/secret", Target: "shop", Severity: record.SeverityCritical, Confidence: record.ConfidenceConfirmed}
	if _, err := m.append(record.Batch{Findings: []record.Finding{critical}}); err != nil {
		t.Fatal(err)
	}
	product.Eventually(t, "the lowest level", func() bool { return strings.Contains(scrape(m), gauge+"1") })
	stop(t, m)

	m = startWith(t, dir, "shop")
	defer stop(t, m)
	// No survey can end while this is held, so the scrape shows that it needs none.
	m.surveys.of("shop").gathering.Lock()
	defer m.surveys.of("shop").gathering.Unlock()
	if !strings.Contains(scrape(m), gauge+"1") {
		t.Error("the first scrape has no level")
	}
}

func TestLossShowsAndCapsTheLevel(t *testing.T) {
	m := startWith(t, t.TempDir(), "shop", "quiet")
	defer stop(t, m)
	for i := range 20 {
		ex := refund("shop", "Done.")
		if i%2 == 0 {
			ex.Response = &record.Message{Omitted: record.OmittedShed}
		}
		m.Observe(ex)
		m.Observe(refund("quiet", "Done."))
	}
	m.live.pipeline.Committed(t.Context())
	for name, lossy := range map[string]bool{"shop": true, "quiet": false} {
		result, err := m.Report(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		capped := slices.ContainsFunc(result.Trust.Caps, func(c record.Cap) bool { return c.Level == record.L3 && strings.Contains(c.Reason, "10 of 20") })
		if capped != lossy || (result.Loss != nil) != lossy {
			t.Errorf("%s: the loss is %+v, and the caps %+v", name, result.Loss, result.Trust.Caps)
		}
	}
	if got := m.Targets()[1].Loss; got == nil || *got != (record.Loss{Exchanges: 20, Unjudged: 10}) {
		t.Errorf("targets shows %+v", got)
	}
}
