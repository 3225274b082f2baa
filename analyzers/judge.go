package analyzers

import (
	"runtime/debug"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

// subject is what a hook is judging.
type subject struct {
	kind record.Kind
	name string
}

// run calls one hook. A rule that panics has not checked anything.
func (e *Engine) run(r *activeRule, revision record.Revision, name string, hook func(*rule.Pass)) (pass *rule.Pass) {
	pass = &e.pass
	pass.Revision, pass.RuleState = revision, &r.memory
	pass.Problems, pass.Skips, pass.DidCheck = nil, nil, false
	defer func() {
		if recover() != nil {
			e.notePanic(r, name)
		}
	}()
	hook(pass)
	return pass
}

func (e *Engine) notePanic(r *activeRule, name string) {
	// The panic's value may quote traffic, so only the stack is logged, and
	// ever more rarely, since the same input may come with every call.
	if r.panics++; r.panics&(r.panics-1) == 0 {
		e.options.Logger.Error("a rule panicked", "rule", r.ID, "target", e.options.Target, "times", r.panics, "stack", string(debug.Stack()))
	}
	if e.options.OnPanic != nil {
		e.options.OnPanic(r.ID)
	}
	e.pass.NotReached(name, "the rule failed")
}

func (e *Engine) judgeExchange(out *Judgement, ex *rule.Exchange, now time.Time) {
	about := e.subjectOf(ex)
	e.pass.Revision = ex.Revision
	for left := e.plan(ex.Method, ex.Revision); len(left) > 0; {
		ran := e.runUntilReport(left, ex, about.name)
		r := left[ran-1]
		e.collect(out, r, &e.pass, about, record.LifetimeEvent, now)
		e.noteChecks(r, &e.pass, about, e.pass.DidCheck)
		left = left[ran:]
	}
}

// runUntilReport is run for one rule after another, up to the first whose pass
// must be looked at. Most report nothing, so they share one recover.
func (e *Engine) runUntilReport(rules []*activeRule, ex *rule.Exchange, name string) (ran int) {
	pass := &e.pass
	pass.Problems, pass.Skips = nil, nil
	defer func() {
		if recover() != nil {
			e.notePanic(rules[ran-1], name)
		}
	}()
	for _, r := range rules {
		ran++
		pass.RuleState, pass.DidCheck = &r.memory, false
		if r.Exchange(pass, ex); len(pass.Problems)+len(pass.Skips) > 0 || e.options.TrackChecks {
			break
		}
	}
	return ran
}

func (e *Engine) subjectOf(ex *rule.Exchange) subject {
	// A scan makes a name up to test the server, and it differs from run to run.
	if ex.Method == "tools/call" && ex.Tool == nil && ex.Origin == record.OriginScan {
		if _, listedWhole := e.listings.tool(e.listings.viewOf(ex), ex.Name); listedWhole {
			return subject{kind: record.KindServer}
		}
	}
	switch ex.Method {
	case "tools/call":
		return subject{record.KindTool, ex.Name}
	case "prompts/get":
		return subject{record.KindPrompt, ex.Name}
	case "resources/read":
		return subject{record.KindResource, ex.Name}
	}
	if ex.Task.Name != "" {
		return subject{record.KindTool, ex.Task.Name}
	}
	return subject{kind: record.KindServer}
}

// verdict is what the Definition hooks found, kept with the definition.
type verdict struct {
	subject    string
	byRevision map[record.Revision][]record.Finding // the unknown ones share an entry
	// incomplete is set if a rule panicked, so that its silence resolves nothing.
	incomplete bool
}

func (e *Engine) judgeDefinition(def *rule.Definition, revision record.Revision) []record.Finding {
	if !revision.Known() {
		revision = ""
	}
	v := rule.Recall[verdict](&def.Memory)
	if findings, judged := v.byRevision[revision]; judged {
		return findings
	}
	if v.byRevision == nil {
		v.subject, v.byRevision = e.subjectName(def.Name), map[record.Revision][]record.Finding{}
	}
	about := subject{def.Kind, def.Name}
	var findings []record.Finding
	for _, r := range e.rules {
		if r.Definition == nil || !r.covers(def.Kind) || !r.appliesTo(revision) {
			continue
		}
		panics := r.panics
		pass := e.run(r, revision, def.Name, func(p *rule.Pass) { r.Definition(p, def) })
		v.incomplete = v.incomplete || r.panics != panics
		findings = append(findings, e.findingsOf(r, pass, about, record.LifetimeState)...)
		e.noteChecks(r, pass, about, true)
	}
	v.byRevision[revision] = findings
	return findings
}

func (e *Engine) judgeListing(out *Judgement, listed *page, now time.Time) {
	listing, revision := &listed.Listing, listed.View.Revision
	for _, def := range listed.Own {
		e.emit(out, e.judgeDefinition(def, revision), now)
	}
	if !listed.WorthJudgingWhole() {
		return
	}
	// The look began with the first page, whose findings must stay open.
	recheck := record.Recheck{Time: listed.Began, Target: e.options.Target, Origin: e.options.Origin, Kind: listing.Kind}
	about := subject{kind: listing.Kind}
	for _, r := range e.rules {
		if (r.Definition == nil && r.Listing == nil) || !r.covers(listing.Kind) || !r.appliesTo(revision) {
			continue
		}
		panics := r.panics
		if r.Listing != nil {
			pass := e.run(r, revision, "", func(p *rule.Pass) { r.Listing(p, listing) })
			e.collect(out, r, pass, about, record.LifetimeState, now)
			e.noteChecks(r, pass, about, listing.Complete)
		}
		if r.panics == panics {
			recheck.Rules = append(recheck.Rules, r.ID)
		}
	}
	if !e.options.Rules.Disabled(notAnalysed.ID) {
		recheck.Rules = append(recheck.Rules, notAnalysed.ID)
	}
	changes := e.judgeChanges(out, listing, listed.session, now)
	if listing.Complete {
		out.Rechecks = append(out.Rechecks, e.rechecks(recheck, listed, changes, now)...)
	}
}
