package invoke

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

const repeats = 6

// Repeat sends the same call several times. The passive rules read each result.
var Repeat = probe.Family{
	Name: "repeat", Summary: "repeats each read-only call, and compares the results and the definitions",
	Profiles: []string{"security", "compliance"}, Modules: []string{"temporal"}, Weight: 2,
	Rules: []record.Rule{unstable, changedDuringScan},
	Run: func(ctx context.Context, s *probe.Scan) {
		Each(ctx, s, []record.Rule{unstable}, smallPart, func(c *Caller) { repeat(ctx, c) }, record.KindTool)
	},
}

// repeatable reports whether the control call can be expected to work again, and notes why if not.
func repeatable(c *Caller, rule record.Rule) bool {
	switch {
	case c.MayWrite:
		c.Scan.NotApplicable(rule, c.About, "a tool that may write need not answer alike twice")
	case !c.Works && !c.Scan.DryRun:
		c.Scan.NotReached(rule, c.About, "no call succeeded: "+c.ControlError)
	default:
		return true
	}
	return false
}

func repeat(ctx context.Context, c *Caller) {
	if !repeatable(c, unstable) {
		return
	}
	var first string
	for count := range repeats {
		reply := c.Call(ctx, "repeat/same-call", args.Decode(c.Base))
		if probe.Untested(reply) {
			c.Scan.NotReached(unstable, c.About, probe.FailureReason(reply))
			continue
		}
		if count == 0 {
			first = structure(reply)
		}
		if !reply.OK() || structure(reply) != first {
			c.Scan.Fail(unstable, c.About, probe.Problem{
				Message: fmt.Sprintf("repetition %d of a call that had worked came out differently", count+1), Confidence: record.ConfidenceLikely,
				Evidence: "at first: " + c.Scan.Scrub(c.Control, 300) + "\nthen: " + probe.FailureReason(reply), Arguments: c.Replayable(c.Base),
			})
			return
		}
		c.Scan.Pass(unstable, c.About)
	}
}

// structure is the kinds of a result's content, and the top-level members of its JSON.
func structure(reply *client.Reply) string {
	var kinds []string
	members := func(value any) {
		object, _ := value.(map[string]any)
		for name := range object {
			kinds = append(kinds, "."+name)
		}
	}
	members(args.Decode(reply.Result.Get("structuredContent").Raw()))
	for item := range reply.Result.Get("content").Items() {
		kinds = append(kinds, item.Get("type").Text())
		members(args.Decode(item.Get("text").Bytes()))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}
