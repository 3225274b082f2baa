package monitor

import (
	"context"
	"io"

	"github.com/mcpvigil/mcpvigil/internal/store/state"
)

// Backup writes the store to out, with the exchanges that have ended.
func (m *Monitor) Backup(ctx context.Context, actor string, out io.Writer) error {
	m.Settle(ctx)
	m.audit(state.AuditEntry{Actor: actor, Action: "backup started"})
	err := m.store.Backup(out)
	if err != nil {
		m.logger.Warn("the backup failed", "error", err)
	}
	return err
}
