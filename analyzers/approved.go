package analyzers

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// followEvery is how often traffic makes the engine look for approvals.
const followEvery = time.Second

// followedBaseline is the baseline that an engine compares with.
type followedBaseline struct {
	tracker  *baseline.Tracker
	tools    map[string]*rule.Definition // approved tools that were called, parsed once
	followed time.Time
	trouble  string // what was last logged about its files
}

func follow(tracker *baseline.Tracker) *followedBaseline {
	return &followedBaseline{tracker: tracker, tools: map[string]*rule.Definition{}}
}

func openBaseline(options Options) (*followedBaseline, error) {
	ignore, err := baseline.NewIgnore(options.Drift)
	switch shared := private.Get(&options).Tracker; {
	case shared != nil:
		return follow(shared), nil
	case err != nil || options.BaselineFile == "":
		return nil, err
	case options.Learn:
		// A damaged file must not keep a relay from starting: followReviews logs it.
		return follow(baseline.Track(options.BaselineFile, ignore)), nil
	}
	file, err := inputfile.ReadSurface(options.BaselineFile)
	if err != nil {
		return nil, fmt.Errorf("baseline: %w", err)
	}
	return follow(baseline.Against(file.Baseline(), ignore)), nil
}

// learnInMemory makes an engine without a baseline take its first listings for one.
func (e *Engine) learnInMemory() {
	if e.approved == nil {
		ignore, _ := baseline.NewIgnore(e.options.Drift) // New has accepted it
		e.approved = follow(baseline.InMemory(ignore))
	}
}

// tool returns the approved definition of a tool, unless that is in doubt.
func (a *followedBaseline) tool(name string) *rule.Definition {
	stored, settled := a.tracker.Settled(record.KindTool, name)
	if !settled {
		return nil
	}
	if def := a.tools[name]; def != nil && bytes.Equal(def.Value.Raw(), stored.JSON) {
		return def
	}
	if len(a.tools) >= listing.MaxDefinitions {
		clear(a.tools)
	}
	value, _ := wire.Parse(stored.JSON) // the baseline holds only JSON
	a.tools[name] = &rule.Definition{Kind: record.KindTool, Name: name, Value: value}
	return a.tools[name]
}

// judgeChanges compares a listing with the baseline, and returns what awaits review.
func (e *Engine) judgeChanges(out *Judgement, listed *rule.Listing, session string, now time.Time) []baseline.Item {
	if e.approved == nil {
		return nil
	}
	observed := baseline.Listing{
		Kind: listed.Kind, Complete: listed.Complete,
		View:        baseline.NewView(listed.View.Revision, listed.View.Capabilities, e.keyed(listed.View.Identity)),
		Definitions: make([]baseline.Definition, len(listed.Definitions)),
	}
	for i, def := range listed.Definitions {
		stored := rule.Recall[baseline.Definition](&def.Memory)
		if stored.JSON == nil {
			*stored = baseline.Define(def.Kind, def.Value)
		}
		observed.Definitions[i] = *stored
	}
	items, compared := e.approved.tracker.Observe(e.listings.sessions.NoteListing(session, observed))
	if compared {
		e.reportChanges(out, items, listed.Kind, listed.Complete, now)
	}
	return items
}

func (e *Engine) reportChanges(out *Judgement, items []baseline.Item, kind record.Kind, complete bool, now time.Time) {
	for _, r := range e.rules {
		if r.Changes == nil || (r.ID == baseline.RuleResources) != (kind == record.KindResource) {
			continue
		}
		pass := e.run(r, "", "", func(p *rule.Pass) { r.Changes(p, items) })
		e.collect(out, r, pass, subject{kind: kind}, record.LifetimeState, now)
		e.noteChecks(r, pass, subject{kind: kind}, complete)
	}
}

// followReviews resolves the findings of changes that were approved elsewhere.
// A listing that shows no change resolves nothing: another replica may have seen one.
func (e *Engine) followReviews(out *Judgement, now time.Time) {
	e.approved.followed = now
	cleared := e.approved.tracker.Cleared()
	for _, section := range baseline.Sections {
		var names []string
		for _, subject := range cleared {
			if subject.Kind == section.Kind {
				names = append(names, e.subjectName(subject.Name))
			}
		}
		if names != nil {
			slices.Sort(names)
			out.Rechecks = append(out.Rechecks, record.Recheck{
				Time: now, Target: e.options.Target, Origin: e.options.Origin, Kind: section.Kind,
				Rules: slices.Clone(baseline.Rules), Subjects: names,
			})
		}
	}
	trouble := ""
	if err := e.BaselineErr(); err != nil {
		trouble = err.Error()
	}
	if trouble != "" && trouble != e.approved.trouble {
		e.options.Logger.Error("the baseline cannot be used, so drift may go unseen; repair or delete the file",
			"target", e.options.Target, "error", trouble)
	}
	e.approved.trouble = trouble
}

// BaselineErr returns why the baseline's files cannot be read or written just
// now. Unlike the other methods it may be called from any goroutine.
func (e *Engine) BaselineErr() error {
	if e.approved == nil {
		return nil
	}
	return e.approved.tracker.Err()
}
