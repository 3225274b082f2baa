package monitor

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

func (m *Monitor) runScan(ctx context.Context, scan state.Scan, options active.Options) {
	log := scanLog{monitor: m, flushed: time.Now()}
	options.OnExchange = log.add
	result, err := m.probe(ctx, options)
	log.flush()

	scan.Status, scan.Finished, scan.Result = state.ScanDone, time.Now().UTC(), result
	if err != nil {
		scan.Status, scan.Error = state.ScanFailed, redact.Mask(err.Error())
	}
	if ctx.Err() != nil {
		scan.Status = state.ScanCancelled
	}
	var storeErr error
	if result != nil {
		summarize(&scan, result)
		if !scan.DryRun {
			storeErr = m.storeFindings(scan)
		}
	}
	if err := errors.Join(storeErr, m.store.SaveScan(scan)); err != nil {
		m.logger.Error("cannot store a scan's result", "target", scan.Target, "scan", scan.ID, "error", err)
	}
	if _, err := m.survey(scan.Target, true); err != nil {
		m.logger.Warn("cannot assess a target", "target", scan.Target, "error", err)
	}
	m.logger.Info("scan ended", "target", scan.Target, "scan", scan.ID, "status", scan.Status, "reason", scan.Error+scan.Partial)
}

// summarize copies what a list of scans shows, since lists leave the results out.
func summarize(scan *state.Scan, result *record.Result) {
	scan.Partial, scan.Findings = result.Partial, new(len(result.Findings))
	if len(result.Findings) > 0 {
		scan.Worst = slices.MinFunc(result.Findings, assess.BySeverity).Severity
	}
	if result.Probing != nil {
		scan.Calls = result.Probing.Calls
	}
}

func (m *Monitor) probe(ctx context.Context, options active.Options) (result *record.Result, err error) {
	defer m.survive(&err)
	taken, err := m.sample(options.Name)
	if err != nil {
		return nil, err
	}
	options.Traffic = taken.exchanges
	return active.Scan(ctx, options)
}

// survive keeps a panic in background work from ending the relay.
func (m *Monitor) survive(err *error) {
	if recover() != nil {
		// The panic's value may quote traffic, so only the stack is logged.
		m.logger.Error("background work panicked", "stack", string(debug.Stack()))
		*err = errors.New("mcpvigil itself failed; the daemon's log has the details")
	}
}

// storeFindings keeps a scan's findings open until another scan clears them.
// Quiet proves nothing here, since no one probes in between.
func (m *Monitor) storeFindings(scan state.Scan) error {
	open, err := m.store.Findings(storage.FindingQuery{Target: scan.Target, Origin: record.OriginScan})
	if err != nil {
		return err
	}
	findings := slices.Clone(scan.Result.Findings)
	for i := range findings {
		findings[i].Lifetime, findings[i].FirstSeen, findings[i].LastSeen = record.LifetimeState, scan.Finished, scan.Finished
	}
	recheck := record.Recheck{Time: scan.Started, Target: scan.Target, Origin: record.OriginScan}
	for _, fixed := range assess.Compare(&record.Result{Findings: open}, scan.Result).Fixed {
		recheck.IDs = append(recheck.IDs, fixed.ID)
	}
	return m.appendOwn(record.Batch{Findings: findings, Rechecks: []record.Recheck{recheck}})
}

func (m *Monitor) applyWaivers(result *record.Result) {
	for i, finding := range result.Findings {
		if stored, err := m.store.Finding(finding.ID); err == nil {
			result.Findings[i].Waiver = stored.Waiver
		}
	}
	assess.Apply(result, assess.Options{})
}

// scanLog records what a scan sends. Unlike live traffic, a scan may wait for the disk.
type scanLog struct {
	monitor   *Monitor
	exchanges []*record.Exchange
	bytes     int
	flushed   time.Time
	failed    bool
}

func (l *scanLog) add(ex *record.Exchange) {
	if traffic.CaptureOf(l.monitor.Config(), ex.Target) == configs.CaptureMetadata {
		pipeline.OmitBodies(ex, record.OmittedByCapture)
	}
	l.exchanges = append(l.exchanges, ex)
	for _, message := range []*record.Message{ex.Request, ex.Response} {
		if message != nil {
			l.bytes += len(message.Raw)
		}
	}
	if l.bytes > 4<<20 || time.Since(l.flushed) > time.Second {
		l.flush()
	}
}

func (l *scanLog) flush() {
	if err := l.monitor.appendOwn(record.Batch{Exchanges: l.exchanges}); err != nil && !l.failed {
		l.failed = true
		l.monitor.logger.Warn("cannot record what a scan sends", "error", err)
	}
	l.exchanges, l.bytes, l.flushed = nil, 0, time.Now()
}
