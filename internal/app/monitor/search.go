package monitor

import (
	"context"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/app/usage"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/record"
)

// redactor hashes as the engines of this data folder do.
func (m *Monitor) redactor() (*redact.Redactor, error) {
	key, err := datadir.Key(m.dir)
	if err != nil {
		return nil, err
	}
	return redact.NewWithPatterns(key, m.Config().Rules.Redact)
}

// SelectUser reads how a person names a caller; see caller.Select.
func (m *Monitor) SelectUser(who string) (caller.Selector, error) {
	redactor, err := m.redactor()
	if err != nil {
		return nil, err
	}
	selector, err := caller.Select(who, redactor.Hash)
	if err != nil {
		return nil, kindError{ErrInvalid, err.Error()}
	}
	return selector, nil
}

// RedactedForms returns what the recording holds in place of a text that is, or contains, a secret or personal data.
func (m *Monitor) RedactedForms(text string) ([]string, error) {
	redactor, err := m.redactor()
	if text == "" || err != nil {
		return nil, err
	}
	// A value that only its label gave away looks harmless alone, so its hash is sought under any kind.
	forms := []string{":" + redactor.Hash(strings.TrimSpace(text)) + "]"}
	if redacted := redactor.Text(text); redacted != text {
		forms = append(forms, redacted)
	}
	return forms, nil
}

// Usage measures how the tools of one target, or of all, are used.
func (m *Monitor) Usage(ctx context.Context, query usage.Query) (usage.Usage, error) {
	m.Settle(ctx)
	if query.Targets = m.targetNames(); query.Target != "" {
		if err := m.CheckTarget(query.Target); err != nil {
			return usage.Usage{}, err
		}
		query.Targets = []string{query.Target}
	}
	query.Approved = func(target string) (definitions [][]byte) {
		if approved, err := baseline.Load(baseline.Path(m.dir, target)); err == nil {
			for _, tool := range approved.Definitions(record.KindTool) {
				definitions = append(definitions, tool.JSON)
			}
		}
		return definitions
	}
	return usage.Measure(ctx, m.store.DB, query)
}
