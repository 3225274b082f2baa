package investigate

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// Paging says where a page lies in the recording.
type Paging struct {
	// More says that the search can go on, from Next: as before, or as after when the oldest come first.
	More bool   `json:"more"`
	Next uint64 `json:"next"`
	// Latest is the newest id in the store, from which to follow new traffic.
	Latest uint64 `json:"latest"`
	// Searched is the share of the recording that the search has passed, from 0 to 1.
	Searched float64 `json:"searched"`
	// Anchor is the exchange that the page was asked to lie around, and Newer says that it may have later matches.
	Anchor uint64 `json:"anchor,omitempty"`
	Newer  bool   `json:"newer,omitempty"`
}

// PagingOf describes a page that the store found.
func PagingOf(found traffic.Found) Paging {
	return Paging{More: found.More, Next: found.Next, Latest: found.Latest, Searched: found.Searched}
}

// RowList is one page of exchanges, without their bodies.
type RowList struct {
	Rows []Row `json:"rows"`
	Paging
}

// List returns the matches, or if around is not 0, that exchange among the nearest of them.
func List(ctx context.Context, db *database.DB, filter traffic.Filter, around uint64) (RowList, error) {
	exchanges, paging, err := page(ctx, db, filter, around)
	return RowList{rowsOf(db, exchanges), paging}, err
}

func page(ctx context.Context, db *database.DB, filter traffic.Filter, around uint64) ([]*record.Exchange, Paging, error) {
	filter.WithoutMedia, filter.Describe = true, true
	if around == 0 {
		found, err := db.Find(ctx, filter)
		return found.Exchanges, PagingOf(found), err
	}
	anchor, err := Exchange(ctx, db, around)
	if err != nil {
		return nil, Paging{}, err
	}
	filter.Origin, filter.Limit = anchor.Origin, max(filter.Limit/2, 1)
	filter.After, filter.Before, filter.OldestFirst = around, 0, true
	newer, err := db.Find(ctx, filter)
	if err != nil {
		return nil, Paging{}, err
	}
	filter.After, filter.Before, filter.OldestFirst = 0, around, false
	older, err := db.Find(ctx, filter)
	paging := PagingOf(older)
	paging.Anchor, paging.Newer, paging.Latest = around, newer.More, newer.Latest
	slices.Reverse(newer.Exchanges)
	return slices.Concat(newer.Exchanges, []*record.Exchange{anchor}, older.Exchanges), paging, err
}

func only(id uint64) traffic.Filter {
	return traffic.Filter{Query: traffic.Query{AnyOrigin: true, After: id - 1, Before: id + 1, Limit: 1}, Describe: true}
}

// Exchange returns one exchange of any origin, or state.ErrNotFound.
func Exchange(ctx context.Context, db *database.DB, id uint64) (*record.Exchange, error) {
	found, err := db.Find(ctx, only(id))
	if err != nil {
		return nil, err
	}
	if len(found.Exchanges) == 0 || found.Exchanges[0].ID != id {
		return nil, fmt.Errorf("exchange %d: %w", id, state.ErrNotFound)
	}
	return found.Exchanges[0], nil
}
