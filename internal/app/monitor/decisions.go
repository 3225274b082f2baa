package monitor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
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
