package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// Report assesses a target from its open findings, its recording and its last scan.
func (m *Monitor) Report(ctx context.Context, name string) (*record.Result, error) {
	m.Settle(ctx)
	target, err := m.Target(name)
	if err != nil {
		return nil, err
	}
	seen, err := m.survey(name, true)
	if err != nil {
		return nil, err
	}
	findings, err := m.store.Findings(storage.FindingQuery{Target: name})
	if err != nil {
		return nil, err
	}
	result := seen.result(target, findings)
	if result.Server != nil {
		result.Server.Address = cmp.Or(target.Address, result.Server.Address)
	}
	return result, nil
}

// level is empty until something has been tested.
func (e *evidence) level(target Target, open []record.Finding) record.TrustLevel {
	if result := e.result(target, open); assess.Tested(result) {
		return result.Trust.Level
	}
	return ""
}

func (e *evidence) result(target Target, open []record.Finding) *record.Result {
	var scan record.Result
	if e.scan != nil {
		scan = *e.scan
	}
	var scannedTools []record.ToolCoverage
	if scan.Coverage != nil {
		scannedTools = scan.Coverage.Tools
	}
	result := &record.Result{
		Command: "report", Target: target.Name, Outages: target.Outages(), Loss: target.Loss, Started: e.from, Finished: time.Now(),
		Coverage: &record.Coverage{Tools: mergeCoverage(e.tools, scannedTools)},
		Findings: withoutRepeats(open),
		Checks:   mergeChecks(slices.Concat(e.checks, scan.Checks), open),
	}
	// Agents rarely list all that a scan does, so the fuller picture wins.
	if result.Surface = e.surface; scan.Surface != nil && (e.surface == nil || len(scan.Surface.Listed) > len(e.surface.Listed)) {
		result.Surface = scan.Surface
	}
	result.Probing = scan.Probing
	if server := cmp.Or(e.server, scan.Server); server != nil {
		result.Server = new(*server)
	}
	assess.Apply(result, assess.Options{})
	return result
}

type about struct {
	rule    string
	kind    record.Kind
	subject string
}

// fault is what a finding from traffic and one from a scan have in common when they show the same thing.
type fault struct {
	about
	pointer, message string
	side             record.Side
}

func faultOf(f record.Finding) fault {
	return fault{about{f.Rule, f.Kind, f.Subject}, f.Pointer, f.Message, f.Fault}
}

// withoutRepeats drops what a scan found if the traffic showed it too.
func withoutRepeats(findings []record.Finding) []record.Finding {
	live := map[fault]bool{}
	for _, finding := range findings {
		if finding.Origin == record.OriginLive {
			live[faultOf(finding)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f record.Finding) bool {
		return f.Origin == record.OriginScan && live[faultOf(f)]
	})
}

// mergeChecks lets the open findings alone say what fails now. A failure whose
// finding has closed is no evidence either way.
func mergeChecks(checks []record.Check, open []record.Finding) []record.Check {
	merged := map[about]record.Check{}
	for _, check := range checks {
		key := about{check.Rule, check.Kind, check.Subject}
		if check.Status != record.StatusFailed && merged[key].Status != record.StatusPassed {
			merged[key] = check
		}
	}
	for _, f := range open {
		if f.Fault != record.Client {
			merged[about{f.Rule, f.Kind, f.Subject}] = record.Check{Rule: f.Rule, Target: f.Target, Kind: f.Kind, Subject: f.Subject, Status: record.StatusFailed}
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b record.Check) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
}
