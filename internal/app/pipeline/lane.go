package pipeline

import (
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	analysisGather = 50 * time.Millisecond
	// analysisRush is the backlog at which analysis starts without gathering more.
	analysisRush = 1 << 20
)

// settings are the parts of a config that an engine is built from.
type settings struct {
	rules   configs.Rules
	drift   configs.Drift
	capture configs.Capture
	key     []byte
	content configs.Content
}

type judge struct {
	engine     *analyzers.Engine
	settings   settings
	applyDrift func() // puts settings.drift in force on the shared tracker
}

// lane is one target's queue and engine.
type lane struct {
	pipeline *Pipeline
	judge    atomic.Pointer[judge]
	worker   *worker
	spare    []queued // the worker's alone
	// unjudged counts the queued exchanges that have lost their bodies.
	unjudged atomic.Int64

	mu     sync.Mutex
	queue  []queued
	bytes  int64
	broken bool // something was lost since the last queued exchange
}

type queued struct {
	exchange *record.Exchange
	charge   charge
	loss     record.Omission // what was counted when it was queued
	afterGap bool
}

func newLane(p *Pipeline) *lane {
	l := &lane{pipeline: p, worker: newWorker()}
	l.worker.start(analysisGather, l.drain)
	return l
}

func (l *lane) push(ex *record.Exchange) {
	p := l.pipeline
	charged := p.waiting.admit(ex)
	if charged.pool == nil {
		l.mu.Lock()
		l.broken = true
		l.mu.Unlock()
		p.options.Counter.Observe(ex)
		p.options.Counter.Dropped(ex.Target, reasonQueueFull, 1)
		p.writer.addGap(ex, reasonQueueFull)
		return
	}
	loss := Loss(ex)
	if loss != "" {
		l.unjudged.Add(1)
		p.options.Counter.Dropped(ex.Target, string(loss), 1)
	}
	l.mu.Lock()
	l.queue = append(l.queue, queued{exchange: ex, charge: charged, loss: loss, afterGap: l.broken})
	l.broken = false
	l.bytes += charged.bytes
	first, rush := len(l.queue) == 1, l.bytes > min(analysisRush, p.waiting.limit/4)
	l.mu.Unlock()
	if rush {
		signal(l.worker.now)
	} else if first {
		signal(l.worker.soon)
	}
}

func (l *lane) drain() {
	l.mu.Lock()
	items := l.queue
	l.queue, l.bytes = l.spare[:0], 0
	l.mu.Unlock()
	l.pipeline.working.Add(1)
	defer l.pipeline.working.Add(-1)
	for rest := items; len(rest) > 0; {
		next, bytes := nextWindow(rest)
		l.processAll(next, bytes >= minParallel)
		rest = rest[len(next):]
	}
	l.spare = items
}

func (l *lane) processAll(items []queued, parallel bool) {
	judge := l.judge.Load()
	var ahead *window
	if parallel {
		ahead = l.pipeline.spread(judge.engine, items)
	}
	defer ahead.close()
	for i := range items {
		item, analyze := items[i], ahead.await(i)
		l.process(judge, item, analyze)
		l.pipeline.waiting.release(item.charge)
		if item.loss != "" {
			l.unjudged.Add(-1)
		}
		items[i] = queued{}
	}
}

// process takes the rest of the analysis, if the exchange has been prepared.
func (l *lane) process(judge *judge, item queued, analyze func() analyzers.Judgement) {
	p, ex := l.pipeline, item.exchange
	if analyze == nil && p.hurried.Load() {
		OmitBodies(ex, record.OmittedShed)
	}
	loss := Loss(ex)
	if item.afterGap || loss == record.OmittedShed {
		judge.engine.Gap()
	}
	judgement, redacted := l.analyse(judge.engine, ex, analyze)
	if !redacted {
		ex = &record.Exchange{
			Time: ex.Time, Duration: ex.Duration, Target: ex.Target, Origin: ex.Origin, Replica: ex.Replica,
			Transport: ex.Transport, From: ex.From, Outcome: ex.Outcome, Request: &record.Message{Omitted: record.OmittedShed},
		}
		loss = record.OmittedShed
	}
	p.options.Counter.Observe(ex)
	if loss != "" && item.loss == "" {
		p.options.Counter.Dropped(ex.Target, string(loss), 1)
	}
	if judge.settings.capture == configs.CaptureMetadata {
		OmitBodies(ex, record.OmittedByCapture)
	}
	p.writer.add(ex, judgement)
}

// analyse keeps a panic in the engine itself from ending the relay. What the
// engine did not finish is not redacted, so none of its text may be kept.
func (l *lane) analyse(engine *analyzers.Engine, ex *record.Exchange, rest func() analyzers.Judgement) (judgement analyzers.Judgement, redacted bool) {
	defer func() {
		if recover() != nil {
			options := &l.pipeline.options
			options.Logger.Error("analysis panicked", "target", ex.Target, "stack", string(debug.Stack()))
			options.Counter.RulePanicked(ex.Target, "engine")
			engine.Gap()
		}
	}()
	if rest != nil {
		return rest(), true
	}
	return engine.Analyze(ex), true
}
