package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/record"
)

// State is what the gauges show. It is read afresh on each scrape, so the
// gauges agree with the store, after a restart too.
type State struct {
	Targets []TargetState
	// Findings may include closed ones, whose series then read 0.
	Findings []record.Finding
	// StoreBytes is what the recording takes, and StoreLimit its cap.
	StoreBytes, StoreLimit int64
	// DiskFreeBytes is the room on the data folder's file system; negative if unknown.
	DiskFreeBytes int64
	// StoreFailing is set while writes fail or hang.
	StoreFailing bool
	// QueueBytes is the traffic that waits for analysis or the disk.
	QueueBytes   int64
	ReloadFailed bool
	// Samples are further series, such as a fleet's.
	Samples []Sample
}

// Sample is one value of a gauge, or of a counter if its name ends in _total.
type Sample struct {
	Name, Help string
	Labels     map[string]string
	Value      float64
}

// TargetState is one target's part of State.
type TargetState struct {
	Name string
	// Relayed is set if this process relays the target, and so knows Up.
	Relayed, Up bool
	// TrustLevel is 1 to 5, or 0 where nothing assesses the target.
	TrustLevel int
	// BaselineFailing is set while the baseline cannot be read or written, so that drift may go unseen.
	BaselineFailing bool
	ScanRunning     bool
	LastScan        time.Time // the end of the last scan that ran to its end
	ScanEvery       time.Duration

	withUntried //nolint:unused // read through private.Get
}

// withUntried is true while nothing has shown whether the server is up.
type withUntried = private.Field[bool] //nolint:unused // TargetState embeds it

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	findingsOpen    = describe("mcpvigil_findings_open", "Open findings that are not waived.", findingLabels...)
	findingsWaived  = describe("mcpvigil_findings_waived", "Open findings under a waiver.", findingLabels...)
	mustBreaches    = describe("mcpvigil_must_breaches_open", "Open findings, not waived, in which the server breaks a MUST of the specification.", findingLabels...)
	upstreamUp      = describe("mcpvigil_upstream_up", "0 if the last attempt to reach the server failed, else 1; absent before any attempt.", "target")
	trustLevel      = describe("mcpvigil_trust_level", "The trust level, from 1 to 5.", "target")
	scanRunning     = describe("mcpvigil_scan_running", "1 while a scan runs.", "target")
	lastScan        = describe("mcpvigil_scan_last_success_timestamp_seconds", "When the last whole scan ended; 0 if there was none.", "target")
	scanInterval    = describe("mcpvigil_scan_interval_seconds", "The time between scheduled scans; 0 if there are none.", "target")
	storeBytes      = describe("mcpvigil_store_bytes", "The size of the recording.")
	storeLimit      = describe("mcpvigil_store_limit_bytes", "The cap on the recording.")
	diskFree        = describe("mcpvigil_store_disk_free_bytes", "The room left on the data folder's file system.")
	baselineFailing = describe("mcpvigil_baseline_failing", "1 while the baseline cannot be read or written.", "target")
	storeFailing    = describe("mcpvigil_store_failing", "1 while writes to the store fail or hang.")
	queueBytes      = describe("mcpvigil_queue_bytes", "Traffic that waits for analysis or the disk.")
	reloadOK        = describe("mcpvigil_config_last_reload_successful", "0 if the last reload failed and the old config still runs, else 1.")
)

type stateCollector struct {
	metrics *Metrics
	state   func() State
}

// Describe sends nothing, which makes the collector unchecked: its series come and go.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	state := c.state()
	for _, t := range state.Targets {
		if t.Relayed && !private.Get(&t) {
			gauge(upstreamUp, oneIf(t.Up), t.Name)
		}
		if t.Relayed {
			gauge(baselineFailing, oneIf(t.BaselineFailing), t.Name)
		}
		if t.TrustLevel > 0 {
			gauge(trustLevel, float64(t.TrustLevel), t.Name)
		}
		gauge(scanRunning, oneIf(t.ScanRunning), t.Name)
		gauge(lastScan, float64(max(t.LastScan.Unix(), 0)), t.Name)
		gauge(scanInterval, t.ScanEvery.Seconds(), t.Name)
	}
	for labels, counts := range c.countFindings(state.Findings) {
		gauge(findingsOpen, counts.open, labels[:]...)
		gauge(findingsWaived, counts.waived, labels[:]...)
		if counts.must > 0 {
			gauge(mustBreaches, counts.must, labels[:]...)
		}
		c.metrics.opened.WithLabelValues(labels[:]...)
	}
	for _, labels := range c.metrics.namedFindings(state.Findings) {
		gauge(findingInfo, 1, labels...)
	}
	gauge(storeBytes, float64(state.StoreBytes))
	gauge(storeLimit, float64(state.StoreLimit))
	if state.DiskFreeBytes >= 0 {
		gauge(diskFree, float64(state.DiskFreeBytes))
	}
	gauge(storeFailing, oneIf(state.StoreFailing))
	gauge(queueBytes, float64(state.QueueBytes))
	gauge(reloadOK, oneIf(!state.ReloadFailed))
	for _, sample := range state.Samples {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(sample.Name, "_total") {
			kind = prometheus.CounterValue
		}
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(sample.Name, sample.Help, nil, sample.Labels), kind, sample.Value); err == nil {
			out <- metric
		}
	}
}

type findingCounts struct{ open, waived, must float64 }

func (c stateCollector) countFindings(findings []record.Finding) map[[4]string]findingCounts {
	byLabels := map[[4]string]findingCounts{}
	for _, finding := range findings {
		labels := [4]string{c.metrics.targetLabel(finding.Target), finding.Rule, string(finding.Severity), string(finding.Origin)}
		counts := byLabels[labels]
		switch {
		case finding.State != record.StateOpen:
		case finding.Waiver != nil:
			counts.waived++
		default:
			counts.open++
			counts.must += oneIf(finding.Level == record.LevelMust && finding.Fault != record.Client)
		}
		byLabels[labels] = counts
	}
	return byLabels
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
