package admin

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
)

const (
	// searchPage is how many exchanges a Search asks for at once, and searchBudget how long it lets that take.
	searchPage   = 2000
	searchBudget = "500ms"
)

// Search pages through the exchanges that match a query, for a client.
type Search struct {
	Client Client
	Query  url.Values
	// Progress is told what share of the recording a search that is not over has passed.
	Progress func(searched float64)
}

func (s Search) path(route, order string, after, before uint64, limit int) string {
	s.Query.Set("order", order)
	s.Query.Set("after", strconv.FormatUint(after, 10))
	s.Query.Set("before", strconv.FormatUint(before, 10))
	s.Query.Set("limit", strconv.Itoa(limit))
	s.Query.Set("budget", searchBudget)
	return Path(s.Query, route)
}

func (s Search) report(page investigate.Paging) {
	if page.More && s.Progress != nil {
		s.Progress(page.Searched)
	}
}

// Newest is the end of a search's matches.
type Newest struct {
	// Rows has the oldest first.
	Rows []investigate.Row
	// Omitted counts older matches. If Uncounted is set there may be more still.
	Omitted   int
	Uncounted bool
	// Latest is the newest id in the store.
	Latest uint64
}

// Newest returns the newest count matches. For a count of 0 it only finds Latest.
func (s Search) Newest(ctx context.Context, count int) (newest Newest, err error) {
	// The first page has few to spare, so that a short listing is quick.
	page, err := Get[investigate.RowList](ctx, s.Client, s.path("traffic", "newest", 0, 0, min(count+1, searchPage)))
	if newest.Latest = page.Latest; err != nil || count == 0 {
		return newest, err
	}
	rows := page.Rows
	for enough := false; page.More && !enough; {
		if enough = len(rows) > count; !enough {
			s.report(page.Paging)
		}
		if page, err = Get[investigate.RowList](ctx, s.Client, s.path("traffic", "newest", 0, page.Next, searchPage)); err != nil {
			return newest, err
		}
		rows = append(rows, page.Rows...)
	}
	newest.Rows = rows[:min(count, len(rows))]
	newest.Omitted, newest.Uncounted = len(rows)-len(newest.Rows), page.More
	slices.Reverse(newest.Rows)
	return newest, nil
}

// Between returns the oldest page of the matches with ids between after and before. A before of 0 is no bound.
func (s Search) Between(ctx context.Context, after, before uint64) (ExchangeList, error) {
	page, err := Get[ExchangeList](ctx, s.Client, s.path("exchanges", "oldest", after, before, searchPage))
	s.report(page.Paging)
	return page, err
}

// RowsBetween is Between without bodies.
func (s Search) RowsBetween(ctx context.Context, after, before uint64) (investigate.RowList, error) {
	page, err := Get[investigate.RowList](ctx, s.Client, s.path("traffic", "oldest", after, before, searchPage))
	s.report(page.Paging)
	return page, err
}
