package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// Baseline returns a target's approved surface.
func (m *Monitor) Baseline(name string) (*baseline.Baseline, error) {
	if err := m.CheckTarget(name); err != nil {
		return nil, err
	}
	approved, err := baseline.Load(baseline.Path(m.dir, name))
	return approved, explainMissing(name, err)
}

// Review returns the changes of a target that await approval.
func (m *Monitor) Review(name string) (baseline.Pending, error) {
	if err := m.CheckTarget(name); err != nil {
		return baseline.Pending{}, err
	}
	pending, err := baseline.Review(baseline.Path(m.dir, name), m.Config().Targets[name].Drift)
	return pending, explainMissing(name, err)
}

// Approve changes a target's baseline, and resolves the findings that this settles.
func (m *Monitor) Approve(ctx context.Context, actor string, approval baseline.Approval) (baseline.Approved, error) {
	name := approval.Target
	// A file may be approved for a target that has yet to be seen, so that nothing is learnt on trust.
	if err := m.CheckTarget(name); err != nil && (approval.Ahead == nil || naming.CheckTarget(name) != nil) {
		return baseline.Approved{}, err
	}
	m.Settle(ctx)
	approval.Drift = m.Config().Targets[name].Drift
	approved, err := baseline.Approve(baseline.Path(m.dir, name), approval)
	if err != nil {
		return approved, explainMissing(name, err)
	}
	m.audit(state.AuditEntry{Actor: actor, Action: "baseline approved", Target: name, Subject: approved.Version, Detail: describeApproval(approved)})
	overrideErr := enforce.NoteApproval(m.dir, name, approved.Items)
	if err := m.appendOwn(record.Batch{Rechecks: approved.Rechecks}); err != nil {
		return approved, fmt.Errorf("the baseline is approved, but its findings stay open until the next listing: %w", err)
	}
	if overrideErr != nil {
		return approved, fmt.Errorf("the baseline is approved, but what is poisoned in it stays blocked: %w", overrideErr)
	}
	return approved, nil
}

// appendOwn stores a batch that the monitor itself made.
func (m *Monitor) appendOwn(batch record.Batch) error {
	m.own.Lock()
	defer m.own.Unlock()
	if m.own.writer == "" {
		m.own.writer = rand.Text()
	}
	m.own.sequence++
	batch.Writer, batch.Sequence = m.own.writer, m.own.sequence
	_, err := m.append(batch)
	return err
}

func describeApproval(approved baseline.Approved) string {
	const shown = 10
	var parts []string
	for _, item := range approved.Items[:min(len(approved.Items), shown)] {
		parts = append(parts, item.Label())
	}
	if more := len(approved.Items) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	if !approved.RolloutEnds.IsZero() {
		parts = append(parts, "rollout until "+approved.RolloutEnds.Format(time.RFC3339))
	}
	return strings.Join(parts, ", ")
}

func explainMissing(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return kindError{ErrNotFound, fmt.Sprintf("%s has no baseline yet; it is learnt from the first complete listing that passes", name)}
	}
	return err
}

func (m *Monitor) approvedTools(name string) (tools []string) {
	approved, err := baseline.Load(baseline.Path(m.dir, name))
	if err != nil {
		return nil
	}
	for _, tool := range approved.Definitions(record.KindTool) {
		tools = append(tools, tool.Name)
	}
	return tools
}
