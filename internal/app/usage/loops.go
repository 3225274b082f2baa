package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// A loop is minRepeats alike calls by one caller, each within loopGap of the one
	// before, and with fewer than loopWidth other calls between them.
	minRepeats = 5
	loopGap    = 2 * time.Minute
	loopWidth  = 4
	maxLoops   = 100
)

// Loop is a run of calls in which the tool, the arguments and the result all repeat.
type Loop struct {
	Target  string         `json:"target"`
	Tool    string         `json:"tool"`
	Caller  string         `json:"caller"`
	Count   int64          `json:"count"`
	Outcome record.Outcome `json:"outcome"`
	First   time.Time      `json:"first"`
	Last    time.Time      `json:"last"`
	// Exchange is the id of the last call.
	Exchange     uint64 `json:"exchange"`
	ResultTokens int64  `json:"result_tokens"`
}

type callerState struct {
	name   string
	number int32
	calls  int
	recent [loopWidth]candidate // by the call's number, modulo the width
}

// candidate is a call that may be repeated.
type candidate struct {
	tool        *toolCounts
	content     uint32
	count       int64
	first, last int64 // milliseconds
	run         *Loop // once it is a loop
}

func (c *counter) follow(who *callerState, tool *toolCounts, call *traffic.Call) {
	now := call.Time.UnixMilli()
	next := candidate{tool: tool, content: call.Content, count: 1, first: now, last: now}
	for i := range who.recent {
		if old := &who.recent[i]; call.Content != 0 && old.content == call.Content && old.tool == tool && now-old.last <= loopGap.Milliseconds() {
			next.count, next.first, next.run = old.count+1, old.first, old.run
			*old = candidate{}
			break
		}
	}
	if next.count == minRepeats {
		next.run = &Loop{Target: tool.Target, Tool: tool.Name, Caller: who.name, Outcome: record.Outcome(call.Outcome), First: time.UnixMilli(next.first).UTC()}
		c.loops = append(c.loops, next.run)
	}
	if loop := next.run; loop != nil {
		loop.Count, loop.Last, loop.Exchange = next.count, call.Time.UTC(), call.ID
		loop.ResultTokens = next.count * tokens(max(call.ResultBytes-call.MediaBytes, 0))
	}
	who.recent[who.calls%loopWidth] = next
	who.calls++
}

func (c *counter) longestLoops() (loops []Loop, omitted int) {
	slices.SortFunc(c.loops, func(a, b *Loop) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(b.Exchange, a.Exchange))
	})
	loops = []Loop{}
	for _, loop := range c.loops[:min(len(c.loops), maxLoops)] {
		loops = append(loops, *loop)
	}
	return loops, len(c.loops) - len(loops)
}
