package monitor

import (
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/pipeline"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// append is the one way into the store.
func (m *Monitor) append(batches ...record.Batch) (storage.Commit, error) {
	commit, err := m.store.Append(batches...)
	m.narrowWaivers(batches)
	m.followFlows(commit.Stored)
	if m.live == nil {
		return commit, err
	}
	for _, finding := range commit.Opened {
		m.live.metrics.Opened(finding)
	}
	if len(commit.Opened) > 0 {
		m.logEvents(linkWait)
	}
	countUnread := private.Get(m.live.metrics)
	for _, batch := range commit.Stored {
		m.surveys.outdate(batch.Exchanges)
		countUnread(batch.Findings)
		if m.isCollector() {
			m.followReplica(batch)
		}
	}
	return commit, err
}

// drainSpools stores what wrappers have recorded. They export no metrics, so a daemon counts for them.
func (m *Monitor) drainSpools() error {
	if m.IsReplica() {
		return nil // its spools are the collector's
	}
	m.draining.Lock()
	defer m.draining.Unlock()
	return spool.Drain(spool.Folder(m.dir), func(entries []spool.Entry) error {
		commit, err := m.append(spool.Batches(entries)...)
		if m.live != nil {
			for _, batch := range commit.Stored {
				m.countSpooled(batch)
			}
		}
		return err
	})
}

func (m *Monitor) countSpooled(batch record.Batch) {
	counter := counter{m.live.metrics, &m.live.health}
	for _, ex := range batch.Exchanges {
		counter.Observe(ex)
		if loss := pipeline.Loss(ex); loss != "" {
			counter.Dropped(ex.Target, string(loss), 1)
		}
	}
	for target, count := range pipeline.CountWhole(batch.Exchanges) {
		counter.Recorded(target, count)
	}
	for _, gap := range batch.Gaps {
		counter.Dropped(gap.Target, gap.Reason, gap.Count)
	}
}

func (m *Monitor) keepDraining() {
	ticker := time.NewTicker(drainEvery)
	defer ticker.Stop()
	for {
		var drained chan struct{}
		select {
		case <-ticker.C:
		case drained = <-m.live.drainAsked:
		case <-m.live.ctx.Done():
			return
		}
		err := m.drainSpools()
		if failedBefore := m.live.drainFailed.Swap(err != nil); err != nil && !failedBefore {
			m.logger.Warn("cannot take in what wrappers recorded", "error", err)
		}
		if drained == nil {
			m.reportFlows(time.Now().Add(-flowGrace))
		} else {
			m.reportFlows(time.Time{})
			close(drained)
		}
	}
}
