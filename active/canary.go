package active

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// callCanary connects, lists the tools and calls one of them once, within the
// ceiling. It sends the tool's Options.Arguments, or else those of its newest
// call in Options.Traffic if the tool is read-only, or else none if it requires
// none. It returns how long the call took, and why it did not succeed, redacted.
// With Options.DryRun it only checks that the tool may be called.
func callCanary(ctx context.Context, options Options, tool string) (time.Duration, error) {
	checkOnly := options.DryRun
	options.Tools, options.DryRun = []string{tool}, false
	ctx, s, err := begin(ctx, &options)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	tools := s.List(ctx, "tools", "tools/list", "tools")
	if s.SetListing(&probe.Listing{Tools: tools}); s.Tool(tool) == nil && tools.Incomplete != "" {
		return 0, errors.New(tools.Incomplete)
	}
	if err := options.checkNames(s); err != nil || checkOnly {
		return 0, err
	}
	arguments, err := canaryArguments(s, s.Tool(tool))
	if err != nil {
		return 0, err
	}
	// The connection's own Send neither restarts nor retries, so that a failure shows.
	reply := s.Shared().Send(ctx, &client.Request{
		Probe: "canary", Method: "tools/call", Params: fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, client.Quote(tool), arguments),
	})
	switch reason := s.Scrub(probe.FailureReason(reply), 300); {
	case reply.Outcome == record.OutcomeOK && reply.Result.Exists():
		return reply.Took, nil
	case reply.Outcome == record.OutcomeInputRequired:
		return 0, fmt.Errorf("%w: %s", toolcall.ErrNotTested, reason)
	default:
		return reply.Took, fmt.Errorf("the call ended as %s: %s", reply.Outcome, reason)
	}
}

func canaryArguments(s *probe.Scan, tool *probe.Subject) ([]byte, error) {
	if given, found := s.Arguments[tool.Name]; found {
		return []byte(given), nil
	}
	if tool.MayWrite {
		return nil, fmt.Errorf("%w: the tool may write, so the canary needs its own arguments", toolcall.ErrNotTested)
	}
	for _, ex := range slices.Backward(s.Traffic) {
		if ex.Request == nil || ex.Name != tool.Name || ex.Outcome != record.OutcomeOK {
			continue
		}
		root, _ := wire.Parse(ex.Request.Raw) // a broken one has no arguments
		if arguments := root.Get("params").Get("arguments"); arguments.Kind() == wire.Object && !wire.HasPlaceholder(arguments.Raw()) {
			return arguments.Raw(), nil
		}
	}
	if tool.Schema.Get("required").Len() > 0 {
		return nil, fmt.Errorf("%w: the canary has no arguments, and no recorded call can be sent again", toolcall.ErrNotTested)
	}
	return []byte("{}"), nil
}
