package monitor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

const (
	maxReason = 1000
	// maxAuditedNames bounds the definitions that one entry of the audit log names.
	maxAuditedNames = 1000

	// reviewWaiverSpan is how long a decision on poisoned text keeps its finding from paging.
	reviewWaiverSpan = 365 * 24 * time.Hour
)

// Review returns the changes of a target that await a decision.
func (m *Monitor) Review(name string) (baseline.Pending, error) {
	if err := m.CheckTarget(name); err != nil {
		return baseline.Pending{}, err
	}
	pending, err := baseline.Review(baseline.Path(m.dir, name), m.Config().Targets[name].Drift)
	for _, items := range [][]baseline.Item{pending.Items, pending.Rejected} {
		m.markPoison(name, items)
		m.countUsage(name, items)
	}
	return pending, cmp.Or(explainMissing(name, err), m.redactItems(pending.Items, pending.Rejected))
}

// Approve changes a target's baseline, and resolves the findings that this settles.
func (m *Monitor) Approve(ctx context.Context, approval baseline.Approval) (baseline.Approved, error) {
	// A file may be approved for a target that has yet to be seen, so that nothing is learnt on trust.
	if err := m.CheckTarget(approval.Target); err != nil && (approval.Ahead == nil || naming.CheckTarget(approval.Target) != nil) {
		return baseline.Approved{}, err
	}
	return m.decide(ctx, "baseline approved", approval.Request, func(path string, request baseline.Request) (baseline.Approved, error) {
		approval.Request = request
		return baseline.Approve(path, approval)
	})
}

// Reject closes the findings of changes without adopting them.
func (m *Monitor) Reject(ctx context.Context, request baseline.Request) (baseline.Approved, error) {
	if err := m.CheckTarget(request.Target); err != nil {
		return baseline.Approved{}, err
	}
	return m.decide(ctx, "change rejected", request, baseline.Reject)
}

// Undo takes back an approval or a rejection.
func (m *Monitor) Undo(ctx context.Context, request baseline.Request) (baseline.Approved, error) {
	if err := m.CheckTarget(request.Target); err != nil {
		return baseline.Approved{}, err
	}
	undone, err := m.decide(ctx, "decision undone", request, baseline.Undo)
	if err != nil {
		return undone, err
	}
	if err := m.reopenDrift(request.Target, undone.Items); err != nil {
		return undone, fmt.Errorf("the decision is undone, but its findings reopen only at the next listing: %w", err)
	}
	return undone, nil
}

func (m *Monitor) decide(ctx context.Context, action string, request baseline.Request,
	apply func(path string, request baseline.Request) (baseline.Approved, error),
) (baseline.Approved, error) {
	m.Settle(ctx)
	name := request.Target
	request.Drift, request.Reason = m.Config().Targets[name].Drift, text.Clip(redact.Mask(strings.TrimSpace(request.Reason)), maxReason)
	decided, err := apply(baseline.Path(m.dir, name), request)
	if err != nil {
		return decided, explainMissing(name, err)
	}
	if m.live != nil {
		m.live.trackers.For(m.dir, name).Refresh() // so that the very next call is judged by it
	}
	m.markPoison(name, decided.Items)
	what := describeDecision(decided)
	m.audit(state.AuditEntry{
		Actor: request.Actor, Action: action, Target: name, Subject: decided.Version,
		What: what, Reason: request.Reason, Detail: withReason(what, request.Reason),
	})
	if err := cmp.Or(m.appendOwn(record.Batch{Rechecks: decided.Rechecks}), m.followPoison(name, decided.Items)); err != nil {
		return decided, fmt.Errorf("the decision holds, but its findings are not up to date: %w", err)
	}
	return decided, m.redactItems(decided.Items, decided.Rejected)
}

// markPoison marks the items that enforcement would block as poisoned.
func (m *Monitor) markPoison(target string, items []baseline.Item) {
	collector := finding.Collector{Target: target, Origin: record.OriginLive, Rules: m.Config().Rules}
	redactor := redact.New([]byte("review")) // a baseline's texts are without secrets already
	for i, item := range items {
		definition, err := wire.Parse(item.After)
		if err != nil {
			continue // a removal
		}
		switch found, incomplete := poison.Finding(collector, redactor, item.Kind, item.Name, definition); {
		case found != nil && found.Severity.AtLeast(record.SeverityMedium):
			items[i].Poison = found.Message
		case found == nil && incomplete:
			items[i].Poison = "The text is too long to be checked"
		}
	}
}

// followPoison keeps poisoned text from paging once it was rejected or allowed,
// and lets it page again otherwise.
func (m *Monitor) followPoison(target string, items []baseline.Item) error {
	for _, item := range items {
		if item.Poison == "" || item.Decision == nil || item.Reverted {
			continue
		}
		var waiver *record.Waiver
		if d := item.Decision; d.State == baseline.StateRejected || d.AllowsPoison {
			waiver = &record.Waiver{Owner: d.Actor, Reason: enforce.ReviewWaiverPrefix + d.String(), Expires: d.Time.Add(reviewWaiverSpan)}
		}
		findings, err := m.store.Findings(storage.FindingQuery{Target: target, Rule: poison.DefinitionRule.ID, Subject: item.Name})
		for _, f := range findings {
			ours := f.Waiver != nil && strings.HasPrefix(f.Waiver.Reason, enforce.ReviewWaiverPrefix)
			if err == nil && f.Subject == item.Name && f.Kind == item.Kind && (ours || (f.Waiver == nil && waiver != nil)) {
				_, err = m.store.Waive(f.ID, waiver)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func describeDecision(decided baseline.Approved) string {
	var labels []string
	for _, item := range decided.Items {
		label := item.Label()
		if item.Decision != nil && item.Decision.AllowsPoison {
			label += " with its poisoned text"
		}
		labels = append(labels, label)
	}
	detail := text.List(slices.Compact(labels), maxAuditedNames)
	if !decided.RolloutEnds.IsZero() {
		detail += ", rollout until " + decided.RolloutEnds.Format(time.RFC3339)
	}
	return strings.TrimLeft(detail, ", ")
}

func withReason(what, reason string) string {
	if what == "" || reason == "" {
		return what + reason
	}
	return what + ": " + reason
}
