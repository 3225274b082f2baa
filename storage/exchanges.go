package storage

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage/internal/traffic"
)

const (
	defaultPageSize = 100
	maxPageSize     = 10_000
	maxPoints       = 2000
)

// Query selects exchanges. Fields left at zero select everything.
type Query struct {
	Target string
	// Origin is live by default. AnyOrigin overrides it.
	Origin    record.Origin
	AnyOrigin bool
	Method    string
	// Name is the tool, prompt, resource URI or task id.
	Name      string
	Outcome   record.Outcome
	Session   string
	Operation string
	Replica   string
	// Since and Until bound when an exchange began. Until is excluded.
	Since time.Time
	Until time.Time
	// Text is sought in the messages, method, name and error, whatever its case
	// and JSON escapes. It reads every block that the other fields leave.
	Text string
	// MinDuration selects slow calls, which standing streams are not.
	MinDuration time.Duration
	// Before and After bound the ids, and are both excluded.
	Before uint64
	After  uint64
	// OldestFirst is the order for export and follow. After implies it.
	OldestFirst bool
	// Limit is the most that a page holds: 100 by default, 10,000 at most.
	Limit int
}

// Page is part of a query's answer. One with large messages ends before the limit.
type Page struct {
	Exchanges []*record.Exchange
	// More says that further matches are stored.
	More bool
	// Next continues the query: as Before, or as After when the oldest come
	// first. In that order it is set on the last page too, to follow new traffic.
	Next uint64
	// Latest is the newest id in the store, matching or not.
	Latest uint64
}

// Exchanges returns one page of the exchanges that match, in the order in which
// they were stored, newest first by default.
func (s *Store) Exchanges(query Query) (Page, error) {
	query.OldestFirst = query.OldestFirst || query.After > 0
	query.Limit = pageSize(query.Limit)
	page, err := s.traffic.Search(traffic.Query(query))
	return Page(page), err
}

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultPageSize
	}
	return min(limit, maxPageSize)
}

// Exchange returns one exchange of any origin, or ErrNotFound.
func (s *Store) Exchange(id uint64) (*record.Exchange, error) {
	page, err := s.Exchanges(Query{AnyOrigin: true, After: id - 1, Before: id + 1, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(page.Exchanges) == 0 || page.Exchanges[0].ID != id {
		return nil, fmt.Errorf("exchange %d: %w", id, ErrNotFound)
	}
	return page.Exchanges[0], nil
}

// Point counts the live requests that began in one step of a series.
type Point struct {
	Time   time.Time `json:"time"`
	Calls  int64     `json:"calls"`
	Errors int64     `json:"errors"`
	// Latencies leave out standing streams. The quantiles are right to within a tenth.
	MeanMS float64 `json:"mean_ms"`
	P50MS  float64 `json:"p50_ms"`
	P95MS  float64 `json:"p95_ms"`
}

// Series returns a point for every step from since until now, for one target or,
// with an empty name, for all. The step is rounded up to a multiple of ten
// seconds, and further if there would be over 2,000 points.
func (s *Store) Series(target string, since time.Time, step time.Duration) ([]Point, error) {
	now, epoch := time.Now(), time.Unix(0, 0).UTC()
	span := min(max(now.Sub(since), 0), now.Sub(epoch))
	step = min(max(step, span/(maxPoints-2), 1), now.Sub(epoch))
	step = (step + traffic.Resolution - 1).Truncate(traffic.Resolution)
	start := epoch.Add((now.Sub(epoch) - span).Truncate(step))

	tallies := make([]traffic.Tally, now.Sub(start)/step+1)
	if err := s.traffic.Series(target, start, step, tallies); err != nil {
		return nil, err
	}
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	points := make([]Point, len(tallies))
	for i := range tallies {
		tally := &tallies[i]
		points[i] = Point{
			Time: start.Add(time.Duration(i) * step), Calls: tally.Calls, Errors: tally.Errors,
			MeanMS: milliseconds(tally.Mean()), P50MS: milliseconds(tally.Quantile(0.5)), P95MS: milliseconds(tally.Quantile(0.95)),
		}
	}
	return points, nil
}

// Gaps lists where a target's recording, or with an empty name anyone's, is
// incomplete, newest first. The last 1,000 gaps are kept.
func (s *Store) Gaps(target string) ([]record.Gap, error) {
	gaps, err := s.state.Gaps()
	return slices.DeleteFunc(gaps, func(gap record.Gap) bool { return target != "" && gap.Target != target }), stateError(s.dir, err)
}
