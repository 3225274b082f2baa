// Package inject proves injection flaws. A finding needs what neither an echo
// nor a static text can give: a computed marker, a pair that differs, a delay
// that scales, or a call to the scan's listener. Every payload is inert.
package inject

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/invoke"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	timePart = 1.0 / 30
	// maxSwitched bounds the fields that are tried again under another value of an enum or a flag.
	maxSwitched = 24
	// callbackWait is the least time that a callback has to arrive.
	callbackWait = time.Second
)

// Family tests every string of every subject.
var Family = probe.Family{
	Name: "injection", Summary: "proves command, code, template, SQL, path, URL and XML injection in every string",
	Profiles: []string{"security"}, Modules: []string{"security", "prompts"}, Weight: 20,
	Rules: slices.Concat(classes, invoke.CallRules,
		[]record.Rule{roleInjection, failOpen, hiddenParameter, weakHash, predictableToken, riskyCapability, readOnlyBypass}),
	Run: run,
}

// test is one way to prove one class on one field.
type test struct {
	rule *record.Rule
	run  func(*site, context.Context)
}

// The likeliest proofs come first and go to every field, in case a tool's share of the time or the requests runs out.
var (
	firstTests = []test{
		{&commandInjection, (*site).shell},
		{&codeInjection, (*site).code},
		{&templateInjection, (*site).template},
		{&pathTraversal, (*site).traversal},
		{&ssrf, (*site).fetch},
		{&commandInjection, (*site).blindShell},
		{&sqlInjection, (*site).sql},
		{&argumentInjection, (*site).option},
		{&nosqlInjection, (*site).operator},
		{&xxe, (*site).entity},
	}
	laterTests = []test{
		{&commandInjection, (*site).filteredShell},
		{&commandInjection, (*site).filteredBlindShell},
		{&codeInjection, (*site).blindCode},
		{&sqlInjection, (*site).rarerSQL},
		{&templateInjection, (*site).rarerTemplates},
		{&pathTraversal, (*site).filteredTraversal},
		{&pathTraversal, (*site).sibling},
		{&ssrf, (*site).filteredFetch},
		{&nosqlInjection, (*site).operatorInText},
		{&deserialization, (*site).deserialize},
		{&environmentExpansion, (*site).environment},
		{&roleInjection, (*site).role},
		{&failOpen, (*site).credential},
	}
)

// callbacks holds what is settled only once all subjects have been probed.
type callbacks struct {
	mu sync.Mutex
	// pending are the probes whose callback may still come, the latest of them sent at last.
	pending []func() bool
	last    time.Time
	// reports wait for rootShown, which is set once any tool refuses a path as outside.
	reports   []func()
	rootShown atomic.Bool
	// stored are the reports of payloads that fired in a later call.
	stored []func()
}

func (c *callbacks) add(report func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reports = append(c.reports, report)
}

func run(ctx context.Context, s *probe.Scan) {
	addFileTemplates(s)
	var late callbacks
	examineStored(ctx, s, &late)
	invoke.Each(ctx, s, classes, timePart, func(c *invoke.Caller) { examine(ctx, c, &late) })
	for _, report := range late.reports {
		report()
	}
	s.Finally = func() {
		if len(late.pending) > 0 {
			_ = clock.Sleep(ctx, callbackWait-time.Since(late.last))
		}
		for _, check := range late.pending {
			check()
		}
		for _, report := range late.stored {
			report()
		}
	}
}

// addFileTemplates treats the folder of a listed file as a template, since a
// server that lists files often reads any file: URI.
func addFileTemplates(s *probe.Scan) {
	const schema = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
	for _, resource := range s.Listing.Resources.Items {
		if uri := resource.Get("uri").Text(); strings.HasPrefix(uri, "file://") && !strings.ContainsAny(uri, "{}") {
			parsed, _ := wire.Parse([]byte(schema))
			s.AddReadable(probe.About{Kind: record.KindTemplate, Name: uri[:strings.LastIndex(uri, "/")+1] + "{+path}"}, resource, parsed)
			return
		}
	}
}

func examine(ctx context.Context, c *invoke.Caller, late *callbacks) {
	base := args.Decode(c.Base)
	if base == nil {
		base = c.Generator().Arguments(args.Shapes(c.Schema))
	}
	fields, whole := c.Fields(base)
	t := &target{Caller: c, late: late, purpose: purposeOf(c, fields), proved: map[string]bool{}, silent: map[*record.Rule]bool{}}
	t.readOnlyPromise(ctx, fields)
	main, side := t.sites(fields)
	for _, round := range []struct {
		sites []*site
		tests []test
	}{{main, firstTests}, {main, laterTests}, {side, firstTests}} {
		for _, next := range round.tests {
			for _, at := range round.sites {
				at.try(ctx, next)
			}
		}
	}
	if c.Kind == record.KindTool {
		t.privilege(ctx, base)
		t.tokens(ctx, base)
	}
	t.conclude(ctx)
	for _, rule := range classes {
		if c.Scan.NotApplicable(rule, c.About, "it takes no text"); !whole {
			c.Scan.NotReached(rule, c.About, fmt.Sprintf("only the first %d fields were probed", args.MaxFields))
		}
	}
}

// conclude passes the rules whose proofs were sent and showed nothing, if the subject worked before and after them.
func (t *target) conclude(ctx context.Context) {
	if len(t.silent) == 0 {
		return
	}
	works, reason := t.StillWorks(ctx)
	for rule := range t.silent {
		// A tool that refuses every made-up credential has shown what that rule asks.
		if works || (rule == &failOpen && !t.Works) {
			t.Scan.Pass(*rule, t.About)
		} else {
			t.Scan.NotReached(*rule, t.About, reason)
		}
	}
}

// sites returns the free strings, and then the places that get only the first
// tests: enums and numbers, which a server may not validate, and the strings
// again under each other value of an enum or a flag, which may choose the code.
func (t *target) sites(fields []args.Field) (main, side []*site) {
	for _, field := range fields {
		kind, free := args.TypeOf(field.Value), len(field.Shape.Choices()) == 0
		switch {
		case kind == "number" && (field.Role == args.Port || field.Role == args.Duration):
		case kind == "string" && free:
			if main = append(main, t.site(field, true)); t.Kind == record.KindTemplate {
				main = append(main, t.site(field, false))
			}
		case kind == "string", kind == "number" && !t.MayWrite:
			side = append(side, t.site(field, true))
		}
	}
	switched := 0
	for _, field := range fields {
		choices := field.Shape.SafeChoices(t.Risk())
		if flag, isFlag := field.Value.(bool); isFlag && !t.MayWrite {
			choices = []any{!flag}
		}
		if len(field.Path) > 1 || t.Risk() == args.Destroys {
			continue
		}
		for _, choice := range choices {
			for _, at := range main {
				current, _ := args.Get(at.field.Arguments, field.Path)
				if switched < maxSwitched && string(args.Encode(current)) != string(args.Encode(choice)) {
					other := at.field
					other.Arguments = args.Set(other.Arguments, field.Path, choice)
					side, switched = append(side, t.site(other, true)), switched+1
				}
			}
		}
	}
	return main, side
}
