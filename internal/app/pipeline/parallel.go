package pipeline

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
)

const (
	// Less than minParallel bytes are not worth waking another core for.
	minParallel = 64 << 10
	// These bound what is prepared at a time, since its indexes take memory too.
	maxWindow, maxWindowBytes = 256, 16 << 20
)

// window is the next exchanges of a lane. Any core may prepare one; the lane's
// own goroutine then finishes them in order.
type window struct {
	pipeline *Pipeline
	engine   *analyzers.Engine
	items    []queued
	prepared []chan func() analyzers.Judgement
	taken    atomic.Int64
	helpers  sync.WaitGroup
}

// nextWindow returns the first of items, and their size.
func nextWindow(items []queued) (first []queued, bytes int64) {
	count := 0
	for ; count < min(len(items), maxWindow) && bytes < maxWindowBytes; count++ {
		bytes += items[count].charge.bytes
	}
	return items[:count], bytes
}

// spread sets the cores that no lane needs to work on items. It returns nil if there are none.
func (p *Pipeline) spread(engine *analyzers.Engine, items []queued) *window {
	cores := int64(runtime.GOMAXPROCS(0))
	idle := min(cores-p.working.Load(), int64(len(items)-1))
	if idle <= 0 {
		return nil
	}
	w := &window{pipeline: p, engine: engine, items: items, prepared: make([]chan func() analyzers.Judgement, len(items))}
	for i := range w.prepared {
		w.prepared[i] = make(chan func() analyzers.Judgement, 1)
	}
	for range idle {
		p.working.Add(1)
		w.helpers.Go(func() {
			defer p.working.Add(-1)
			// A helper only borrows its core, and gives it up when another target has work.
			for more := true; more; {
				more = p.working.Load() <= cores && w.prepareNext()
			}
		})
	}
	return w
}

// prepareNext reports whether any exchange was left to prepare.
func (w *window) prepareNext() bool {
	i := int(w.taken.Add(1) - 1)
	if i >= len(w.items) {
		return false
	}
	if w.pipeline.hurried.Load() {
		w.prepared[i] <- nil
	} else {
		w.prepared[i] <- private.Get(w.engine)(w.items[i].exchange)
	}
	return true
}

// await returns the rest of one exchange's analysis, or nil if all of it is still to do.
func (w *window) await(i int) func() analyzers.Judgement {
	if w == nil {
		return nil
	}
	for more := true; more; {
		more = len(w.prepared[i]) == 0 && w.prepareNext()
	}
	return <-w.prepared[i]
}

func (w *window) close() {
	if w != nil {
		w.helpers.Wait()
	}
}
