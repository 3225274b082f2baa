package admin

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// ExchangeList is one page of recorded exchanges.
type ExchangeList struct {
	Exchanges []*record.Exchange `json:"exchanges"`
	More      bool               `json:"more"`
	// Next continues the search: as before, or as after when the oldest come first.
	Next uint64 `json:"next"`
	// Latest is the newest id in the store, from which to follow new traffic.
	Latest uint64 `json:"latest"`
}

// Outcomes lists the ways in which an exchange can end.
func Outcomes() []record.Outcome {
	return []record.Outcome{
		record.OutcomeOK, record.OutcomeToolError, record.OutcomeRPCError, record.OutcomeHTTPError, record.OutcomeTransportError,
		record.OutcomeMalformed, record.OutcomeInputRequired, record.OutcomeCancelled, record.OutcomeBlocked,
	}
}

func (a api) exchanges(r *http.Request) (any, error) {
	p := paramsOf(r)
	query := storage.Query{
		Target: p.text("target"), Method: p.text("method"), Name: p.text("name"), Text: p.text("text"),
		Session: p.text("session"), Operation: p.text("operation"), Replica: p.text("replica"),
		Origin:  oneOf(p, "origin", record.OriginLive, record.OriginLive, record.OriginScan, Any),
		Outcome: oneOf(p, "outcome", "", Outcomes()...),
		Since:   p.moment("since", time.Time{}), Until: p.moment("until", time.Time{}), MinDuration: p.span("min_duration", 0),
		Before: p.number("before", 0), After: p.number("after", 0), Limit: p.limit(100, 10_000),
		OldestFirst: oneOf(p, "order", "newest", "newest", "oldest") == "oldest",
	}
	query.AnyOrigin = query.Origin == Any
	if err := p.check(); err != nil {
		return nil, err
	}
	if query.Before == 0 {
		a.Monitor.Settle(r.Context())
	}
	page, err := a.Monitor.Store().Exchanges(query)
	return ExchangeList{orEmpty(page.Exchanges), page.More, page.Next, page.Latest}, err
}

func (a api) exchange(r *http.Request) (any, error) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return nil, invalid("%q is not an exchange's id, which is a number", r.PathValue("id"))
	}
	return a.Monitor.Store().Exchange(id)
}

// searchPage is how many exchanges a Search asks for at once.
const searchPage = 2000

// Search pages through the exchanges that match a query, for a client.
type Search struct {
	Client Client
	Query  url.Values
}

func (s Search) page(ctx context.Context, order string, after, before uint64, limit int) (ExchangeList, error) {
	s.Query.Set("order", order)
	s.Query.Set("after", strconv.FormatUint(after, 10))
	s.Query.Set("before", strconv.FormatUint(before, 10))
	s.Query.Set("limit", strconv.Itoa(limit))
	return Get[ExchangeList](ctx, s.Client, Path(s.Query, "exchanges"))
}

// Bounds returns the ids between which the newest count matches lie. A count of 0 is all.
func (s Search) Bounds(ctx context.Context, count int) (after, latest uint64, err error) {
	page, err := s.page(ctx, "newest", 0, 0, min(max(count, 1), searchPage))
	latest = page.Latest
	for err == nil && page.More && count > 0 {
		if count -= len(page.Exchanges); count == 0 {
			return page.Exchanges[len(page.Exchanges)-1].ID - 1, latest, nil
		}
		page, err = s.page(ctx, "newest", 0, page.Next, min(count, searchPage))
	}
	return 0, latest, err
}

// Between returns the oldest page of the matches with ids between after and before. A before of 0 is no bound.
func (s Search) Between(ctx context.Context, after, before uint64) (ExchangeList, error) {
	return s.page(ctx, "oldest", after, before, searchPage)
}
