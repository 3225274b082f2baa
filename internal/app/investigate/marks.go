package investigate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// Mark says that an exchange showed a finding. A finding knows only the first
// and the last exchange that showed it, and each of its instances.
type Mark struct {
	ID       string          `json:"id"`
	Rule     string          `json:"rule"`
	Severity record.Severity `json:"severity"`
	Instance string          `json:"instance,omitempty"`
}

type ending struct {
	target string
	nanos  int64
}

// rowsOf describes exchanges, and marks those that showed findings.
func rowsOf(db *database.DB, exchanges []*record.Exchange) []Row {
	rows, byID, byEnd := make([]Row, len(exchanges)), map[uint64]*Row{}, map[ending][]*Row{}
	for i, ex := range exchanges {
		rows[i], byID[ex.ID] = RowOf(ex), &rows[i]
		end := ending{ex.Target, ex.Time.Add(ex.Duration).UnixNano()}
		byEnd[end] = append(byEnd[end], &rows[i])
	}
	db.Findings(func(f *record.Finding) bool {
		mark := func(row *Row, instance string) {
			if row != nil && !slices.ContainsFunc(row.Findings, func(m Mark) bool { return m.ID == f.ID }) {
				row.Findings = append(row.Findings, Mark{f.ID, f.Rule, f.Severity, instance})
			}
		}
		markEnding := func(at time.Time, instance string) {
			for _, row := range byEnd[ending{f.Target, at.UnixNano()}] {
				mark(row, instance)
			}
		}
		for _, in := range f.Instances.All() {
			mark(byID[in.Exchange], in.ID)
			markEnding(in.LastSeen, in.ID)
			if in.Flow != nil {
				mark(byID[in.Flow.Destination.Exchange], in.ID)
				mark(byID[cmp.Or(in.Flow.Data, &in.Flow.Call).Exchange], in.ID)
			}
		}
		markEnding(f.FirstSeen, "")
		markEnding(f.LastSeen, "")
		return false
	})
	for _, row := range rows {
		slices.SortFunc(row.Findings, func(a, b Mark) int {
			return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(a.ID, b.ID))
		})
	}
	return rows
}

// ExchangeOf returns the id of the latest exchange that showed a finding and is still recorded.
func ExchangeOf(ctx context.Context, db *database.DB, findingID string) (uint64, error) {
	f, err := db.Finding(findingID)
	if err != nil {
		return 0, err
	}
	endedAt := func(at time.Time) traffic.Filter {
		return traffic.Filter{Query: traffic.Query{Target: f.Target, Origin: f.Origin, Limit: 1}, Ended: at}
	}
	candidates := []traffic.Filter{endedAt(f.LastSeen)}
	for _, in := range slices.Backward(f.Instances.All()) {
		if in.Exchange != 0 {
			candidates = append(candidates, only(in.Exchange))
		} else if !in.LastSeen.IsZero() {
			// A scan's findings bear the time of its end, and only their instances that of an exchange.
			candidates = append(candidates, endedAt(in.LastSeen))
		}
	}
	for _, filter := range append(candidates, endedAt(f.FirstSeen)) {
		filter.WithoutMedia = true
		if found, err := db.Find(ctx, filter); err != nil {
			return 0, err
		} else if len(found.Exchanges) > 0 {
			return found.Exchanges[0].ID, nil
		}
	}
	return 0, fmt.Errorf("the exchange behind finding %s: %w; it is no longer recorded, or never was", f.ID, state.ErrNotFound)
}
