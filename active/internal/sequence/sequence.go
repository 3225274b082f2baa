// Package sequence learns which tool's result feeds which tool's argument,
// makes objects for other probes to use, and deletes what the scan has made.
// A tool that may write is only ever given the id or name of such an object.
package sequence

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// timePart is the part of the time limit that one tool's slow calls may take.
	timePart = 1.0 / 90
	// maxDepth is the longest chain of creators, such as project, task, comment.
	maxDepth      = 4
	maxLifecycles = 40
	// maxWrites bounds the calls that are kept for the clean-up. Further ones are counted.
	maxWrites = 10_000

	// SecondUserProbe names the calls that are made with the second credential.
	SecondUserProbe = "isolation/second-user"
)

// Family only learns the sequences, which lets later families reach more tools.
var Family = probe.Family{
	Name: "sequences", Summary: "creates objects, and passes their ids to the tools that need one",
	Profiles: []string{"security", "compliance"}, Rules: invoke.CallRules,
	Run: func(ctx context.Context, s *probe.Scan) { Learn(ctx, s) },
}

// tracker is one scan's knowledge of sequences.
type tracker struct {
	scan       *probe.Scan
	learnt     bool
	lifecycles []*Lifecycle
	links      []link
	words      int // markers made so far

	mu      sync.Mutex
	writes  []write
	dropped map[string]int // by tool
}

// write is a call that succeeded, of a tool that may write.
type write struct {
	tool    *probe.Subject
	handles handles
	// arguments is set for a deleter.
	arguments any
	// marked is set if the arguments held the scan's marker, and slow if they may hold a delay.
	marked, slow bool
}

type trackerKey struct{}

// Track starts noting what the scan writes, and must come before it connects.
// The other functions need the context that it returns.
func Track(ctx context.Context, s *probe.Scan) context.Context {
	t, next := &tracker{scan: s, dropped: map[string]int{}}, s.Client.Observe
	s.Client.Observe = func(ex *record.Exchange, request *client.Request) {
		t.observe(ex)
		next(ex, request)
	}
	return context.WithValue(ctx, trackerKey{}, t)
}

func trackerOf(ctx context.Context, s *probe.Scan) *tracker {
	if t, tracked := ctx.Value(trackerKey{}).(*tracker); tracked {
		return t
	}
	return &tracker{scan: s, dropped: map[string]int{}}
}

func (t *tracker) observe(ex *record.Exchange) {
	if ex.Method != "tools/call" || ex.Outcome != record.OutcomeOK || ex.Probe == SecondUserProbe || ex.Request == nil || ex.Response == nil {
		return
	}
	tool := t.scan.Tool(ex.Name)
	if tool == nil || EffectOf(tool) == Reads {
		return
	}
	arguments, result := callOf(ex)
	if invoke.ReportsFailure(tool.Name, result) {
		return
	}
	next := write{tool: tool, marked: holdsText(arguments, t.scan.Marker()), slow: ex.Duration >= slowWrite}
	if EffectOf(tool) == Deletes {
		next.arguments = arguments
	} else {
		next.handles = handlesOf(arguments, result, t.scan.Marker())
	}
	t.keep(next)
}

func (t *tracker) keep(next write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.writes) < maxWrites {
		t.writes = append(t.writes, next)
	} else {
		t.dropped[next.tool.Name]++
	}
}

// callOf returns a call's arguments and its result. Broken messages have neither.
func callOf(ex *record.Exchange) (arguments any, result wire.Value) {
	request, _ := wire.Parse(ex.Request.Raw)
	if ex.Response != nil {
		response, _ := wire.Parse(ex.Response.Raw)
		result = response.Get("result")
	}
	return args.Decode(request.Get("params").Get("arguments").Raw()), result
}

// Learn returns the lifecycle of each tool that stores something. The first
// call works them out, and gives a control call to the tools that this reaches.
func Learn(ctx context.Context, s *probe.Scan) []*Lifecycle {
	t := trackerOf(ctx, s)
	if t.learnt {
		return t.lifecycles
	}
	invoke.Prepare(ctx, s)
	t.learnt, t.links = true, recordedLinks(s.Traffic)
	var tried []*probe.Subject
	withinShare := Share(s, s.Limits.Requests/8)
	for range maxDepth {
		for _, tool := range s.Subjects {
			if !tool.Works || tool.Refusal() != "" || !t.stores(tool) || slices.Contains(tried, tool) || len(t.lifecycles) == maxLifecycles || !withinShare() {
				continue
			}
			tried = append(tried, tool)
			if lifecycle := t.study(ctx, tool); lifecycle != nil {
				t.lifecycles = append(t.lifecycles, lifecycle)
			}
		}
	}
	return t.lifecycles
}

// Share returns a function that reports whether the scan has since sent fewer than so many requests.
func Share(s *probe.Scan, requests int) func() bool {
	before, _ := s.Sent()
	return func() bool {
		sent, _ := s.Sent()
		return sent-before < requests
	}
}

// stores reports whether a tool keeps what it is given, by its name or by the recorded use of its results.
func (t *tracker) stores(tool *probe.Subject) bool {
	return EffectOf(tool) == Changes && (hasWord(tool.Name, creating+" "+updating) ||
		slices.ContainsFunc(t.links, func(l link) bool { return l.from == tool.Name }))
}
