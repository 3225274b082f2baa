package admin

import (
	"net/http"

	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/base/version"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// Status describes the monitor itself.
type Status struct {
	Version string         `json:"version"`
	Store   database.Stats `json:"store"`
	// Gaps are where the recording is incomplete, newest first.
	Gaps []record.Gap `json:"gaps"`
}

func (a api) status(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	gaps, err := a.Monitor.Store().Gaps("")
	return Status{version.String(), a.Monitor.Store().Stats(), orEmpty(gaps)}, err
}

func (a api) reload(r *http.Request) (any, error) {
	if a.Reload == nil {
		return nil, monitor.ErrNoDaemon
	}
	if err := a.Reload(actorOf(r)); err != nil {
		return nil, &Error{http.StatusUnprocessableEntity, "the old config still runs: " + err.Error()}
	}
	return TargetList{a.Monitor.Targets()}, nil
}

// AuditPage is one page of the audit log, newest first.
type AuditPage struct {
	Entries []state.AuditEntry `json:"entries"`
	// Next, if set, is the before of the next page.
	Next uint64 `json:"next,omitempty"`
}

func (a api) auditLog(r *http.Request) (any, error) {
	p := paramsOf(r)
	before, limit := p.number("before", 0), p.limit(100, 10_000)
	if err := p.check(); err != nil {
		return nil, err
	}
	entries, err := a.Monitor.Store().AuditLog(before, limit)
	page := AuditPage{Entries: orEmpty(entries)}
	if len(entries) == limit {
		page.Next = entries[limit-1].ID
	}
	return page, err
}

type ruleList struct {
	Rules []record.Rule `json:"rules"`
}

func (api) rules(*http.Request) (any, error) { return ruleList{rules.All()}, nil }

func (a api) fleet(*http.Request) (any, error) { return a.Monitor.Fleet() }
