package admin

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// Any is the value of a filter that turns its default off.
const Any = "all"

// FindingList is one page of findings, most severe first.
type FindingList struct {
	SchemaVersion int              `json:"schema_version"`
	Findings      []record.Finding `json:"findings"`
	Total         int              `json:"total"`
	// Next is the offset of the next page, if there is one.
	Next int `json:"next,omitempty"`
	// Overflows name the rules that have more findings than are kept.
	Overflows []state.Overflow `json:"overflows,omitempty"`
}

func findingFilter(p *params) storage.FindingQuery {
	return storage.FindingQuery{
		Target: p.text("target"), Rule: p.text("rule"), Subject: p.text("subject"),
		Origin:      oneOf(p, "origin", "", record.OriginLive, record.OriginScan),
		MinSeverity: oneOf(p, "severity", "", record.Severities()...),
	}
}

func (a api) findings(r *http.Request) (any, error) {
	p := paramsOf(r)
	query := findingFilter(p)
	query.State = oneOf(p, "state", record.StateOpen, record.StateOpen, record.StateResolved, record.StateExpired, Any)
	query.AnyState = query.State == Any
	most, waived := oneOf(p, "max_severity", record.SeverityCritical, record.Severities()...), oneOf(p, "waived", "", "true", "false")
	offset, limit := p.number("offset", 0), p.limit(1000, 100_000)
	if err := p.check(); err != nil {
		return nil, err
	}
	a.Monitor.Settle(r.Context())
	all, err := a.Monitor.Store().Findings(query)
	all = slices.DeleteFunc(all, func(f record.Finding) bool {
		return !most.AtLeast(f.Severity) || waived == strconv.FormatBool(f.Waiver == nil)
	})
	start := int(min(offset, uint64(len(all))))
	end := min(start+limit, len(all))
	list := FindingList{SchemaVersion: record.SchemaVersion, Findings: orEmpty(all[start:end]), Total: len(all)}
	if end < len(all) {
		list.Next = end
	}
	for _, overflow := range a.Monitor.Store().Overflows() {
		if query.Target == "" || query.Target == overflow.Target {
			list.Overflows = append(list.Overflows, overflow)
		}
	}
	return list, err
}

// Findings fetches every page of the findings that match a query.
func (c Client) Findings(ctx context.Context, query url.Values) (FindingList, error) {
	query.Set("limit", "0")
	list, err := Get[FindingList](ctx, c, Path(query, "findings"))
	for err == nil && list.Next != 0 {
		var page FindingList
		query.Set("offset", strconv.Itoa(list.Next))
		page, err = Get[FindingList](ctx, c, Path(query, "findings"))
		list.Findings, list.Next = append(list.Findings, page.Findings...), page.Next
	}
	return list, err
}

func (a api) finding(r *http.Request) (any, error) {
	a.Monitor.Settle(r.Context())
	return a.Monitor.Store().Finding(r.PathValue("id"))
}

func (a api) events(r *http.Request) (any, error) {
	p := paramsOf(r)
	query, limit := findingFilter(p), p.limit(1000, state.MaxEvents)
	after := uint64(state.Latest)
	if p.values.Get("after") == "latest" {
		p.text("after")
	} else {
		after = p.number("after", 0)
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	page, err := a.Monitor.Events(after, limit)
	page.Events = slices.DeleteFunc(page.Events, func(e state.Event) bool {
		return (query.Target != "" && query.Target != e.Target) || (query.Subject != "" && query.Subject != e.Subject) ||
			(query.Rule != "" && !state.MatchesRule(query.Rule, e.Rule)) || (query.Origin != "" && query.Origin != e.Origin) ||
			(query.MinSeverity != "" && !e.Severity.AtLeast(query.MinSeverity))
	})
	return page, err
}
