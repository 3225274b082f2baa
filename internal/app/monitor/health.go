package monitor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/health"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/metrics"
	"github.com/mcpvigil/mcpvigil/record"
)

// recentSuccess is how long a call vouches for a server that another process relays.
const recentSuccess = 5 * time.Minute

// TargetState is whether a server works, as far as anything has shown.
type TargetState string

// The states of a target.
const (
	TargetUnknown TargetState = "unknown" // nothing has shown it since the daemon started
	TargetUp      TargetState = "up"
	TargetFailing TargetState = "failing" // a tool's calls or a canary fail
	TargetDown    TargetState = "down"    // it cannot be reached
)

// counter shows each analysed exchange to the health tracker as well as to the metrics.
type counter struct {
	*metrics.Metrics
	health *health.Tracker
}

func (c counter) Observe(ex *record.Exchange) {
	c.Metrics.Observe(ex)
	c.health.Observe(ex)
}

// followReplica lets a collector judge each tool by the calls of all replicas.
func (m *Monitor) followReplica(batch record.Batch) {
	for _, ex := range batch.Exchanges {
		if ex.Replica != "" {
			m.live.health.Observe(ex)
		}
	}
}

// SetUpstream notes whether a target's server could be reached.
func (m *Monitor) SetUpstream(target string, up bool) {
	if before, _ := m.live.reachable.Swap(target, up); before == false && up {
		m.live.health.Recovered(target, "")
	}
}

// Waiting takes a tool call that the relay has seen no sign of since a moment; see health.Tracker.Waiting.
func (m *Monitor) Waiting(target, tool string, since, before, now time.Time) {
	m.live.health.Waiting(target, tool, since, before, now)
}

// defineTools gives the health tracker a target's approved tools, since agents may call without listing.
func (m *Monitor) defineTools(name string) {
	if approved, err := baseline.Load(baseline.Path(m.dir, name)); err == nil {
		for _, tool := range approved.Definitions(record.KindTool) {
			m.live.health.Define(name, tool.JSON)
		}
	}
}

// isUp says whether the server could last be reached. It is nil if this process has not tried.
func (m *Monitor) isUp(name string, lastSuccess time.Time) *bool {
	config, configured := m.Config().Targets[name]
	if !configured || m.isCollector() {
		return nil
	}
	up, tried := m.live.reachable.Load(name)
	listing, listed := m.lastListing(name)
	if listed = listed && config.Active.ListEvery > 0; tried || listed {
		return new((!tried || up == true) && (!listed || listing.answered || lastSuccess.After(listing.started)))
	}
	return nil
}

// describeHealth fills in what only a running daemon knows of a target.
func (m *Monitor) describeHealth(target *Target) {
	target.State = TargetUnknown
	if m.live == nil {
		return
	}
	config, status := m.Config(), m.live.health.Status(target.Name, time.Now())
	_, configured := config.Targets[target.Name]
	target.Enforced = configured && !m.isCollector() && config.Enforces(target.Name)
	target.Up, target.FailingTools, target.Canaries = m.isUp(target.Name, status.LastSuccess), status.Failing, m.canariesOf(target.Name)
	anyCanary := func(state CanaryState) bool {
		return slices.ContainsFunc(target.Canaries, func(c Canary) bool { return c.State == state })
	}
	switch {
	case target.Up != nil && !*target.Up:
		target.State = TargetDown
	case len(status.Failing) > 0 || anyCanary(CanaryFailing):
		target.State = TargetFailing
	case anyCanary(CanaryPassing), !status.Unresolved && (target.Up != nil || time.Since(status.LastSuccess) < recentSuccess):
		target.State = TargetUp
	}
}

func (m *Monitor) describeBlocks(target *Target) {
	if m.live == nil {
		target.BlockedTools = enforce.NewBlocklist(m.dir, m.logger).Tools(target.Name)
		return
	}
	target.BlockedTools, target.HiddenTools = m.live.blocklist.Tools(target.Name), m.live.gates.Hidden()[target.Name]
}

// Outages says, in words, what does not work now.
func (t Target) Outages() (outages []string) {
	if t.State == TargetDown {
		outages = append(outages, "the server cannot be reached")
	}
	for _, tool := range t.FailingTools {
		outages = append(outages, tool.Name+" is failing: "+tool.Symptom)
	}
	for _, canary := range t.Canaries {
		if canary.State == CanaryFailing {
			outages = append(outages, "the canary of "+canary.Tool+" is failing")
		}
	}
	return outages
}

// healthSamples returns the gauges of a target's state, tools and canaries.
func (m *Monitor) healthSamples(target Target) (samples []metrics.Sample) {
	add := func(metric, help string, on bool, label, value string) *metrics.Sample {
		sample := metrics.Sample{Name: metric, Help: help, Labels: map[string]string{"target": target.Name, label: value}}
		if on {
			sample.Value = 1
		}
		samples = append(samples, sample)
		return &samples[len(samples)-1]
	}
	for _, state := range []TargetState{TargetUnknown, TargetUp, TargetFailing, TargetDown} {
		add("mcpvigil_target_state", "1 for the state that the target is in, else 0.", target.State == state, "state", string(state))
	}
	for _, tool := range target.FailingTools {
		if m.isCollector() {
			break // the replicas export it, as they also know when the server is down
		}
		add("mcpvigil_tool_failing", "1 for each tool whose calls fail far more often than they used to.", true, "tool", tool.Name)
	}
	for _, canary := range target.Canaries {
		if canary.State != CanaryUnknown {
			add("mcpvigil_canary_success", "1 if the canary's latest call succeeded, else 0.", canary.State == CanaryPassing, "tool", canary.Tool)
			add("mcpvigil_canary_duration_seconds", "How long the canary's latest call took.", false, "tool", canary.Tool).Value = canary.DurationMS / 1000
		}
	}
	if base := m.externalURL(); base != "" && !m.IsReplica() {
		add("mcpvigil_target_info", "Always 1; the label gives the address of the web view, for links in alerts.", true, "external_url", base)
	}
	return samples
}

// SetAdminURL gives the address that alerts link to when the config has no external_url.
func (m *Monitor) SetAdminURL(url string) { m.live.adminURL.Store(url) }

func (m *Monitor) externalURL() string {
	own, _ := m.live.adminURL.Load().(string)
	return strings.TrimRight(cmp.Or(m.Config().ExternalURL, own), "/")
}
