package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	scheduleEvery = time.Second
	// retryScanAfter is for a scan that could not begin, as when its server was still starting.
	retryScanAfter = 5 * time.Minute
	// retryProbeAfter keeps one failure of a rare listing or canary from standing long enough to page.
	retryProbeAfter = 30 * time.Second
	listingTimeout  = 2 * time.Minute
)

// schedule starts the scans and listings that the config asks for.
type schedule struct {
	monitor *Monitor
	// scanning is the target of the last scheduled scan. They run one at a time.
	scanning  string
	lastScans map[string]state.Scan
	lastLists map[string]time.Time
	listing   sync.Map // the targets being listed
	failing   sync.Map // target name to whether its last listing failed
}

func newSchedule(m *Monitor) *schedule {
	return &schedule{monitor: m, lastScans: map[string]state.Scan{}, lastLists: map[string]time.Time{}}
}

func (s *schedule) startDue() {
	m := s.monitor
	targets := m.Config().Targets
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		if every := targets[name].Active.ListEvery; every > 0 && !m.isCollector() && s.listingDue(name, every) {
			s.startListing(name)
		}
	}
	if m.runningScan(s.scanning) != nil {
		return
	}
	// The target that has waited longest goes first, so that a short interval starves no other.
	next := ""
	for name, target := range targets {
		if every := target.Active.Every; every > 0 && m.scansOnSchedule(name) && s.scanDue(name, every) && (next == "" || s.lastScans[name].Started.Before(s.lastScans[next].Started)) {
			next = name
		}
	}
	if next == "" {
		return
	}
	s.scanning = next
	if _, err := m.StartScan(m.live.ctx, "schedule", next, active.Settings{}); err != nil {
		s.lastScans[next] = state.Scan{Status: state.ScanFailed, Started: time.Now(), Finished: time.Now()}
		m.logger.Warn("cannot start a scheduled scan", "target", next, "error", err)
	}
}

// scanDue goes by the stored scans, so that restarts do not multiply them.
func (s *schedule) scanDue(name string, every time.Duration) bool {
	if !isDue(s.lastScans[name], every) || s.monitor.runningScan(name) != nil {
		return false
	}
	scans, err := s.monitor.store.Scans(name)
	if at := slices.IndexFunc(scans, func(scan state.Scan) bool { return !scan.DryRun }); at >= 0 {
		s.lastScans[name] = scans[at]
	}
	return err == nil && isDue(s.lastScans[name], every)
}

func isDue(last state.Scan, every time.Duration) bool {
	if last.Status == state.ScanFailed {
		every = min(every, retryScanAfter)
	}
	return time.Since(last.Finished) >= every
}

func (s *schedule) listingDue(name string, every time.Duration) bool {
	if last, listed := s.monitor.lastListing(name); listed && !last.answered {
		every = min(every, retryProbeAfter)
	}
	return time.Since(s.lastLists[name]) >= every-scheduleEvery/2
}

// listingOutcome is how a periodic listing ended.
type listingOutcome struct {
	started  time.Time
	answered bool
}

func (m *Monitor) lastListing(name string) (_ listingOutcome, listed bool) {
	stored, _ := m.live.listings.Load(name)
	last, listed := stored.(listingOutcome)
	return last, listed
}

func (s *schedule) startListing(name string) {
	if _, busy := s.listing.LoadOrStore(name, true); busy {
		return
	}
	started := time.Now()
	s.lastLists[name] = started
	m := s.monitor
	m.live.workers.Go(func() {
		defer s.listing.Delete(name)
		answered, err := m.list(name)
		if m.live.ctx.Err() != nil {
			return
		}
		m.live.listings.Store(name, listingOutcome{started, answered})
		if failedBefore, _ := s.failing.Swap(name, err != nil); err != nil && failedBefore != true {
			m.logger.Warn("the periodic listing failed", "target", name, "error", redact.Mask(err.Error()))
		}
	})
}

// list shows the live engine a target's surface, as an agent's listing would.
// The exchanges keep the origin scan, and so count in no traffic metric.
// A server that only refuses us, as for want of credentials, has still answered.
func (m *Monitor) list(name string) (answered bool, err error) {
	defer m.survive(&err)
	options, err := m.ProbeOptions(name)
	if err != nil {
		return false, err
	}
	options.Observe = func(ex *record.Exchange) {
		answered = answered || (ex.Outcome != record.OutcomeTransportError && ex.Outcome != record.OutcomeCancelled)
		m.Observe(ex)
	}
	ctx, cancel := context.WithTimeout(m.live.ctx, listingTimeout)
	defer cancel()
	_, err = active.Discover(ctx, options)
	return answered, err
}
