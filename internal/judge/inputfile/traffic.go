package inputfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Exchange is one line of a traffic export.
type Exchange struct {
	*record.Exchange
	Line int
	// Sparse is set if the line gave only its messages, so that what lay between them is unknown.
	Sparse bool
}

func isExchange(v wire.Value) bool {
	return !v.Get("jsonrpc").Exists() && (v.Get("request").Exists() || v.Get("response").Exists() || v.Get("outcome").Exists())
}

func (f *File) addExchange(line located) error {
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
	if shown := response.Outcome(); response.Root.Given() && (ex.Outcome == "" || shown == record.OutcomeInputRequired) {
		ex.Outcome = shown
	}
	if !line.Get("from").Given() && sentByServers(ex.Method) {
		ex.From = record.Server
	}
	sparse := ex.Transport == "" && ex.Session == ""
	if ex.Method == "initialize" && sparse {
		ex.Revision = cmp.Or(ex.Revision, record.Revision(response.Result.Get("protocolVersion").Text()))
	}
	ex.Revision = cmp.Or(ex.Revision, record.Revision(request.Meta(wire.MetaProtocolVersion).Text()))
	f.Traffic = append(f.Traffic, Exchange{ex, f.lineAt(line.offset()), sparse})
	return nil
}

// sentByServers lists the methods that only servers send, and progress, which they mostly do.
func sentByServers(method string) bool {
	switch method {
	case "sampling/createMessage", "elicitation/create", "roots/list",
		"notifications/message", "notifications/progress", "notifications/resources/updated",
		"notifications/tools/list_changed", "notifications/prompts/list_changed", "notifications/resources/list_changed",
		"notifications/elicitation/complete", "notifications/subscriptions/acknowledged", "notifications/tasks", "notifications/tasks/status":
		return true
	}
	return false
}

// applyHandshakes gives sparse lines what their target's handshakes settled. Clients
// may interleave, so the revision holds only if all agree on it, and the lines are
// one session only if there is one handshake.
func applyHandshakes(traffic []Exchange) {
	type source struct {
		target string
		origin record.Origin
	}
	agreed := map[source][]record.Revision{}
	for _, ex := range traffic {
		if from := (source{ex.Target, ex.Origin}); ex.Sparse && ex.Method == "initialize" && ex.Revision != "" {
			agreed[from] = append(agreed[from], ex.Revision)
		}
	}
	opened := map[source]bool{}
	for _, ex := range traffic {
		from := source{ex.Target, ex.Origin}
		revisions := agreed[from]
		if !ex.Sparse || len(revisions) == 0 || ex.Revision.Stateless() {
			continue
		}
		if ex.Method == "initialize" && !opened[from] {
			opened[from] = slices.Min(revisions) == slices.Max(revisions)
			if !opened[from] {
				delete(agreed, from)
			}
		}
		if opened[from] {
			ex.Revision = cmp.Or(ex.Revision, revisions[0])
			if len(revisions) == 1 {
				ex.Session = "only"
			}
		}
	}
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
