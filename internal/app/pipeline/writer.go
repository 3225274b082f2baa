package pipeline

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// A commit costs as much CPU as ten calls, so calls share one.
	commitGather = 250 * time.Millisecond
	commitRush   = 4 << 20
	hangsAfter   = 10 * time.Second
)

// writer gathers analysed exchanges into batches and commits them.
type writer struct {
	options  Options
	name     string
	worker   *worker
	waiting  *budget
	sequence uint64 // the worker's alone

	busySince atomic.Int64 // Unix nanoseconds; 0 between commits
	failed    atomic.Bool

	mu      sync.Mutex
	pending pending
	charges []charge // of the pending exchanges
}

func newWriter(options Options, name string, limit int64) *writer {
	w := &writer{options: options, name: name, worker: newWorker(), waiting: newBudget(limit)}
	w.worker.start(commitGather, w.commit)
	return w
}

func (w *writer) add(ex *record.Exchange, judgement analyzers.Judgement) {
	wasWhole := Loss(ex) == ""
	charged := w.waiting.admit(ex)
	switch {
	case wasWhole && charged.pool == nil:
		w.options.Counter.Dropped(ex.Target, reasonQueueFull, 1)
	case wasWhole && Loss(ex) != "":
		w.options.Counter.Dropped(ex.Target, string(record.OmittedShed), 1)
	}

	w.mu.Lock()
	first := w.pending.empty()
	w.pending.judged(judgement.Findings, judgement.Rechecks, w.options.Counter)
	if charged.pool == nil {
		w.pending.lost(gapOf(ex, reasonQueueFull))
	} else {
		w.pending.Exchanges = append(w.pending.Exchanges, ex)
		w.pending.bytes += charged.bytes
		w.charges = append(w.charges, charged)
	}
	rush := w.pending.bytes > min(commitRush, w.waiting.limit/4)
	w.mu.Unlock()
	if rush {
		signal(w.worker.now)
	} else if first {
		signal(w.worker.soon)
	}
}

func (w *writer) addGap(ex *record.Exchange, reason string) {
	w.mu.Lock()
	w.pending.lost(gapOf(ex, reason))
	w.mu.Unlock()
	signal(w.worker.soon)
}

func gapOf(ex *record.Exchange, reason string) record.Gap {
	return record.Gap{Target: ex.Target, From: ex.Time, To: ex.Time, Count: 1, Reason: reason}
}

func (w *writer) commit() {
	w.mu.Lock()
	taken, charges := w.pending, w.charges
	w.pending, w.charges = pending{}, nil
	w.mu.Unlock()
	if taken.empty() {
		return
	}
	w.sequence++
	taken.Writer, taken.Sequence = w.name, w.sequence
	w.busySince.Store(time.Now().UnixNano())
	err := w.options.Commit(taken.Batch)
	w.busySince.Store(0)
	w.waiting.release(charges...)

	if err != nil {
		if !w.failed.Swap(true) {
			w.options.Logger.Warn("cannot record; traffic is still relayed", "error", err)
		}
		w.salvage(taken.Batch, err)
		return
	}
	// Findings and gaps have room of their own, so only exchanges prove a recovery.
	if len(taken.Exchanges) > 0 && w.failed.Swap(false) {
		w.options.Logger.Info("recording again")
	}
	for target, count := range CountWhole(taken.Exchanges) {
		w.options.Counter.Recorded(target, count)
	}
}

// salvage gives up a failed batch's exchanges, and keeps the rest for the next try.
func (w *writer) salvage(batch record.Batch, cause error) {
	reason := reasonStoreError
	if errors.Is(cause, spool.ErrFull) {
		reason = reasonSpoolFull
	}
	for target, count := range CountWhole(batch.Exchanges) {
		w.options.Counter.Dropped(target, reason, count)
	}
	// Under the same sequence, findings that were stored before the failure are not counted twice.
	judged := record.Batch{Writer: batch.Writer, Sequence: batch.Sequence, Findings: batch.Findings, Rechecks: batch.Rechecks}
	if len(batch.Exchanges) > 0 && len(judged.Findings)+len(judged.Rechecks) > 0 && w.options.Commit(judged) == nil {
		judged = record.Batch{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending.judged(judged.Findings, judged.Rechecks, w.options.Counter)
	for _, gap := range batch.Gaps {
		w.pending.lost(gap)
	}
	for _, ex := range batch.Exchanges {
		w.pending.lost(gapOf(ex, reason))
	}
	signal(w.worker.soon)
}

func (w *writer) failing() bool {
	since := w.busySince.Load()
	return w.failed.Load() || (since != 0 && time.Since(time.Unix(0, since)) > hangsAfter)
}

// CountWhole counts, for each target, the live exchanges that lost nothing.
func CountWhole(exchanges []*record.Exchange) map[string]int64 {
	counts := map[string]int64{}
	for _, ex := range exchanges {
		if Loss(ex) == "" && ex.Origin != record.OriginScan {
			counts[ex.Target]++
		}
	}
	return counts
}
