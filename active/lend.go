package active

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/precedent"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const replayProbe = "replay"

// lend is Discover for a borrower of the sender.
func lend(ctx context.Context, options Options, borrower toolcall.Borrower) (*Surface, error) {
	ctx, s, err := prepare(ctx, &options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Client.Observe = func(*record.Exchange, *client.Request) {} // the borrower judges, so no passive rule runs
	if err := s.Connect(ctx); err != nil {
		return nil, unreachable(s, err)
	}
	if options.Calls == "" {
		s.Consent.Also = slices.Concat(s.Consent.Also, options.ReplayWrites)
	}
	if s.Consent.Calls != configs.CallsNone {
		s.Consent.Also = slices.Concat(s.Consent.Also, borrower.ReadOnly)
	}
	surface := listSurface(ctx, s)
	// A control may lack a tool, and so may a candidate: that is for the borrower to report.
	options.Tools = slices.DeleteFunc(slices.Clone(options.Tools), func(name string) bool { return s.Tool(name) == nil })
	if borrower.ReadOnly == nil && s.Listing.Tools.Incomplete == "" {
		if err := options.checkNames(s); err != nil {
			return nil, err
		}
	}
	session := &lentSession{Scan: s, ctx: ctx, tools: map[string]toolcall.Tool{}, mirrored: map[string][]header.Param{}, conns: map[int]*probe.Conn{}}
	defer session.closeConns()
	for _, tool := range s.Subjects {
		if tool.Kind != record.KindTool {
			continue
		}
		vouched := slices.Contains(borrower.ReadOnly, tool.Name) || slices.Contains(options.Tools, tool.Name) || slices.Contains(s.Consent.Also, tool.Name)
		writes := tool.MayWrite && (!vouched || !onlyLacksHint(s, tool))
		if writes && !slices.Contains(options.ReplayWrites, tool.Name) {
			tool.Disallow("it may write, and --replay-writes does not name it")
		}
		session.tools[tool.Name] = toolcall.Tool{Definition: tool.Definition, Writes: writes, Refusal: tool.Refusal()}
		session.mirrored[tool.Name] = header.Params(tool.Schema)
	}
	borrower.Use(session)
	return surface, nil
}

// onlyLacksHint reports whether every tool of this name says in words that it reads, and declares nothing against that.
func onlyLacksHint(s *probe.Scan, tool *probe.Subject) bool {
	return !slices.ContainsFunc(s.Listing.Tools.Items, func(definition wire.Value) bool {
		if !definition.Get("name").Is(tool.Name) {
			return false
		}
		words, hints := intent.OfTool(definition), definition.Get("annotations")
		return hints.Get("readOnlyHint").Given() || hints.Get("destructiveHint").True() ||
			!words.Suspected.Any(intent.Reads) || words.Suspected.Any(intent.Mutates)
	})
}

// lentSession is a toolcall.Session.
type lentSession struct {
	*probe.Scan
	ctx      context.Context
	tools    map[string]toolcall.Tool
	mirrored map[string][]header.Param

	connsMu sync.Mutex
	conns   map[int]*probe.Conn // nil for one that could not be opened
}

func (l *lentSession) Tools() (map[string]toolcall.Tool, string) {
	return l.tools, l.Listing.Tools.Incomplete
}

func (l *lentSession) Stopped() error { return context.Cause(l.ctx) }

func (l *lentSession) Probing() *record.Probing {
	probing := &record.Probing{Seed: l.Seed, Calls: string(l.Consent.Calls), Families: []string{replayProbe}, DryRun: l.DryRun}
	probing.Requests, probing.Plan = l.Sent()
	return probing
}

func (l *lentSession) Call(conn int, tool string, arguments []byte) toolcall.Reply {
	parsed, err := wire.Parse(arguments)
	for text := range parsed.Strings() {
		if wire.HasPlaceholder(text.Bytes()) {
			return toolcall.Reply{Untested: true, Failure: "an argument holds a placeholder"}
		}
	}
	if err != nil {
		return toolcall.Reply{Untested: true, Failure: "the arguments are not JSON"}
	}
	request := &client.Request{
		Probe: replayProbe, Method: "tools/call", Params: fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, client.Quote(tool), wire.OneLine(arguments)),
	}
	sent := &record.Exchange{Request: &record.Message{Raw: fmt.Appendf(nil, `{"method":"tools/call","params":%s}`, request.Params)}}
	if len(precedent.Repeatable([]*record.Exchange{sent}, l.ReplayWrites)) == 0 {
		return toolcall.Reply{Untested: true, Failure: "an argument could run a command or write, and --replay-writes does not name the tool"}
	}
	if mirrors := header.AppendParams(nil, parsed, l.mirrored[tool]); len(mirrors) > 0 && l.Shared().Revision().Stateless() {
		request.Header = http.Header{}
		for _, mirror := range mirrors {
			if mirror.Value.Given() {
				request.Header.Set(mirror.Header, mirror.Encoded())
			}
		}
	}
	var reply *client.Reply
	if other := l.conn(conn); other != nil {
		reply = other.Send(l.ctx, request)
	} else {
		reply = l.Send(l.ctx, request)
	}
	answer := toolcall.Reply{Outcome: reply.Outcome, Result: reply.Result, Status: reply.Status, Untested: probe.Untested(reply), Took: reply.Took}
	if reply.OK() && !reply.Result.Exists() {
		answer.Outcome, answer.Failure = record.OutcomeMalformed, "the reply holds no result"
	} else if !reply.OK() {
		answer.Failure = probe.FailureReason(reply)
	}
	return answer
}

// conn returns nil if the first connection is to be used, as when a server cannot run twice.
func (l *lentSession) conn(number int) *probe.Conn {
	if number == 0 {
		return nil
	}
	l.connsMu.Lock()
	defer l.connsMu.Unlock()
	conn, tried := l.conns[number]
	if !tried {
		if opened, err := l.Open(l.ctx, replayProbe, nil); err == nil {
			conn = &opened
		}
		l.conns[number] = conn
	}
	if conn == nil || conn.Gone() {
		return nil
	}
	return conn
}

func (l *lentSession) closeConns() {
	for _, conn := range l.conns {
		if conn != nil {
			conn.Close()
		}
	}
}
