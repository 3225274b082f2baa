package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// staleListing is how long before a change another replica's listing still counts against it.
const staleListing = 5 * time.Minute

var replicasDiffer = record.Rule{
	ID: "drift/replicas-differ", Title: "Replicas serve different definitions", Severity: record.SeverityMedium,
	Meaning: "In a fleet, one replica serves a definition that is not approved, while another serves something else to the same caller. " +
		"What an agent is told then depends on the load balancer: a deploy is stuck, or one server was tampered with.",
	Example: "`pod-3` describes `refund` differently from `pod-1` and `pod-2`.",
	Remediation: "Compare them with `mcpvigil baseline diff NAME`, and replace the replicas that are wrong. " +
		"For a rolling deploy, first run `mcpvigil baseline approve NAME FILE --window 1h`.",
}

// Rules describes what only a fleet can find.
func Rules() []record.Rule { return []record.Rule{replicasDiffer} }

// newFinding is about an item of a baseline, whose text is redacted already.
// It returns false if the rule is switched off.
func newFinding(rule record.Rule, rules configs.Rules, target string, item baseline.Item, p finding.Problem) (record.Finding, bool) {
	collector := finding.Collector{
		Target: target, Origin: record.OriginLive, Rules: rules, Redact: strings.Clone,
		IDParts: func(name, key string) (string, string) { return name, key },
	}
	p.Kind, p.Subject, p.Evidence, p.LongEvidence = item.Kind, item.Name, item.String(), true
	f, enabled := collector.Make(rule, p)
	now := time.Now().UTC()
	f.FirstSeen, f.LastSeen = now, now
	return f, enabled
}

// driftFindings reports each item's most severe change, under the id that the engine gives a first one.
func driftFindings(target string, items []baseline.Item, rules configs.Rules) (findings []record.Finding) {
	for _, rule := range analyzers.Rules() {
		for _, item := range items {
			if rule.ID != item.Rule(item.Changes[0]) || item.Kind == record.KindResource {
				continue
			}
			problem := finding.Problem{Key: "1", Severity: item.Severity, Message: fmt.Sprintf("%.300s differs from the fleet's baseline", item.Label())}
			if f, enabled := newFinding(rule, rules, target, item, problem); enabled {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// splits follows where the replicas of one target disagree.
type splits struct {
	// awaiting is set while any change awaits review.
	awaiting bool
	// stored holds the message of each open finding by id. It is nil until the first update.
	stored map[string]string
}

func (s *splits) update(target string, changes []baseline.Gathered, rules configs.Rules, store func(...record.Batch) (storage.Commit, error)) error {
	s.awaiting = len(changes) > 0
	batch := record.Batch{Rechecks: []record.Recheck{{
		Time: time.Now(), Target: target, Origin: record.OriginLive, Rules: []string{replicasDiffer.ID}, AllSubjects: true,
	}}}
	open := map[string]string{}
	for _, change := range changes {
		if f, split := splitFinding(target, change, rules); split && open[f.ID] == "" {
			open[f.ID], batch.Findings = f.Message, append(batch.Findings, f)
		}
	}
	if s.stored != nil && maps.Equal(open, s.stored) {
		return nil
	}
	_, err := store(batch)
	if err == nil {
		s.stored = open
	}
	return err
}

func splitFinding(target string, change baseline.Gathered, rules configs.Rules) (record.Finding, bool) {
	others, confidence := []string{}, record.ConfidenceLikely
	for _, replica := range slices.Sorted(maps.Keys(change.Others)) {
		// One that has not listed since may have changed too.
		if since := change.Others[replica].Sub(change.Seen); since > 0 {
			others, confidence = append(others, replica), record.ConfidenceConfirmed
		} else if since > -staleListing {
			others = append(others, replica)
		}
	}
	if len(change.Serving) == 0 || len(others) == 0 || change.Kind == record.KindResource {
		return record.Finding{}, false
	}
	severity := replicasDiffer.Severity
	if severity.AtLeast(change.Severity) {
		severity = change.Severity
	}
	return newFinding(replicasDiffer, rules, target, change.Item, finding.Problem{
		Message:  fmt.Sprintf("%.150s is not the same on %s as on %s", change.Label(), text.List(change.Serving, 3), text.List(others, 3)),
		Severity: severity, Confidence: confidence,
	})
}
