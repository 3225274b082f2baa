package analyzers

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

type checkKey struct {
	rule string
	subject
}

// maxChecks bounds the table. Further subjects count as their kind as a whole.
const maxChecks = 200_000

// checkTable keeps the most telling status of each rule on each subject.
type checkTable map[checkKey]record.Check

// A failure outweighs a skip, and a skip a pass: what was only partly judged is not safe.
var statusWeight = map[record.Status]int{record.StatusPassed: 1, record.StatusNotReached: 2, record.StatusFailed: 3}

func (e *Engine) noteCheck(ruleID string, about subject, status record.Status, reason string) {
	if e.checks == nil {
		e.checks = checkTable{}
	}
	key := checkKey{ruleID, about}
	if _, known := e.checks[key]; !known && len(e.checks) >= maxChecks {
		about.name = ""
		key.subject = about
	}
	if statusWeight[status] > statusWeight[e.checks[key].Status] {
		e.checks[key] = record.Check{
			Rule: ruleID, Target: e.options.Target, Kind: about.kind, Subject: about.name, Status: status, Reason: reason,
		}
	}
}

func (e *Engine) noteChecks(r *activeRule, pass *rule.Pass, about subject, checked bool) {
	if !e.options.TrackChecks {
		return
	}
	for _, skip := range pass.Skips {
		e.noteCheck(r.ID, subject{about.kind, e.checkedName(skip.Subject)}, record.StatusNotReached, e.scrub(skip.Reason))
	}
	if checked && len(pass.Problems) == 0 {
		e.noteCheck(r.ID, subject{about.kind, e.checkedName(about.name)}, record.StatusPassed, "")
	}
}

// checkedName is subjectName for the many rules that ask about one name in turn.
func (e *Engine) checkedName(name string) string {
	if e.lastChecked.name != name {
		e.lastChecked.name, e.lastChecked.redacted = name, e.subjectName(name)
	}
	return e.lastChecked.redacted
}

func (e *Engine) noteFailure(finding *record.Finding) {
	if e.options.TrackChecks && finding.Fault != record.Client {
		e.noteCheck(finding.Rule, subject{finding.Kind, finding.Subject}, record.StatusFailed, "")
	}
}

// Checks returns how each rule came out on each subject so far. It needs
// Options.TrackChecks. A rule that met nothing to judge is left out.
func (e *Engine) Checks() []record.Check {
	return slices.SortedFunc(maps.Values(e.checks), func(a, b record.Check) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
}
