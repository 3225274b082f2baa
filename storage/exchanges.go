package storage

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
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
	query.Limit = database.PageSize(query.Limit)
	page, err := s.traffic.Search(traffic.Query(query))
	return Page(page), err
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

// Gaps lists where a target's recording, or with an empty name anyone's, is
// incomplete, newest first. The last 1,000 gaps are kept.
func (s *Store) Gaps(target string) ([]record.Gap, error) {
	gaps, err := s.state.Gaps()
	return slices.DeleteFunc(gaps, func(gap record.Gap) bool { return target != "" && gap.Target != target }), err
}
