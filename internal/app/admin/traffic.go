package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/app/usage"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// period reads since and until, in the zone that tz names.
func (p *params) period() (since, until time.Time) {
	now := time.Now().In(cmp.Or(parsed(p, "tz", time.Local, span.Zone), time.Local))
	since = parsed(p, "since", since, func(text string) (time.Time, error) { return span.Moment(text, now, -1) })
	return since, parsed(p, "until", until, func(text string) (time.Time, error) { return span.End(text, since, now) })
}

func parseTrace(given string) (string, error) {
	const digits = 32
	lower := strings.ToLower(strings.TrimSpace(given))
	if id := cmp.Or(caller.TraceID(lower), lower); len(id) == digits && caller.IsHex(id) {
		return id, nil
	}
	return "", fmt.Errorf("%q is not a trace id; write one like 4bf92f3577b34da6a3ce929d0e0e4736, or a whole traceparent", given)
}

// filterOf reads the parameters that every search of the recording takes, and checks that there are no others.
func (a api) filterOf(r *http.Request, p *params) (filter traffic.Filter, err error) {
	filter = traffic.Filter{
		Query: traffic.Query{
			Target: p.text("target"), Method: p.text("method"), Name: p.text("name"), Text: p.text("text"),
			Session: p.text("session"), Operation: p.text("operation"), Replica: p.text("replica"),
			Origin:  oneOf(p, "origin", record.OriginLive, record.OriginLive, record.OriginScan, Any),
			Outcome: oneOf(p, "outcome", "", Outcomes()...), MinDuration: p.span("min_duration", 0),
			Before: p.number("before", 0), After: p.number("after", 0), Limit: p.limit(100, 10_000),
			OldestFirst: oneOf(p, "order", "newest", "newest", "oldest") == "oldest",
		},
		User: parsed(p, "user", nil, a.Monitor.SelectUser), Client: p.text("client"), ClientVersion: p.text("client_version"),
		TraceID: parsed(p, "trace", "", parseTrace), RequestID: strings.Trim(p.text("request_id"), `"`),
		Failed: oneOf(p, "failed", "false", "true", "false") == "true", Budget: p.span("budget", 0), Describe: true,
	}
	filter.AnyOrigin = filter.Origin == Any
	filter.Since, filter.Until = p.period()
	if err := p.check(); err != nil {
		return filter, err
	}
	if filter.Before == 0 {
		a.Monitor.Settle(r.Context())
	}
	if filter.Text != "" {
		filter.Redacted, err = a.Monitor.RedactedForms(filter.Text)
	}
	return filter, err
}

// anchoredFilterOf also reads which exchange a page is to lie around.
func (a api) anchoredFilterOf(r *http.Request) (filter traffic.Filter, around uint64, err error) {
	p := paramsOf(r)
	around, finding := p.number("around", 0), p.text("finding")
	if filter, err = a.filterOf(r, p); err == nil && finding != "" {
		around, err = investigate.ExchangeOf(r.Context(), a.Monitor.Store().DB, finding)
	}
	return filter, around, err
}

func (a api) rows(r *http.Request) (any, error) {
	filter, around, err := a.anchoredFilterOf(r)
	if err != nil {
		return investigate.RowList{}, err
	}
	return investigate.List(r.Context(), a.Monitor.Store().DB, filter, around)
}

func (a api) timeline(r *http.Request) (any, error) {
	filter, around, err := a.anchoredFilterOf(r)
	if err == nil && around == 0 && len(filter.User) == 0 {
		err = invalid("say whose timeline: give user, around or finding")
	}
	if err != nil {
		return investigate.Timeline{}, err
	}
	return investigate.TimelineOf(r.Context(), a.Monitor.Store().DB, filter, around)
}

func (a api) detail(r *http.Request) (any, error) {
	id, err := exchangeID(r)
	if err != nil {
		return nil, err
	}
	return investigate.DetailOf(r.Context(), a.Monitor.Store().DB, id)
}

func (a api) usage(r *http.Request) (any, error) {
	const week = 7 * 24 * time.Hour
	p := paramsOf(r)
	query := usage.Query{Target: p.text("target"), Tool: p.text("name"), User: parsed(p, "user", nil, a.Monitor.SelectUser), Step: p.span("step", 0)}
	since, until := p.period()
	if err := p.check(); err != nil {
		return nil, err
	}
	query.Until = cmp.Or(until, time.Now())
	if query.Since = cmp.Or(since, query.Until.Add(-week)); query.Since.After(query.Until) {
		return nil, invalid("since: %s is after the end of the period; write a time like 7d or 16:45", query.Since.Format(time.RFC3339))
	}
	return a.Monitor.Usage(r.Context(), query)
}

func (a api) erase(r *http.Request) (any, error) {
	var request monitor.ErasureRequest
	if err := readBody(r, &request); err != nil {
		return nil, err
	}
	return a.Monitor.Erase(r.Context(), actorOf(r), request)
}
