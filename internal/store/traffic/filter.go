package traffic

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// Query is storage.Query, where its fields are described.
type Query struct {
	Target      string
	Origin      record.Origin
	AnyOrigin   bool
	Method      string
	Name        string
	Outcome     record.Outcome
	Session     string
	Operation   string
	Replica     string
	Since       time.Time
	Until       time.Time
	Text        string
	MinDuration time.Duration
	Before      uint64
	After       uint64
	OldestFirst bool
	Limit       int
}

// filter is a query, prepared for use on summaries and exchanges.
type filter struct {
	Query
	calls         [][]uint32 // the terms under each origin that is wanted
	conversations []uint32
	text          []byte
	parser        wire.Parser
}

func newFilter(q Query) *filter {
	q.Origin = cmp.Or(q.Origin, record.OriginLive)
	f := &filter{Query: q, conversations: appendConversationTerms(nil, q.Session, q.Operation), text: []byte(strings.ToLower(q.Text))}
	origins := []record.Origin{q.Origin}
	if q.AnyOrigin {
		origins = []record.Origin{record.OriginLive, record.OriginScan}
	}
	for _, origin := range origins {
		f.calls = append(f.calls, facets{origin, q.Target, q.Replica, q.Method, q.Name, string(q.Outcome)}.appendTerms(nil))
	}
	return f
}

// mayMatch is false only if no exchange under s matches.
func (f *filter) mayMatch(s *summary) bool {
	holds := func(set int, terms []uint32) bool {
		return !slices.ContainsFunc(terms, func(term uint32) bool { return !s.terms[set].has(term) })
	}
	return (f.Since.IsZero() || s.latest >= codec.Nanos(f.Since)) &&
		(f.Until.IsZero() || s.earliest < codec.Nanos(f.Until)) &&
		s.longest >= int64(f.MinDuration) &&
		holds(conversationTerms, f.conversations) &&
		slices.ContainsFunc(f.calls, func(terms []uint32) bool { return holds(callTerms, terms) })
}

func allows[T ~string](wanted, value T) bool { return wanted == "" || wanted == value }

func (f *filter) matches(ex *record.Exchange) bool {
	return (f.AnyOrigin || f.Origin == cmp.Or(ex.Origin, record.OriginLive)) &&
		allows(f.Target, ex.Target) && allows(f.Replica, ex.Replica) &&
		allows(f.Method, ex.Method) && allows(f.Name, ex.Name) && allows(f.Outcome, ex.Outcome) &&
		allows(f.Session, ex.Session) && allows(f.Operation, ex.Operation) &&
		!ex.Time.Before(f.Since) && (f.Until.IsZero() || ex.Time.Before(f.Until)) &&
		(f.MinDuration <= 0 || (ex.Duration >= f.MinDuration && !ex.Standing)) &&
		(len(f.text) == 0 || f.mentions(ex))
}

func (f *filter) mentions(ex *record.Exchange) bool {
	return f.in([]byte(ex.Method)) || f.in([]byte(ex.Name)) || f.in([]byte(ex.Error)) ||
		f.inMessage(ex.Request) || f.inMessage(ex.Response)
}

func (f *filter) in(text []byte) bool { return bytes.Contains(bytes.ToLower(text), f.text) }

// inMessage also looks through JSON escapes, as which many servers write all but ASCII.
func (f *filter) inMessage(m *record.Message) bool {
	if m == nil {
		return false
	}
	if found := f.in(m.Raw); found || bytes.IndexByte(m.Raw, '\\') < 0 {
		return found
	}
	root, _ := f.parser.Parse(m.Raw) // what is not JSON has no strings
	for text := range root.Strings() {
		if bytes.IndexByte(text.Raw(), '\\') >= 0 && f.in(text.Bytes()) {
			return true
		}
	}
	return false
}
