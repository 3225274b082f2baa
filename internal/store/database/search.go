package database

import (
	"context"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
)

// Find returns one page of the exchanges that match. It ends early if ctx does.
func (db *DB) Find(ctx context.Context, filter traffic.Filter) (traffic.Found, error) {
	filter.OldestFirst, filter.Limit = filter.OldestFirst || filter.After > 0, PageSize(filter.Limit)
	return db.traffic.Find(ctx, filter)
}

// EachCall is traffic.File.EachCall.
func (db *DB) EachCall(ctx context.Context, within traffic.Filter, visit func(*traffic.Call)) error {
	return db.traffic.EachCall(ctx, within, visit)
}

// EraseExchanges is traffic.File.Erase.
func (db *DB) EraseExchanges(ids []uint64) error { return db.traffic.Erase(ids) }

// CaptureBy is traffic.File.CaptureBy.
func (db *DB) CaptureBy(capture func(target string) configs.Capture) { db.traffic.CaptureBy(capture) }
