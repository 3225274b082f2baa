package finding

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpvigil/mcpvigil/record"
)

// maxChecks bounds the table. Further subjects count as their kind as a whole.
const maxChecks = 200_000

type checkKey struct {
	rule    string
	kind    record.Kind
	subject string
}

// A failure outranks a skip, and a skip a pass: what was only partly tested is not safe.
var statusRank = map[record.Status]int{
	record.StatusNotApplicable: 1, record.StatusPassed: 2, record.StatusNotReached: 3, record.StatusFailed: 4,
}

// Check records how a rule came out on a subject, unless it is switched off.
// The subject is as Name returns it. The highest-ranking status is kept.
func (c *Collector) Check(ruleID string, kind record.Kind, subject string, status record.Status, reason string) {
	key := checkKey{ruleID, kind, subject}
	if _, known := c.checks[key]; !known && len(c.checks) >= maxChecks {
		key.subject = ""
	}
	if statusRank[status] <= statusRank[c.checks[key].Status] || c.Rules.Disabled(ruleID) {
		return
	}
	if c.checks == nil {
		c.checks = map[checkKey]record.Check{}
	}
	c.checks[key] = record.Check{
		Rule: ruleID, Target: c.Target, Kind: kind, Subject: key.subject, Status: status, Reason: Excerpt(c.Redact(reason), "", MaxMessage),
	}
}

// Retry forgets that a check was not reached, so that a later attempt can pass it.
func (c *Collector) Retry(ruleID string, kind record.Kind, subject string) {
	if key := (checkKey{ruleID, kind, subject}); c.checks[key].Status == record.StatusNotReached {
		delete(c.checks, key)
	}
}

// Checks returns the checks, merged with any others, in order of rule and subject.
func (c *Collector) Checks(others ...record.Check) []record.Check {
	merged := make(map[checkKey]record.Check, len(c.checks))
	maps.Copy(merged, c.checks)
	for _, check := range others {
		if key := (checkKey{check.Rule, check.Kind, check.Subject}); statusRank[check.Status] > statusRank[merged[key].Status] {
			merged[key] = check
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b record.Check) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
}
