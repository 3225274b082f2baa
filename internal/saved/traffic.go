package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Exchange is one line of a traffic export.
type Exchange struct {
	*record.Exchange
	Line int
}

func isExchange(v wire.Value) bool {
	return !v.Get("jsonrpc").Exists() && (v.Get("request").Exists() || v.Get("response").Exists() || v.Get("outcome").Exists())
}

func (f *File) takeExchange(line located) error {
	ex := new(record.Exchange)
	if err := ex.UnmarshalJSON(line.Raw()); err != nil {
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return f.errorAt(line.offset(), "%q cannot be a JSON %s", mistyped.Field, mistyped.Value)
		}
		if odd, ok := errors.AsType[*time.ParseError](err); ok {
			return f.errorAt(line.offset(), "%.40q is not a time in RFC 3339; write one like 2026-01-31T09:30:00Z", odd.Value)
		}
		return f.errorAt(line.offset(), "this exchange cannot be read: %v", err)
	}
	// A line that was written by hand need not repeat what its messages say.
	request, response := wire.Open(line.Get("request")), wire.Open(line.Get("response"))
	ex.Method, ex.Name = cmp.Or(ex.Method, request.Method.Text()), cmp.Or(ex.Name, request.Name())
	if ex.Outcome == "" && response.Root.Given() {
		ex.Outcome = response.Outcome()
	}
	ex.Revision = cmp.Or(ex.Revision, record.Revision(request.Meta(wire.MetaProtocolVersion).Text()))
	f.Traffic = append(f.Traffic, Exchange{ex, f.lineAt(line.offset())})
	return nil
}

// sortTraffic restores the order of the store, in which the exchanges were judged.
func sortTraffic(traffic []Exchange) {
	switch {
	case !slices.ContainsFunc(traffic, func(ex Exchange) bool { return ex.ID == 0 }):
		slices.SortStableFunc(traffic, func(a, b Exchange) int { return cmp.Compare(a.ID, b.ID) })
	case !slices.ContainsFunc(traffic, func(ex Exchange) bool { return ex.Time.IsZero() }):
		slices.SortStableFunc(traffic, func(a, b Exchange) int { return a.Time.Add(a.Duration).Compare(b.Time.Add(b.Duration)) })
	}
}
