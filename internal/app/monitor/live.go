package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/fleet"
	"github.com/mcpvigil/mcpvigil/internal/app/health"
	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/metrics"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	drainEvery    = 500 * time.Millisecond
	surveyEvery   = time.Second
	maintainEvery = time.Minute
	// settleWait bounds what a stalled disk can add to a query or a scrape.
	settleWait = time.Second
)

// live is what only a daemon has.
type live struct {
	fleet     *fleet.Member // nil outside one
	pipeline  *pipeline.Pipeline
	metrics   *metrics.Metrics
	gates     enforce.Gates
	trackers  baseline.Trackers
	blocklist *enforce.Blocklist
	events    eventLog
	health    health.Tracker
	levels    levels
	canaries  canaries
	adminURL  atomic.Value // a string

	reachable    sync.Map // target name to what the relay last found
	listings     sync.Map // target name to its latest listingOutcome
	reloadFailed atomic.Bool
	drainFailed  atomic.Bool
	drainAsked   chan chan struct{}
	scans        scanner
	replays      replayList

	ctx     context.Context // ends with the monitor
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start opens a data folder for a daemon, and begins its background work.
func Start(dir string, config configs.Config, logger *slog.Logger) (*Monitor, error) {
	m, err := open(dir, config, lockWait, logger)
	if err != nil {
		return nil, err
	}
	if err := m.startLive(config); err != nil {
		return nil, errors.Join(err, m.store.Close())
	}
	return m, nil
}

func (m *Monitor) startLive(config configs.Config) error {
	l := &live{metrics: metrics.New(metrics.Options{State: m.gauges}), drainAsked: make(chan chan struct{})}
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.gates.Trackers, l.gates.Settle = &l.trackers, m.settleBaselines
	l.levels.load(m.dir)
	l.blocklist = enforce.NewBlocklist(m.dir, m.logger)
	m.live = l
	if err := errors.Join(m.startEventLog(), m.prepareFleet()); err != nil {
		return err
	}
	key, err := datadir.Key(m.dir)
	if err != nil {
		return err
	}
	replica := ""
	if m.IsReplica() {
		replica = l.fleet.Name()
	}
	l.pipeline, err = pipeline.New(pipeline.Options{
		Config: config, DataDir: m.dir, Trackers: &l.trackers, Key: key, Counter: counter{l.metrics, &l.health}, Logger: m.logger,
		Commit: m.commit, Replica: replica,
	})
	if err != nil {
		return err
	}
	m.Adopt(config)
	m.restoreOutages()
	maintain := m.maintainer()
	maintain()
	l.workers.Go(m.keepDraining)
	l.workers.Go(func() { l.blocklist.Follow(l.ctx) })
	l.every(drainEvery, func() { m.logEvents(linkWait) })
	if !m.IsReplica() {
		l.workers.Go(m.keepLevels)
	}
	l.every(maintainEvery, maintain)
	l.every(maintainEvery, m.saveOutages)
	l.every(scheduleEvery, newSchedule(m).startDue)
	l.every(scheduleEvery, m.startDueCanaries)
	return nil
}

func (l *live) every(interval time.Duration, job func()) {
	l.workers.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				job()
			case <-l.ctx.Done():
				return
			}
		}
	})
}

// Adopt puts a config in force for all but the gates and the pipeline.
func (m *Monitor) Adopt(config configs.Config) {
	m.config.Store(&config)
	if err := saveSettings(m.dir, config); err != nil {
		m.logger.Warn("cannot save the settings for later commands", "error", err)
	}
	for _, name := range m.targetNames() {
		m.live.metrics.Expect(name, m.approvedTools(name)...)
		m.defineTools(name)
		m.surveys.of(name) // so that it is surveyed in the background
	}
}

// PrepareReload checks a new config, and returns the function that puts it in
// force for the gates and the pipeline, without waiting for the disk. Adopt does the rest.
func (m *Monitor) PrepareReload(config configs.Config) (apply func(), err error) {
	key, err := datadir.Key(m.dir)
	if err != nil {
		return nil, err
	}
	m.live.pipeline.SetKey(key)
	applyEngines, enginesErr := m.live.pipeline.Prepare(config)
	applyGates, gatesErr := m.live.gates.Prepare(config, m.logger)
	return func() {
		applyGates()
		applyEngines()
	}, cmp.Or(enginesErr, gatesErr)
}

// NoteReload records how a reload ended.
func (m *Monitor) NoteReload(actor string, err error) {
	m.live.reloadFailed.Store(err != nil)
	if err != nil {
		m.logger.Error("the reload failed; the old config still runs", "error", err)
		return
	}
	m.audit(state.AuditEntry{Actor: actor, Action: "config reloaded"})
}

// Gates returns the daemon's gates, which share its trackers.
func (m *Monitor) Gates() *enforce.Gates { return &m.live.gates }

// Observe takes an exchange from the relay. It never blocks.
func (m *Monitor) Observe(ex *record.Exchange) { m.live.pipeline.Observe(ex) }

// Settle waits, briefly, until the exchanges that have ended are in the store.
func (m *Monitor) Settle(ctx context.Context) {
	if m.live == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleWait)
	defer cancel()
	m.live.pipeline.CaughtUp(ctx)
	drained := make(chan struct{})
	select {
	case m.live.drainAsked <- drained:
		select {
		case <-drained:
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
}

// Metrics serves the Prometheus exposition. It settles first, so that the
// counters and the finding gauges of one scrape agree.
func (m *Monitor) Metrics() http.Handler {
	exposition := m.live.metrics.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Settle(r.Context())
		m.live.levels.catchUp(r.Context())
		exposition.ServeHTTP(w, r)
	})
}

func (m *Monitor) stopLive(ctx context.Context) error {
	m.live.scans.Lock() // no scan starts after this
	m.live.stop()
	m.live.scans.Unlock()
	m.Replays() // takes their lock, so no replay starts after this either
	stopped := make(chan struct{})
	go func() {
		m.live.workers.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
		return fmt.Errorf("background work did not end in time: %w", ctx.Err())
	}
	if err := m.live.pipeline.Close(ctx); err != nil {
		return err
	}
	m.saveOutages()
	defer m.logEvents(0)
	return m.leaveFleet(ctx)
}
