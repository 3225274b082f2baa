package analyzers_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/metrics"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestTrafficFlowsPastARuleThatPanics(t *testing.T) {
	earlier := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, earlier) })
	analyzers.AddRule(t, rule.Rule{Rule: record.Rule{ID: "test/broken"}, Exchange: func(*rule.Pass, *rule.Exchange) { panic("broken") }})
	config, counts := configs.Default(), metrics.New(metrics.Options{})
	config.Targets = map[string]configs.Target{"stub": {URL: product.NewStub(t).Endpoint}}
	analysis, err := pipeline.New(pipeline.Options{
		Config: config, Counter: counts, Logger: slog.New(slog.DiscardHandler), Commit: func(record.Batch) error { return nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	relay, err := proxy.New(proxy.Options{Config: config, Observe: analysis.Observe})
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(relay)
	defer front.Close()
	for range 20 {
		if reply := product.Echo(t, front.URL+"/mcp", "still here"); !strings.Contains(reply, "still here") {
			t.Fatal(reply)
		}
	}
	if relay.Shutdown(t.Context()) != nil || analysis.Close(t.Context()) != nil {
		t.Fatal("they did not stop")
	}
	scrape := httptest.NewRecorder()
	counts.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{`mcpvigil_rule_panics_total{rule="test/broken",target="stub"} 20`, `mcpvigil_exchanges_recorded_total{target="stub"} 20`} {
		if !strings.Contains(scrape.Body.String(), want) {
			t.Errorf("%s is missing", want)
		}
	}
}
