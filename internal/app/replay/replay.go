// Package replay sends recorded tool calls to a candidate release, and reports
// what would break for the agents that made them. Every call passes the
// scanner's guarded sender.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The size of the sample.
const (
	DefaultSample = 1000
	maxSample     = 100_000
)

// Options configure a replay. Recording and Candidate are required.
type Options struct {
	// Name is the target's name in findings. The default is the recorded one.
	Name string
	// Recording gives use each exchange of one target, oldest first, to keep. An error of use ends it.
	Recording func(use func(*record.Exchange) error) error
	// Candidate holds the consent, the limits, the seed and the rule settings too.
	Candidate active.Options
	// Control is the present release. Without one, results are compared with the recorded ones.
	Control *active.Options
	// Sample is the most distinct calls to send. The default is DefaultSample.
	Sample int
	// Ignore holds paths within results, with * for any one step.
	Ignore []string
	// Invocation is the words after "mcpvigil replay" that name the recording, the servers and the limits.
	Invocation []string
	OnProgress func(active.Progress)
}

// Validate reports options that cannot work, without contacting a server.
func (o *Options) Validate() error {
	if o.Sample < 0 || o.Sample > maxSample {
		return fmt.Errorf("the sample is %d calls; it must be from 1 to %d", o.Sample, maxSample)
	}
	for _, path := range o.Ignore {
		if !strings.HasPrefix(path, "/") {
			return fmt.Errorf("the path %q to ignore must begin with a slash, as /items/*/rank does", path)
		}
	}
	if o.Control != nil {
		if err := active.Validate(*o.Control); err != nil {
			return fmt.Errorf("the control: %w", err)
		}
	}
	return active.Validate(o.Candidate)
}

// run is one replay.
type run struct {
	Options
	candidate, control *side
	summary            record.Replay

	tools       map[string]*tool
	earlier     map[string]wire.Value // the recorded definitions
	lastListing []byte
	callers     callers // whose calls are rejected
	sampler     sampler
	recent      window
	writes      writeLog
	epoch       int // counts the writes that may be sent

	calls    []*call
	ordered  map[note]bool   // caches keptOrder
	harmless map[string]bool // caches mayShow

	notReplayed, mended, noise notes
}

// Run replays a recording, and assesses the result under the balanced policy.
// The surface is the candidate's. With an error the result is nil or partial.
func Run(ctx context.Context, options Options) (*record.Result, *active.Surface, error) {
	if err := options.Validate(); err != nil {
		return nil, nil, err
	}
	r := newRun(options)
	result := &record.Result{Command: "replay", Started: time.Now()}
	var runErr error
	badRecording := false
	surface, err := active.Discover(toolcall.With(ctx, toolcall.Borrower{Use: func(session toolcall.Session) {
		r.candidate = newSide(session)
		if _, incomplete := session.Tools(); incomplete != "" {
			runErr = fmt.Errorf("the candidate's tools are unknown: %s; if it wants credentials, give --token or --header", incomplete)
			return
		}
		runErr = r.withControl(ctx, func() error {
			err := r.replay(ctx, result)
			badRecording = err != nil && r.stopped() == nil
			return err
		})
	}}), r.Candidate)
	if err = cmp.Or(err, runErr); badRecording {
		return nil, nil, err
	}
	if surface != nil {
		result.Server = &surface.Server
	}
	if err != nil {
		result.Partial, _, _ = strings.Cut(err.Error(), "\n")
	}
	result.Target, result.Finished = cmp.Or(r.Name, "default"), time.Now()
	assess.Apply(result, assess.Options{})
	if err == nil && result.Partial != "" && !slices.ContainsFunc(result.Findings, assess.Balanced.Fails) {
		err = errors.New("the result is partial: " + result.Partial)
	}
	return result, surface, err
}

func newRun(options Options) *run {
	if options.Candidate.Seed == nil {
		options.Candidate.Seed = new(uint64(rand.Int32()))
	}
	limit := cmp.Or(options.Sample, DefaultSample)
	if budget := options.Candidate.Limits.Requests; budget > 0 {
		limit = min(limit, max(1, (budget-8)/3)) // the rest is for listing and for repeats
	}
	return &run{
		Options: options, tools: map[string]*tool{}, earlier: map[string]wire.Value{}, callers: callers{}, ordered: map[note]bool{},
		sampler: sampler{seed: *options.Candidate.Seed, limit: limit, groups: map[string]*group{}}, writes: writeLog{values: map[string]int{}},
		harmless: map[string]bool{}, notReplayed: notes{}, mended: notes{}, noise: notes{},
	}
}

// withControl runs work while the control, if there is one, is connected.
func (r *run) withControl(ctx context.Context, work func() error) error {
	if r.Control == nil {
		return work()
	}
	borrower := toolcall.Borrower{ReadOnly: []string{}}
	listed, _ := r.candidate.Tools()
	for name, tool := range listed {
		if !tool.Writes && tool.Refusal == "" {
			borrower.ReadOnly = append(borrower.ReadOnly, name)
		}
	}
	var workErr error
	borrower.Use = func(session toolcall.Session) {
		r.control, r.summary.Control = newSide(session), redact.Address(r.Control.Target.URL, r.Control.Target.Command)
		if _, incomplete := session.Tools(); incomplete != "" {
			workErr = errors.New("the control's tools are unknown: " + incomplete)
		} else {
			workErr = work()
		}
	}
	if _, err := active.Discover(toolcall.With(ctx, borrower), *r.Control); err != nil {
		return fmt.Errorf("the control: %w", err)
	}
	return workErr
}

func (r *run) replay(ctx context.Context, result *record.Result) error {
	if err := r.read(); err != nil {
		return err
	}
	if r.sends() {
		r.calls = r.sampler.chosen()
		for _, c := range r.calls {
			c.tool.calls = append(c.tool.calls, c)
		}
		r.sendSample()
		r.confirm(ctx)
	}
	r.conclude(result)
	return nil
}

func (r *run) sends() bool { return r.Candidate.Calls != configs.CallsNone }

func (r *run) concurrency() int {
	if r.writes.replayed || r.Candidate.DryRun {
		return 1
	}
	return cmp.Or(r.Candidate.Limits.Concurrency, 5)
}

// stopped returns why a side can be sent no more, or nil.
func (r *run) stopped() error {
	if r.control != nil && r.control.Stopped() != nil {
		return fmt.Errorf("the control: %w", r.control.Stopped())
	}
	return r.candidate.Stopped()
}

func (r *run) scrub(text string, limit int) string {
	if r.control != nil {
		text = r.control.Scrub(text, limit)
	}
	return r.candidate.Scrub(text, limit)
}

func (r *run) progress(step string, done float64) {
	if r.OnProgress != nil {
		r.OnProgress(active.Progress{Family: step, Done: done, Requests: r.candidate.Probing().Requests})
	}
}

// byUse returns the tools, the most used first.
func (r *run) byUse() (tools []*tool) {
	for _, t := range r.tools {
		tools = append(tools, t)
	}
	slices.SortFunc(tools, func(a, b *tool) int { return cmp.Or(b.uses-a.uses, strings.Compare(a.name, b.name)) })
	return tools
}

func (r *run) sampledTools() []*tool {
	return slices.DeleteFunc(r.byUse(), func(t *tool) bool { return len(t.calls) == 0 })
}
