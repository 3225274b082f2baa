package monitor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/internal/app/scanrun"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
)

// Scan is a stored scan and, while it runs, its progress.
type Scan struct {
	state.Scan
	Progress *active.Progress `json:"progress,omitempty"`
}

// scanner holds the running scans, of which a target has at most one.
type scanner struct {
	sync.Mutex
	byTarget map[string]*scanRun
}

type scanRun struct {
	id       string
	cancel   context.CancelFunc
	progress atomic.Pointer[active.Progress]
	ended    chan struct{}
}

func (m *Monitor) runningScan(target string) *scanRun {
	if m.live == nil {
		return nil
	}
	m.live.scans.Lock()
	defer m.live.scans.Unlock()
	return m.live.scans.byTarget[target]
}

// ProbeOptions are what scans and listings of a monitored target share.
func (m *Monitor) ProbeOptions(name string) (active.Options, error) {
	if m.live == nil {
		return active.Options{}, ErrNoDaemon
	}
	if err := m.CheckTarget(name); err != nil {
		return active.Options{}, err
	}
	config := m.Config()
	if _, configured := config.Targets[name]; !configured && m.isCollector() {
		return active.Options{}, kindError{ErrInvalid, fmt.Sprintf(
			"the collector has no address for %[1]s, since a replica's is its own; start it with --name %[1]s --upstream URL, or with the target in its config", name)}
	} else if !configured {
		return active.Options{}, kindError{ErrInvalid, fmt.Sprintf(
			"the daemon has records of %s but no address for it; add it to the config's targets, or scan its URL or command with --traffic", name)}
	}
	options := scanrun.WithinCeiling(config, name)
	key, err := datadir.Key(m.dir)
	options.Key, options.Logger = key, m.logger
	return options, err
}

// StartScan begins a scan within the target's ceiling, seeded with its recorded calls.
func (m *Monitor) StartScan(ctx context.Context, actor, name string, settings active.Settings) (Scan, error) {
	options, err := m.ProbeOptions(name)
	if err != nil {
		return Scan{}, err
	}
	options.Settings = settings
	if err := active.Validate(options); errors.Is(err, active.ErrAboveCeiling) {
		m.audit(state.AuditEntry{Actor: actor, Action: "scan refused", Target: name, Detail: err.Error()})
		return Scan{}, err
	} else if err != nil {
		return Scan{}, kindError{ErrInvalid, err.Error()}
	}
	m.Settle(ctx)
	scan := state.Scan{ID: strings.ToLower(rand.Text()[:12]), Target: name, Status: state.ScanRunning, Started: time.Now().UTC(), DryRun: settings.DryRun}
	scan.Actor, scan.Calls = actor, string(settings.Calls)
	if len(settings.Only) == 0 {
		scan.Profile = cmp.Or(settings.Profile, "full")
	}
	runCtx, run, err := m.reserve(scan)
	if err != nil {
		return Scan{}, err
	}
	if err := m.store.SaveScan(scan); err != nil {
		m.release(name, run)
		return Scan{}, err
	}
	asked, _ := json.Marshal(settings) // plain data
	m.audit(state.AuditEntry{
		Actor: actor, Action: "scan started", Target: name, Subject: scan.ID,
		What: describeScan(scan), Detail: fmt.Sprintf("%.1000s", redact.Mask(string(asked))),
	})
	go func() {
		defer m.release(name, run)
		options.OnProgress = func(progress active.Progress) { run.progress.Store(&progress) }
		m.runScan(runCtx, scan, options)
	}()
	return Scan{Scan: scan}, nil
}

func describeScan(scan state.Scan) string {
	kind := "scan"
	if scan.DryRun {
		kind = "dry run"
	}
	return fmt.Sprintf("a %s %s, with consent for calls: %s", cmp.Or(scan.Profile, "custom"), kind, cmp.Or(scan.Calls, "the default"))
}

func (m *Monitor) reserve(scan state.Scan) (context.Context, *scanRun, error) {
	scans := &m.live.scans
	scans.Lock()
	defer scans.Unlock()
	if m.live.ctx.Err() != nil {
		return nil, nil, ErrNoDaemon
	}
	if other := scans.byTarget[scan.Target]; other != nil {
		return nil, nil, kindError{ErrBusy, fmt.Sprintf("the scan %s of %s is still running; wait for it or cancel it", other.id, scan.Target)}
	}
	if scans.byTarget == nil {
		scans.byTarget = map[string]*scanRun{}
	}
	ctx, cancel := context.WithCancel(m.live.ctx)
	run := &scanRun{id: scan.ID, cancel: cancel, ended: make(chan struct{})}
	scans.byTarget[scan.Target] = run
	m.live.workers.Add(1)
	return ctx, run, nil
}

func (m *Monitor) release(target string, run *scanRun) {
	run.cancel()
	m.live.scans.Lock()
	delete(m.live.scans.byTarget, target)
	m.live.scans.Unlock()
	close(run.ended)
	m.live.workers.Done()
}

// Scan returns a scan. Its findings carry the waivers that are in force now.
func (m *Monitor) Scan(id string) (Scan, error) {
	stored, err := m.store.Scan(id)
	if err != nil {
		return Scan{}, err
	}
	scan := Scan{Scan: stored}
	if run := m.runningScan(scan.Target); run != nil && run.id == id {
		if scan.Status == state.ScanRunning {
			scan.Progress = run.progress.Load()
		} else {
			<-run.ended // whoever sees a scan ended may start the next
		}
	}
	if scan.Result != nil {
		m.applyWaivers(scan.Result)
	}
	return scan, nil
}

// CancelScan ends a running scan, and returns it with its partial result.
func (m *Monitor) CancelScan(ctx context.Context, actor, id string) (Scan, error) {
	scan, err := m.store.Scan(id)
	if err != nil {
		return Scan{}, err
	}
	if run := m.runningScan(scan.Target); run != nil && run.id == id {
		run.cancel()
		m.audit(state.AuditEntry{Actor: actor, Action: "scan cancelled", Target: scan.Target, Subject: id, What: describeScan(scan)})
		select {
		case <-run.ended:
		case <-ctx.Done():
		}
	}
	return m.Scan(id)
}
