package invoke

import (
	"context"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Prepare makes the control calls if need be, and restores what they work on.
func Prepare(ctx context.Context, s *probe.Scan) {
	reachOnce(ctx, s)
	recreate(ctx, s)
}

// Request returns the request of a call, for a probe that sends it on a connection of its own.
func (c *Caller) Request(probeName string, arguments any) *client.Request {
	request := c.request(arguments)
	request.Probe = probeName
	return request
}

// CallOn sends a call on another connection than the scan's own. It does not follow up a failure.
func (c *Caller) CallOn(ctx context.Context, conn probe.Conn, probeName string, arguments any) *client.Reply {
	c.Escaped = true
	reply := conn.Send(ctx, c.Request(probeName, arguments))
	if reply.OK() && c.Kind == record.KindTool && reportsFailure(c.Name, reply.Result) {
		reply.Outcome, reply.Unflagged = record.OutcomeToolError, true
	}
	return reply
}

// ReportsFailure reports whether a result without isError says that the tool did not do its job.
func ReportsFailure(tool string, result wire.Value) bool { return reportsFailure(tool, result) }

// Adopt makes a call on one of the scan's own objects the subject's control call.
func (c *Caller) Adopt(arguments any, reply *client.Reply) {
	c.Base, c.Source, c.Control, c.Latency = args.Encode(arguments), SourceLearnt, probe.Text(reply), reply.Took
	c.Works, c.ControlError = true, ""
	c.Scan.NeedsOthers(c.About)
	c.Scan.OverridePass(toolFails, c.About)
}

// RealCalls returns the operator's arguments and the recorded ones that may be sent again.
func (c *Caller) RealCalls() (all []any) {
	if given, found := c.Scan.Arguments[c.Name]; found {
		all = append(all, args.Decode([]byte(given)))
	}
	return append(all, recorded(c)...)
}
