package monitor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/flow"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/metrics"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// flowsFile is one batch that carries the tracker from one process to the next.
	flowsFile = "flows"
	// flowGrace is longer than a wrapper or a replica holds a batch back.
	flowGrace = time.Second
)

// flows follows values across everything that reaches the store.
type flows struct {
	load    sync.Once
	tracker atomic.Pointer[flow.Tracker] // nil until there is traffic, so that a command which only reads pays nothing

	mu       sync.Mutex
	unstored []record.Finding
}

// followFlows takes batches that are stored, and so have their exchanges' ids.
func (m *Monitor) followFlows(stored []record.Batch) {
	var calls []*record.Exchange
	for _, batch := range stored {
		for _, ex := range batch.Exchanges {
			if ex.Fingerprints != "" {
				calls = append(calls, ex)
			}
		}
	}
	if len(calls) > 0 {
		m.flows.load.Do(m.loadFlows)
		m.flows.tracker.Load().Add(time.Now(), calls...)
	}
}

func (m *Monitor) loadFlows() {
	frame, err := os.ReadFile(filepath.Join(m.dir, flowsFile))
	var saved record.Batch
	if err == nil {
		saved, err = codec.DecodeBatch(frame)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.logger.Warn("flows that began before now cannot be followed", "file", flowsFile, "error", err)
	}
	m.flows.tracker.Store(flow.Restore(time.Now(), saved.Exchanges))
}

// reportFlows stores the findings for calls that arrived before a time, or for all if it is zero.
func (m *Monitor) reportFlows(before time.Time) {
	tracker := m.flows.tracker.Load()
	if tracker == nil {
		return
	}
	const maxUnstored = 1000
	m.flows.mu.Lock()
	defer m.flows.mu.Unlock()
	findings := slices.Concat(m.flows.unstored, tracker.Findings(m.Config().Rules, before))
	if m.flows.unstored = nil; len(findings) == 0 {
		return
	}
	if err := m.appendOwn(record.Batch{Findings: findings}); err != nil {
		m.flows.unstored = findings[:min(len(findings), maxUnstored)]
		m.logger.Warn("cannot store findings about flows yet", "waiting", len(m.flows.unstored), "lost", len(findings)-len(m.flows.unstored), "error", err)
	}
}

// expireFlows drops fingerprints that are past their window, on disk too.
func (m *Monitor) expireFlows(now time.Time) {
	if tracker := m.flows.tracker.Load(); tracker != nil {
		tracker.Expire(now)
	}
	path := filepath.Join(m.dir, flowsFile)
	if info, err := os.Stat(path); err == nil && now.Sub(info.ModTime()) > flow.Window {
		_ = os.Remove(path) // the next round tries again
	}
}

// saveFlows lets the next command, or the restarted daemon, go on where this process stops.
func (m *Monitor) saveFlows() {
	tracker := m.flows.tracker.Load()
	if tracker == nil {
		return
	}
	m.reportFlows(time.Time{})
	frame := codec.EncodeBatch(record.Batch{Exchanges: tracker.Snapshot(time.Now().Add(-flow.Window))})
	if err := textfile.Replace(filepath.Join(m.dir, flowsFile), frame, 0o600); err != nil {
		m.logger.Warn("flows that began before now cannot be followed", "file", flowsFile, "error", err)
	}
}

func (m *Monitor) flowSamples() []metrics.Sample {
	var stats flow.Stats
	if tracker := m.flows.tracker.Load(); tracker != nil {
		stats = tracker.Stats()
	}
	forgotten := func(reason string, count int64) metrics.Sample {
		return metrics.Sample{
			Name: "mcpvigil_flow_forgotten_total", Help: "Exchanges whose values could not all be followed into later calls.",
			Labels: map[string]string{"reason": reason}, Value: float64(count),
		}
	}
	return []metrics.Sample{
		{Name: "mcpvigil_flow_state_bytes", Help: "The fingerprints that are kept to follow values between calls.", Value: float64(stats.Bytes)},
		forgotten("caller_full", stats.CallerFull), forgotten("all_full", stats.AllFull), forgotten("too_large", stats.Partial),
	}
}
