package probe

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Subject is something that takes arguments: a tool, a prompt or a resource template.
type Subject struct {
	About
	Definition wire.Value
	// Schema is the tool's input schema, or one made from the arguments of a prompt or template.
	Schema wire.Value
	Intent intent.Tool
	// MayWrite is set for every tool that is not clearly read-only.
	MayWrite bool

	// Base is the arguments of the control call, as JSON, or of the best try at one.
	Base []byte
	// Source says where Base came from.
	Source string
	// Control is the text of the control call's reply, and Latency its time.
	Control string
	Latency time.Duration
	// Works is set if the control call succeeded.
	Works bool
	// ControlError says why it did not.
	ControlError string

	// LastCall is set if the server went down for good during a call of this subject.
	LastCall *Problem

	Calls, Successes atomic.Int64

	mu      sync.Mutex
	refusal string
}

// Refusal says why the subject may not be called, or is empty.
func (t *Subject) Refusal() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refusal
}

// Disallow ends all calls to the subject.
func (t *Subject) Disallow(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refusal = cmp.Or(t.refusal, reason)
}

// SetListing takes the tools, prompts and templates of a listing as the subjects to probe.
func (s *Scan) SetListing(listing *Listing) {
	s.Listing = listing
	s.AddTools(listing.Tools)
	for _, definition := range listing.Prompts.Items {
		s.AddReadable(About{record.KindPrompt, definition.Get("name").Text()}, definition, promptSchema(definition))
	}
	for _, definition := range listing.Templates.Items {
		template := definition.Get("uriTemplate").Text()
		s.AddReadable(About{record.KindTemplate, template}, definition, templateSchema(template))
	}
}

// AddTools makes subjects of the tools that are none yet, and returns them. No call may be in flight.
func (s *Scan) AddTools(tools List) (added []*Subject) {
	known, byName := map[string]bool{"": true}, map[string]*Subject{}
	for _, subject := range s.Subjects {
		known[subject.Name] = known[subject.Name] || subject.Kind == record.KindTool
	}
	for _, definition := range tools.Items {
		name := definition.Get("name").Text()
		if known[name] {
			continue
		}
		words := intent.OfTool(definition)
		tool := byName[name]
		if tool == nil {
			tool = &Subject{About: About{record.KindTool, name}, Definition: definition, Schema: definition.Get("inputSchema"), Intent: words}
			byName[name], added = tool, append(added, tool)
		}
		// Of several tools with one name, any may be the one that runs.
		readOnly, _ := words.ReadOnly()
		tool.MayWrite = tool.MayWrite || !readOnly
		tool.Disallow(s.Consent.Refuses(name, words))
	}
	s.Subjects = append(s.Subjects, added...)
	return added
}

// RecheckConsent disallows the tools that were read-only and, by a later listing, may not be.
func (s *Scan) RecheckConsent(tools List) {
	for _, definition := range tools.Items {
		if tool := s.Tool(definition.Get("name").Text()); tool != nil && !tool.MayWrite {
			if readOnly, doubt := intent.OfTool(definition).ReadOnly(); !readOnly {
				tool.Disallow("its definition changed, and now " + doubt)
			}
		}
	}
}

var (
	webTemplate = regexp.MustCompile(`(?i)^https?://`)
	openHost    = regexp.MustCompile(`(?i)^https?://\{\+?(?:host|hostname|domain)\}(?:$|/|\{[/?])`)
)

// AddReadable adds a prompt or a template, unless the name is taken.
func (s *Scan) AddReadable(about About, definition, schema wire.Value) {
	if about.Name == "" || slices.ContainsFunc(s.Subjects, func(t *Subject) bool { return t.About == about }) {
		return
	}
	subject := &Subject{About: about, Definition: definition, Schema: schema}
	if s.Consent.Calls == configs.CallsNone {
		subject.Disallow("no calls are allowed")
	}
	if about.Kind == record.KindTemplate && webTemplate.MatchString(about.Name) && !openHost.MatchString(about.Name) {
		subject.Disallow("its URIs are a web site's, which must get no payload")
	}
	s.Subjects = append(s.Subjects, subject)
}

// Tool returns the listed tool of that name, or nil.
func (s *Scan) Tool(name string) *Subject {
	for _, subject := range s.Subjects {
		if subject.Kind == record.KindTool && subject.Name == name {
			return subject
		}
	}
	return nil
}

// slowCall is the latency from which a subject counts as slow.
const slowCall = 200 * time.Millisecond

// Each runs work on the subjects that may be called, and records the rules as
// not reached on the others. Tools that may write go one at a time, as many
// servers lose data to overlapping writes. Slow subjects go last and together,
// where they hold up and disturb no others.
func (s *Scan) Each(ctx context.Context, subjects []*Subject, rules []record.Rule, work func(*Subject)) {
	var done atomic.Int64
	run := func(subject *Subject) {
		reason := subject.Refusal()
		if reason == "" && ctx.Err() != nil {
			reason = "the scan ended early"
		}
		if reason == "" {
			work(subject)
		} else {
			s.NoneReached(subject.About, "not called: "+reason, rules...)
		}
		s.OnStep(float64(done.Add(1)) / float64(len(subjects)))
	}
	width := s.Limits.Concurrency
	if s.DryRun {
		width = 1
	}
	phase := func(width int, belongs func(*Subject) bool) {
		var workers errgroup.Group
		workers.SetLimit(width)
		for _, subject := range subjects {
			if belongs(subject) {
				workers.Go(func() error {
					run(subject)
					return nil
				})
			}
		}
		_ = workers.Wait() // no lane fails
	}
	phase(width, func(t *Subject) bool { return t.Latency < slowCall && !t.MayWrite && !s.Sequential })
	phase(1, func(t *Subject) bool { return t.Latency < slowCall && (t.MayWrite || s.Sequential) })
	phase(width, func(t *Subject) bool { return t.Latency >= slowCall })
}

// Coverage says how far each tool was reached.
func (s *Scan) Coverage() *record.Coverage {
	coverage := &record.Coverage{Tools: []record.ToolCoverage{}}
	for _, tool := range s.Subjects {
		if tool.Kind != record.KindTool {
			continue
		}
		entry := record.ToolCoverage{Name: s.name(tool.About), Status: record.NotReached, Calls: int(tool.Calls.Load())}
		switch successes, refusal := tool.Successes.Load(), tool.Refusal(); {
		case successes > 0:
			entry.Status, entry.Reason = record.Reached, "with "+tool.Source
			if !tool.Works {
				entry.Reason = "by a probe, though its control call failed: " + tool.ControlError
			}
			if tool.MayWrite {
				entry.Reason += fmt.Sprintf("; %d calls succeeded and may have left things named %s…", successes, s.Marker())
			}
		case refusal != "" && entry.Calls == 0:
			entry.Status, entry.Reason = record.NotAllowed, refusal
		default:
			entry.Reason = cmp.Or(tool.ControlError, "no call was made")
		}
		entry.Reason = s.Scrub(entry.Reason, maxMessage)
		coverage.Tools = append(coverage.Tools, entry)
	}
	return coverage
}
