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
	*pass = rule.Pass{
		Target: e.options.Target, Revision: revision, Recorded: e.options.Recorded,
		Peers: e.peers, RuleState: &r.memory,
	}
	defer func() {
		if recover() == nil {
			return
		}
		// The panic's value may quote traffic, so only the stack is logged.
		e.options.Logger.Error("a rule panicked", "rule", r.ID, "target", e.options.Target, "stack", string(debug.Stack()))
		pass.NotReached(name, "the rule failed")
		if e.options.OnPanic != nil {
			e.options.OnPanic(r.ID)
		}
	}()
	hook(pass)
	return pass
}

func (e *Engine) judgeExchange(out *Judgement, ex *rule.Exchange, rules []*activeRule) {
	about := subjectOf(ex)
	for _, r := range rules {
		if !r.appliesTo(ex.Revision) {
			continue
		}
		pass := e.run(r, ex.Revision, about.name, func(p *rule.Pass) { r.Exchange(p, ex) })
		for _, problem := range pass.Problems {
			e.emit(out, e.finding(r, problem, about, record.LifetimeEvent), ex.Time.Add(ex.Duration))
		}
		e.noteChecks(r, pass, about, pass.DidCheck)
	}
}

func subjectOf(ex *rule.Exchange) subject {
	switch ex.Method {
	case "tools/call":
		return subject{record.KindTool, ex.Name}
	case "prompts/get":
		return subject{record.KindPrompt, ex.Name}
	case "resources/read":
		return subject{record.KindResource, ex.Name}
	}
	return subject{kind: record.KindServer}
}

// verdict is what the Definition hooks found, kept with the definition.
type verdict struct {
	judged   bool
	revision record.Revision
	findings []record.Finding
}

func (e *Engine) judgeDefinition(def *rule.Definition, revision record.Revision) []record.Finding {
	v := rule.Recall[verdict](&def.Memory)
	if v.judged && v.revision == revision {
		return v.findings
	}
	*v = verdict{judged: true, revision: revision}
	about := subject{def.Kind, def.Name}
	for _, r := range e.rules {
		if r.Definition == nil || !r.covers(def.Kind) || !r.appliesTo(revision) {
			continue
		}
		pass := e.run(r, revision, def.Name, func(p *rule.Pass) { r.Definition(p, def) })
		for _, problem := range pass.Problems {
			v.findings = append(v.findings, e.finding(r, problem, about, record.LifetimeState))
		}
		e.noteChecks(r, pass, about, true)
	}
	return v.findings
}

func (e *Engine) judgeListing(out *Judgement, listing *rule.Listing, now time.Time) {
	revision := listing.View.Revision
	recheck := record.Recheck{Time: now, Target: e.options.Target, Origin: e.options.Origin, Kind: listing.Kind}
	for _, def := range listing.Definitions {
		for _, finding := range e.judgeDefinition(def, revision) {
			e.emit(out, finding, now)
		}
		recheck.Subjects = append(recheck.Subjects, e.redactor.Text(def.Name))
	}
	about := subject{kind: listing.Kind}
	for _, r := range e.rules {
		if (r.Definition == nil && r.Listing == nil) || !r.covers(listing.Kind) || !r.appliesTo(revision) {
			continue
		}
		recheck.Rules = append(recheck.Rules, r.ID)
		if r.Listing == nil {
			continue
		}
		pass := e.run(r, revision, "", func(p *rule.Pass) { r.Listing(p, listing) })
		for _, problem := range pass.Problems {
			e.emit(out, e.finding(r, problem, about, record.LifetimeState), now)
		}
		e.noteChecks(r, pass, about, listing.Complete)
	}
	if listing.Complete {
		recheck.Subjects = append(recheck.Subjects, "")
		out.Rechecks = append(out.Rechecks, recheck)
	}
}

func (e *Engine) emit(out *Judgement, finding record.Finding, now time.Time) {
	finding.FirstSeen, finding.LastSeen = now, now
	out.Findings = append(out.Findings, finding)
	e.noteFailure(&finding)
}
