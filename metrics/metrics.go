// Package metrics exports what mcpvigil sees to Prometheus. Every label is
// bounded: traffic cannot make the number of series grow without end.
package metrics

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/record"
)

// Options configure Metrics.
type Options struct {
	// State, if set, supplies the gauges. It is called on every scrape.
	State func() State
}

// Metrics is one registry. It is safe for concurrent use.
type Metrics struct {
	withCountUnread //nolint:unused // read through private.Get
	registry        *prometheus.Registry
	requests        *prometheus.CounterVec
	duration        *prometheus.HistogramVec
	results         *prometheus.CounterVec
	recorded        *prometheus.CounterVec
	dropped         *prometheus.CounterVec
	opened          *prometheus.CounterVec
	panics          *prometheus.CounterVec
	unread          *prometheus.CounterVec

	operations atomic.Pointer[operations] // set by Export

	mu      sync.Mutex
	targets map[string]*target
}

// withCountUnread lends countUnread to the daemon.
type withCountUnread = private.Field[func([]record.Finding)] //nolint:unused // embedded, and read through private.Get

// Tool calls range from a cache hit to minutes of work.
var durationBuckets = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

var findingLabels = []string{"target", "rule", "severity", "origin"}

// New returns an empty registry with the Go and process collectors.
func New(options Options) *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry: registry,
		requests: counter("mcpvigil_requests_total", "Live exchanges that have ended.", "target", "method", "tool", "outcome"),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "mcpvigil_request_duration_seconds", Buckets: durationBuckets,
			Help: "Time from a live request to its response. Standing streams are left out.",
		}, []string{"target", "method", "tool"}),
		results:  counter("mcpvigil_result_bytes_total", "Bytes of the responses to live tool calls.", "target", "tool"),
		recorded: counter("mcpvigil_exchanges_recorded_total", "Live exchanges that were analysed and committed whole.", "target"),
		dropped:  counter("mcpvigil_exchanges_dropped_total", "Live exchanges that were relayed, but not analysed or not stored whole.", "target", "reason"),
		opened:   counter("mcpvigil_findings_opened_total", "Findings that opened or reopened.", findingLabels...),
		panics:   counter("mcpvigil_rule_panics_total", "Runs of a rule that panicked.", "target", "rule"),
		unread:   counter("mcpvigil_not_analysed_total", "Times that a rule left part of a live definition or message unread.", "target"),
		targets:  map[string]*target{},
	}
	private.Set(m, m.countUnread)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "mcpvigil_build_info", Help: "Always 1; the label gives the version.",
		ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if options.State != nil {
		registry.MustRegister(stateCollector{m, options.State})
	}
	return m
}

// Handler serves the Prometheus exposition.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 16})
}

// Observe counts a redacted exchange. A scan's is ignored.
func (m *Metrics) Observe(ex *record.Exchange) {
	if ex.Origin == record.OriginScan {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.target(ex.Target)
	if ex.Method == "tools/list" && ex.Response != nil {
		t.learnListing(ex.Response.Raw)
	}
	key := seriesKey{methodLabel(ex), t.toolLabel(ex), ex.Outcome}
	if exported := m.operations.Load(); exported != nil {
		exported.observe(ex, t.name, key)
	}
	counted := m.series(t, key)
	counted.requests.Inc()
	if key.method == "tools/call" && ex.Response != nil {
		if counted.resultBytes == nil {
			counted.resultBytes = m.results.WithLabelValues(t.name, key.tool)
		}
		counted.resultBytes.Add(float64(max(ex.Response.Size, 0)))
	}
	if !ex.Standing && ex.Request != nil && ex.Response != nil && ex.Outcome != record.OutcomeBlocked {
		if counted.duration == nil {
			counted.duration = m.duration.WithLabelValues(t.name, key.method, key.tool)
		}
		counted.duration.Observe(ex.Duration.Seconds())
	}
}

// Expect creates a target's series at zero, so that a rate sees their first
// event, and admits tools to the tool label as a listing does.
func (m *Metrics) Expect(targetName string, tools ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.target(targetName)
	for _, tool := range tools {
		t.admit(tool)
	}
}

// Recorded counts exchanges that were analysed and committed whole.
func (m *Metrics) Recorded(targetName string, count int64) {
	m.recorded.WithLabelValues(m.targetLabel(targetName)).Add(float64(count))
}

// Dropped counts exchanges that lost their bodies, their analysis or their record.
func (m *Metrics) Dropped(targetName, reason string, count int64) {
	m.dropped.WithLabelValues(m.targetLabel(targetName), reasonLabel(reason)).Add(float64(count))
}

// Opened counts a finding that opened or reopened.
func (m *Metrics) Opened(finding record.Finding) {
	m.opened.WithLabelValues(m.targetLabel(finding.Target), finding.Rule, string(finding.Severity), string(finding.Origin)).Inc()
}

// countUnread takes the findings of one batch, and counts those that say that text went unread.
func (m *Metrics) countUnread(findings []record.Finding) {
	for i := range findings {
		if f := &findings[i]; f.Rule == "security/not-analysed" && f.Origin == record.OriginLive {
			m.unread.WithLabelValues(m.targetLabel(f.Target)).Add(float64(max(f.Count, 1)))
		}
	}
}

// RulePanicked counts a run of a rule that panicked.
func (m *Metrics) RulePanicked(targetName, ruleID string) {
	m.panics.WithLabelValues(m.targetLabel(targetName), ruleID).Inc()
}
