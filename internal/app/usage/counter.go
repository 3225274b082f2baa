package usage

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	defaultPoints = 200
	maxPoints     = 2000
	// Agents make up tool names, so past maxTools of one target the rest share a row.
	maxTools   = 2000
	otherTools = "(other)"
)

// steps are the lengths of a point that a plot can label.
var steps = []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour}

// counter sums up calls as they are read.
type counter struct {
	Query
	start   time.Time
	step    time.Duration
	points  []totals
	targets map[string]*targetCounts
	callers map[string]*callerState
	loops   []*Loop
}

type totals struct {
	traffic.Counts
	bytes, textBytes int64
}

type targetCounts struct {
	name     string
	listings int64
	tools    map[string]*toolCounts
}

type toolCounts struct {
	totals
	Tool
	callers    map[int32]struct{}
	definition []byte
	// refused are the ids of the latest calls that the server answered with an error.
	refused []uint64
}

func newCounter(q Query) *counter {
	c := &counter{Query: q, targets: map[string]*targetCounts{}, callers: map[string]*callerState{}}
	length := max(q.Until.Sub(q.Since), 0)
	if c.step = max(q.Step, length/maxPoints, time.Second).Round(time.Second); q.Step == 0 {
		const day = 24 * time.Hour
		at, _ := slices.BinarySearch(steps, length/defaultPoints)
		if c.step = (length/defaultPoints + day).Truncate(day); at < len(steps) {
			c.step = steps[at]
		}
	}
	// Calls are timed to the millisecond, and only by the wall clock.
	c.start, c.Since, c.Until = q.Since.Truncate(c.step), q.Since.Truncate(time.Millisecond), q.Until.Round(0)
	c.points = make([]totals, max(q.Until.Sub(c.start), 0)/c.step+1)
	return c
}

func (c *counter) target(name []byte) *targetCounts {
	t := c.targets[string(name)]
	if t == nil {
		t = &targetCounts{name: string(name), tools: map[string]*toolCounts{}}
		c.targets[t.name] = t
	}
	return t
}

func (t *targetCounts) tool(name []byte) *toolCounts {
	tool := t.tools[string(name)]
	if tool == nil {
		tool = &toolCounts{Tool: Tool{Target: t.name, Name: string(name), Failures: map[record.Outcome]int64{}}, callers: map[int32]struct{}{}}
		t.tools[tool.Name] = tool
	}
	return tool
}

func (c *counter) selects(call *traffic.Call) bool {
	return !call.Time.Before(c.Since) && call.Time.Before(c.Until) &&
		(c.Target == "" || c.Target == string(call.Target)) && (c.Tool == "" || call.Listing || c.Tool == string(call.Tool)) &&
		(len(c.User) == 0 || slices.ContainsFunc(c.User, func(who string) bool { return who == string(call.Caller) || who == string(call.Subject) }))
}

func (c *counter) add(call *traffic.Call) {
	if !c.selects(call) {
		return
	}
	target := c.target(call.Target)
	if call.Listing {
		target.listings++
		return
	}
	tool := target.tools[string(call.Tool)]
	if tool == nil && len(target.tools) >= maxTools {
		tool = target.tool([]byte(otherTools))
	} else if tool == nil {
		tool = target.tool(call.Tool)
	}
	who := c.callers[string(call.Caller)]
	if who == nil {
		who = &callerState{name: string(call.Caller), number: int32(len(c.callers))}
		c.callers[who.name] = who
	}
	tool.callers[who.number] = struct{}{}
	failure := tool.addOutcome(call)
	tool.add(call, failure)
	c.points[min((call.Time.Unix()-c.start.Unix())/int64(c.step/time.Second), int64(len(c.points)-1))].add(call, failure)
	if tool.MaxResultBytes = max(tool.MaxResultBytes, call.ResultBytes); call.Time.After(tool.LastCalled) {
		tool.LastCalled = call.Time
	}
	c.follow(who, tool, call)
}

// addOutcome returns the outcome if it is a failure.
func (t *toolCounts) addOutcome(call *traffic.Call) (failure record.Outcome) {
	if string(call.Outcome) == string(record.OutcomeOK) {
		return ""
	}
	switch outcome := record.Outcome(call.Outcome); {
	case outcome == record.OutcomeCancelled:
		t.Cancelled++
	case slices.Contains(traffic.Failures, outcome):
		failure = outcome
		t.Failures[failure]++
	}
	if failure == record.OutcomeToolError || failure == record.OutcomeRPCError {
		if len(t.refused) == 2*maxSampleOfTool {
			t.refused = slices.Delete(t.refused, 0, maxSampleOfTool)
		}
		t.refused = append(t.refused, call.ID)
	}
	return failure
}

func (t *totals) add(call *traffic.Call, failure record.Outcome) {
	t.bytes, t.textBytes = t.bytes+call.ResultBytes, t.textBytes+max(call.ResultBytes-call.MediaBytes, 0)
	if t.Calls++; failure != "" {
		t.Errors++
	}
	if failure != record.OutcomeBlocked { // the server never saw it
		t.Observe(call.Duration)
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (t *toolCounts) result() Tool {
	tool := t.Tool
	tool.Calls, tool.Errors, tool.Users, tool.LastCalled = t.Counts.Calls, t.Counts.Errors, len(t.callers), tool.LastCalled.UTC()
	tool.MeanMS, tool.P50MS, tool.P95MS = milliseconds(t.Mean()), milliseconds(t.Quantile(0.5)), milliseconds(t.Quantile(0.95))
	tool.ResultBytes, tool.ResultTokens = t.bytes, tokens(t.textBytes)
	tool.Listed, tool.DefinitionBytes = t.definition != nil, int64(len(t.definition))
	tool.DefinitionTokens = tokens(tool.DefinitionBytes)
	return tool
}

func (c *counter) series() []Point {
	points := make([]Point, len(c.points))
	for i := range points {
		p := &c.points[i]
		points[i] = Point{
			Time: c.start.Add(time.Duration(i) * c.step).UTC(), Calls: p.Calls, Errors: p.Errors, ResultBytes: p.bytes, ResultTokens: tokens(p.textBytes),
			P50MS: milliseconds(p.Quantile(0.5)), P95MS: milliseconds(p.Quantile(0.95)),
		}
	}
	return points
}
