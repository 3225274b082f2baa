package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/scanrun"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

const (
	defaultCanaryEvery   = time.Minute
	defaultCanaryTimeout = 10 * time.Second
	// canaryCheckTimeout bounds what a silent server adds to a start or a reload.
	canaryCheckTimeout = 10 * time.Second
	// canaryRecordedCalls is how many recorded calls are searched for one without a redacted argument.
	canaryRecordedCalls = 20
)

// CanaryState is how a canary's latest call went.
type CanaryState string

// The states of a canary. It is unknown until a call has been sent.
const (
	CanaryUnknown CanaryState = "unknown"
	CanaryPassing CanaryState = "passing"
	CanaryFailing CanaryState = "failing"
)

// Canary is the latest run of a scheduled call.
type Canary struct {
	Tool       string      `json:"tool"`
	State      CanaryState `json:"state"`
	Time       time.Time   `json:"time,omitzero"`
	DurationMS float64     `json:"duration_ms,omitempty"`
	// Reason says why it is not passing. It is redacted, but quotes the server.
	Reason string `json:"reason,omitempty"`
}

// canaries holds the runs of the configured canaries. A canary whose settings change starts afresh.
type canaries struct {
	sync.Mutex
	runs map[canaryKey]*canaryRun
}

type canaryKey struct {
	target string
	configs.Canary
}

type canaryRun struct {
	latest  Canary
	due     time.Time
	running bool
	// recorded are the calls that it last passed with. They outlast the recording's retention.
	recorded []*record.Exchange
}

func canaryOptions(options active.Options, canary configs.Canary) active.Options {
	options.Limits.TimeoutSeconds = cmp.Or(canary.Timeout, defaultCanaryTimeout).Seconds()
	if canary.Arguments != "" {
		options.Arguments = map[string]string{canary.Tool: canary.Arguments}
	}
	return options
}

// CheckCanaries lists the tools of each target that has canaries, and reports
// those that its ceiling does not allow. A server that cannot be listed is no
// error: each run of a canary checks again.
func CheckCanaries(config configs.Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), canaryCheckTimeout)
	defer cancel()
	var checks sync.WaitGroup
	var mu sync.Mutex
	refused := map[string]error{}
	for name, target := range config.Targets {
		for i, canary := range target.Active.Canaries {
			if target.Active.Calls == configs.CallsAll || slices.Contains(target.Active.Tools, canary.Tool) || config.Fleet.Role == configs.RoleCollector {
				continue
			}
			checks.Go(func() {
				options := canaryOptions(scanrun.WithinCeiling(config, name), canary)
				options.DryRun, options.Logger = true, slog.New(slog.DiscardHandler)
				if _, err := sendCanary(ctx, options, canary.Tool); errors.Is(err, active.ErrAboveCeiling) {
					mu.Lock()
					defer mu.Unlock()
					key := fmt.Sprintf("targets.%s.active.canaries.%d", name, i)
					refused[key] = fmt.Errorf("%s: the tool is not clearly read-only, so %w", key, err)
				}
			})
		}
	}
	checks.Wait()
	var all []error
	for _, key := range slices.Sorted(maps.Keys(refused)) {
		all = append(all, refused[key])
	}
	return errors.Join(all...)
}

// startDueCanaries runs in every process that relays, since each has its own way to the server.
func (m *Monitor) startDueCanaries() {
	if m.isCollector() {
		return
	}
	c := &m.live.canaries
	c.Lock()
	defer c.Unlock()
	runs := map[canaryKey]*canaryRun{}
	for name, target := range m.Config().Targets {
		for _, canary := range target.Active.Canaries {
			key := canaryKey{name, canary}
			run := cmp.Or(c.runs[key], &canaryRun{})
			if runs[key] = run; !run.running && time.Until(run.due) < scheduleEvery/2 {
				run.running = true
				m.live.workers.Go(func() { m.runCanary(key, run) })
			}
		}
	}
	c.runs = runs
}

func (m *Monitor) runCanary(key canaryKey, run *canaryRun) {
	started, every := time.Now(), cmp.Or(key.Every, defaultCanaryEvery)
	took, err := m.callCanary(key, run)
	if m.live.ctx.Err() != nil {
		return
	}
	latest := Canary{Tool: key.Tool, State: CanaryPassing, Time: started.UTC(), DurationMS: float64(took.Microseconds()) / 1000}
	if err != nil {
		latest.State, latest.Reason, every = CanaryFailing, redact.Mask(err.Error()), min(every, retryProbeAfter)
	}
	if errors.Is(err, toolcall.ErrNotTested) {
		latest.State = CanaryUnknown
	}
	m.live.canaries.Lock()
	before := run.latest.State
	run.latest, run.due, run.running = latest, started.Add(every), false
	m.live.canaries.Unlock()
	if err != nil && latest.State != before {
		m.logger.Warn("a canary does not pass", "target", key.target, "tool", key.Tool, "reason", latest.Reason)
	} else if err == nil && before == CanaryFailing {
		m.live.health.Recovered(key.target, key.Tool)
		m.logger.Info("a canary passes again", "target", key.target, "tool", key.Tool)
	}
}

func (m *Monitor) callCanary(key canaryKey, run *canaryRun) (took time.Duration, err error) {
	defer m.survive(&err)
	if m.live.blocklist.Refuses(key.target, key.Tool) {
		return 0, fmt.Errorf("%w: the tool is blocked", toolcall.ErrNotTested)
	}
	options, err := m.ProbeOptions(key.target)
	if err != nil {
		return 0, err
	}
	options = canaryOptions(options, key.Canary)
	if key.Arguments == "" && run.latest.State != CanaryPassing {
		// What the old call named may be gone, so a failure moves on to the newest that worked.
		page, err := m.store.Exchanges(storage.Query{Target: key.target, Method: "tools/call", Name: key.Tool, Outcome: record.OutcomeOK, Limit: canaryRecordedCalls})
		if err == nil && len(page.Exchanges) > 0 {
			slices.Reverse(page.Exchanges)
			run.recorded = page.Exchanges
		}
	}
	for _, ex := range run.recorded {
		options.Traffic = append(options.Traffic, &record.Exchange{Name: ex.Name, Outcome: ex.Outcome, Request: ex.Request})
	}
	run.recorded = options.Traffic // without the responses
	return sendCanary(m.live.ctx, options, key.Tool)
}

func sendCanary(ctx context.Context, options active.Options, tool string) (time.Duration, error) {
	canary := toolcall.Canary{Tool: tool}
	_, err := active.Discover(toolcall.WithCanary(ctx, &canary), options)
	return canary.Took, err
}

// canariesOf returns the latest run of each of a target's canaries.
func (m *Monitor) canariesOf(name string) (latest []Canary) {
	if m.isCollector() {
		return nil
	}
	c := &m.live.canaries
	c.Lock()
	defer c.Unlock()
	for _, canary := range m.Config().Targets[name].Active.Canaries {
		if run := c.runs[canaryKey{name, canary}]; run != nil && run.latest.State != "" {
			latest = append(latest, run.latest)
		} else {
			latest = append(latest, Canary{Tool: canary.Tool, State: CanaryUnknown, Reason: "it has not run yet"})
		}
	}
	return latest
}
