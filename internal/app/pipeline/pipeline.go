// Package pipeline takes exchanges from the relay, analyses them and commits
// them in batches. The relay never waits for it: its queues are bounded in
// bytes, and what does not fit is shed and counted.
package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/wiring"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// Counter is told what became of each exchange. Every exchange is observed,
// and is then either recorded or dropped, once.
type Counter interface {
	Observe(*record.Exchange)
	Recorded(target string, count int64)
	Dropped(target, reason string, count int64)
	RulePanicked(target, ruleID string)
}

// Options configure a Pipeline.
type Options struct {
	Config   configs.Config
	DataDir  string             // holds the baselines; without one nothing is drift
	Trackers *baseline.Trackers // the process's; needed with DataDir
	Key      []byte
	Replica  string
	// Commit makes a batch durable. It is called from one goroutine.
	Commit  func(record.Batch) error
	Counter Counter // may be nil
	Logger  *slog.Logger
}

// Pipeline analyses each target on a goroutine of its own, so that a slow one
// holds up no other, and commits on one more.
type Pipeline struct {
	options Options
	writer  *writer
	losses  *lossLog
	waiting *budget      // exchanges that wait for analysis
	working atomic.Int64 // lanes and their helpers
	hurried atomic.Bool  // Close is running out of time

	reloading sync.Mutex
	lanes     atomic.Pointer[map[string]*lane]
	peer      *analyzers.Engine // links the engines of all targets
}

// New starts a pipeline for the targets of the config.
func New(options Options) (*Pipeline, error) {
	if options.Counter == nil {
		options.Counter = uncounted{}
	}
	losses := &lossLog{Counter: options.Counter, logger: cmp.Or(options.Logger, slog.Default()), recent: map[lossKey]*unlogged{}}
	options.Counter = losses
	p := &Pipeline{options: options, losses: losses, waiting: newBudget(int64(options.Config.Limits.Queue) / 2)}
	p.lanes.Store(&map[string]*lane{})
	apply, err := p.Prepare(options.Config)
	if err != nil {
		return nil, err
	}
	p.writer = newWriter(options, rand.Text(), p.waiting.limit)
	apply()
	return p, nil
}

// Prepare builds the engines that a config needs, and returns the function
// that puts them to work. A target whose settings are unchanged keeps its
// engine. A removed one keeps its lane, since its streams may still be open.
func (p *Pipeline) Prepare(config configs.Config) (apply func(), err error) {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	fresh := map[string]*judge{}
	for name, target := range config.Targets {
		wanted := settings{config.Rules, target.Drift, traffic.CaptureOf(config, name), p.options.Key, target.Content}
		if running := (*p.lanes.Load())[name]; running != nil && reflect.DeepEqual(running.judge.Load().settings, wanted) {
			continue
		}
		if fresh[name], err = p.newJudge(name, wanted); err != nil {
			return nil, fmt.Errorf("target %s: %w", name, err)
		}
	}
	return func() { p.install(fresh) }, nil
}

// SetKey changes the key of the engines that Prepare builds from now on.
func (p *Pipeline) SetKey(key []byte) {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	p.options.Key = key
}

func (p *Pipeline) newJudge(name string, wanted settings) (_ *judge, err error) {
	options := analyzers.Options{
		Target: name, Key: wanted.key, Rules: wanted.rules, Drift: wanted.drift, Peer: p.peer, Logger: p.options.Logger,
		OnPanic: func(ruleID string) { p.options.Counter.RulePanicked(name, ruleID) },
	}
	wired := wiring.Engine{Content: map[string]configs.Content{name: wanted.content}, Capture: wanted.capture}
	j := &judge{settings: wanted, applyDrift: func() {}}
	if p.options.DataDir != "" {
		if wired.Tracker, j.applyDrift, err = p.options.Trackers.Prepare(p.options.DataDir, name, wanted.drift); err != nil {
			return nil, err
		}
	}
	private.Set(&options, wired)
	j.engine, err = analyzers.New(options)
	p.peer = cmp.Or(p.peer, j.engine)
	return j, err
}

func (p *Pipeline) install(fresh map[string]*judge) {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	lanes := maps.Clone(*p.lanes.Load())
	for name, judge := range fresh {
		if lanes[name] == nil {
			lanes[name] = newLane(p)
		}
		judge.applyDrift()
		lanes[name].judge.Store(judge)
	}
	p.waiting.targets.Store(int64(len(lanes)))
	p.writer.waiting.targets.Store(int64(len(lanes)))
	p.lanes.Store(&lanes)
}

// Observe takes ownership of an exchange that has ended. It never blocks.
func (p *Pipeline) Observe(ex *record.Exchange) {
	if target := (*p.lanes.Load())[ex.Target]; target != nil {
		ex.Replica = p.options.Replica
		target.push(ex)
	}
}

// Analysed waits until what was observed so far has been analysed and
// counted, or until ctx ends.
func (p *Pipeline) Analysed(ctx context.Context) {
	for _, target := range *p.lanes.Load() {
		target.worker.settle(ctx)
	}
}

// Committed is Analysed, and waits for the commit as well.
func (p *Pipeline) Committed(ctx context.Context) {
	p.Analysed(ctx)
	p.writer.worker.settle(ctx)
}

// CaughtUp is Committed, but does not wait for a target that is far behind.
func (p *Pipeline) CaughtUp(ctx context.Context) {
	for name, target := range *p.lanes.Load() {
		if target.unjudged.Load() == 0 || p.waiting.held(name) < analysisRush {
			target.worker.settle(ctx)
		}
	}
	p.writer.worker.settle(ctx)
}

// Unjudged counts a target's exchanges that have lost their bodies and are
// still queued, so that the store does not know of them yet.
func (p *Pipeline) Unjudged(target string) int64 {
	if l := (*p.lanes.Load())[target]; l != nil {
		return l.unjudged.Load()
	}
	return 0
}

// QueueBytes is how much traffic waits for analysis or the disk.
func (p *Pipeline) QueueBytes() int64 { return p.waiting.used() + p.writer.waiting.used() }

// Failing reports whether the last commit failed, or the present one hangs.
func (p *Pipeline) Failing() bool { return p.writer.failing() }

// Close analyses and commits what is left. As ctx's deadline nears it sheds
// the bodies, so that every call is still listed; when ctx ends it gives up.
func (p *Pipeline) Close(ctx context.Context) error {
	if deadline, limited := ctx.Deadline(); limited {
		defer time.AfterFunc(time.Until(deadline)/3*2, func() { p.hurried.Store(true) }).Stop()
	}
	defer p.losses.close()
	var err error
	for _, target := range *p.lanes.Load() {
		if stopErr := target.worker.stop(ctx); stopErr != nil {
			err = stopErr
		}
	}
	if stopErr := p.writer.worker.stop(ctx); stopErr != nil {
		err = stopErr
	}
	if err != nil {
		return fmt.Errorf("the last exchanges were not recorded in time: %w", err)
	}
	return nil
}

type uncounted struct{}

func (uncounted) Observe(*record.Exchange)      {}
func (uncounted) Recorded(string, int64)        {}
func (uncounted) Dropped(string, string, int64) {}
func (uncounted) RulePanicked(string, string)   {}
