package investigate

import (
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxRelated bounds each search for an exchange's steps.
const maxRelated = 500

// Detail is one exchange in full.
type Detail struct {
	Row      Row             `json:"row"`
	Revision record.Revision `json:"revision,omitempty"`
	Request  *Body           `json:"request"`
	Response *Body           `json:"response"`
	HTTP     *record.HTTP    `json:"http,omitempty"`
	Parent   *record.Parent  `json:"parent,omitempty"`
	// Related are its progress, nested requests and other rounds, oldest first.
	Related []Row `json:"related"`
}

// Body is a message as it was recorded. It is a string, so that no JSON parser
// on the way rounds its numbers or drops a repeated member.
type Body struct {
	Text string `json:"text"`
	// Base64 is set instead if it is not UTF-8.
	Base64  []byte          `json:"base64,omitempty"`
	Size    int             `json:"size"`
	Omitted record.Omission `json:"omitted,omitempty"`
	Time    time.Time       `json:"time,omitzero"`
}

func bodyOf(m *record.Message) *Body {
	switch {
	case m == nil:
		return nil
	case !utf8.Valid(m.Raw):
		return &Body{Base64: m.Raw, Size: m.Size, Time: m.Time}
	}
	return &Body{Text: string(m.Raw), Size: m.Size, Omitted: m.Omitted, Time: m.Time}
}

// DetailOf returns one exchange with all that belongs to it, or state.ErrNotFound.
func DetailOf(ctx context.Context, db *database.DB, id uint64) (Detail, error) {
	ex, err := Exchange(ctx, db, id)
	if err != nil {
		return Detail{}, err
	}
	related, err := relatedTo(ctx, db, ex)
	rows := rowsOf(db, append(related, ex))
	return Detail{rows[len(related)], ex.Revision, bodyOf(ex.Request), bodyOf(ex.Response), ex.HTTP, ex.Parent, rows[:len(related)]}, err
}

func relatedTo(ctx context.Context, db *database.DB, ex *record.Exchange) (related []*record.Exchange, err error) {
	base := traffic.Filter{
		Query:        traffic.Query{Target: ex.Target, Origin: ex.Origin, OldestFirst: true, Limit: maxRelated},
		WithoutMedia: true, Describe: true, Budget: time.Second,
	}
	during, rounds := base, base
	during.User, during.Session = caller.Selector{caller.Of(ex).String()}, ex.Session
	during.Since, during.Until = ex.Time, ex.Time.Add(ex.Duration+1)
	filters := []traffic.Filter{during}
	if rounds.Operation = ex.Operation; ex.Operation != "" {
		filters = append(filters, rounds)
	}
	var own calls
	own.add(ex, 0)
	for _, filter := range filters {
		found, err := db.Find(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, other := range found.Exchanges {
			if _, belongs := own.owner(other); belongs && other.ID != ex.ID {
				related = append(related, other)
			}
		}
	}
	slices.SortFunc(related, byStart)
	return slices.CompactFunc(related, func(a, b *record.Exchange) bool { return a.ID == b.ID }), nil
}
