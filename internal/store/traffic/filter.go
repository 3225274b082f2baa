package traffic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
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

// Filter is a Query with the conditions that only the daemon offers.
type Filter struct {
	Query
	// IDs, if there are any, are the only ones wanted. They must be sorted.
	IDs  []uint64
	User caller.Selector
	// Client ignores case.
	Client, ClientVersion string
	TraceID, RequestID    string
	// Failed selects the outcomes in Failures.
	Failed bool
	// Ended selects by the moment at which an exchange ended, which is what a finding knows of it.
	Ended time.Time
	// Redacted are further forms in which Text may have been recorded.
	Redacted []string
	// Thorough also seeks Text in media, headers and every other field that a sender chose.
	Thorough bool
	// WithoutMedia returns messages with empty strings in place of large images, audio and files.
	WithoutMedia bool
	// Describe fills in the client, trace id and request id where an older release did not.
	Describe bool
	// Budget, if set, ends a page after about this long, however short it is.
	Budget time.Duration
}

// Failures are the outcomes in which the caller got no result, and had not given up.
var Failures = []record.Outcome{
	record.OutcomeToolError, record.OutcomeRPCError, record.OutcomeHTTPError, record.OutcomeTransportError, record.OutcomeMalformed, record.OutcomeBlocked,
}

// filter is a Filter, prepared for use on summaries and exchanges.
type filter struct {
	Filter
	describer
	calls         [][]uint32 // the terms under each origin and outcome that is wanted
	conversations []uint32
	texts         [][]byte
}

func newFilter(file *File, q Filter) *filter {
	q.Origin = cmp.Or(q.Origin, record.OriginLive)
	f := &filter{Filter: q, describer: describer{file: file}, conversations: appendConversationTerms(nil, q.Session, q.Operation)}
	for _, text := range append([]string{q.Text}, q.Redacted...) {
		if text != "" {
			f.texts = append(f.texts, []byte(strings.ToLower(text)))
		}
	}
	origins, outcomes := []record.Origin{q.Origin}, []record.Outcome{q.Outcome}
	if q.AnyOrigin {
		origins = []record.Origin{record.OriginLive, record.OriginScan}
	}
	if q.Failed && q.Outcome == "" {
		outcomes = Failures
	}
	for _, origin := range origins {
		for _, outcome := range outcomes {
			f.calls = append(f.calls, facets{origin, q.Target, q.Replica, q.Method, q.Name, string(outcome)}.appendTerms(nil))
		}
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
		(f.Ended.IsZero() || s.earliest <= codec.Nanos(f.Ended) && codec.Nanos(f.Ended)-s.longest <= s.latest) &&
		s.longest >= int64(f.MinDuration) && f.wantsID(s.first, s.last) &&
		holds(conversationTerms, f.conversations) && f.mayMatchCaller(s) &&
		slices.ContainsFunc(f.calls, func(terms []uint32) bool { return holds(callTerms, terms) })
}

// wantsID reports whether any id from first to last is wanted.
func (f *filter) wantsID(first, last uint64) bool {
	at, _ := slices.BinarySearch(f.IDs, first)
	return len(f.IDs) == 0 || at < len(f.IDs) && f.IDs[at] <= last
}

func (f *filter) mayMatchCaller(s *summary) bool {
	callers := s.terms[callerTerms]
	if len(f.User) > 0 && !s.terms[conversationTerms].has(sessionTerm(f.User.Given())) &&
		!slices.ContainsFunc(f.User, func(who string) bool { return callers.has(userTerm(who)) }) {
		return false
	}
	return callers.has(undescribedTerm) ||
		(f.Client == "" || callers.has(clientTerm(f.Client))) && (f.TraceID == "" || s.terms[traceTerms].has(traceTerm(f.TraceID)))
}

func allows[T ~string](wanted, value T) bool { return wanted == "" || wanted == value }

func (f *filter) matches(ex *record.Exchange) bool {
	return (f.AnyOrigin || f.Origin == cmp.Or(ex.Origin, record.OriginLive)) &&
		allows(f.Target, ex.Target) && allows(f.Replica, ex.Replica) &&
		allows(f.Method, ex.Method) && allows(f.Name, ex.Name) && allows(f.Outcome, ex.Outcome) &&
		allows(f.Session, ex.Session) && allows(f.Operation, ex.Operation) &&
		(!f.Failed || slices.Contains(Failures, ex.Outcome)) &&
		f.matchesTime(ex) && f.matchesCaller(ex) && (len(f.texts) == 0 || f.mentions(ex))
}

func (f *filter) matchesTime(ex *record.Exchange) bool {
	return !ex.Time.Before(f.Since) && (f.Until.IsZero() || ex.Time.Before(f.Until)) &&
		(f.Ended.IsZero() || f.Ended.Equal(ex.Time.Add(ex.Duration))) &&
		(f.MinDuration <= 0 || (ex.Duration >= f.MinDuration && !ex.Standing))
}

func (f *filter) matchesCaller(ex *record.Exchange) bool {
	if !f.User.Matches(ex) {
		return false
	}
	if f.Client != "" || f.ClientVersion != "" || f.TraceID != "" || f.RequestID != "" {
		f.describe(ex)
	}
	return (f.Client == "" || strings.EqualFold(f.Client, ex.Client)) && allows(f.ClientVersion, ex.ClientVersion) &&
		allows(f.TraceID, ex.TraceID) && allows(f.RequestID, ex.RequestID)
}

func (f *filter) mentions(ex *record.Exchange) bool {
	return f.inAny(ex.Method, ex.Name, ex.Error, ex.User) || f.inMessage(ex.Request) || f.inMessage(ex.Response) ||
		f.Thorough && f.inOtherFields(ex)
}

func (f *filter) inOtherFields(ex *record.Exchange) bool {
	fields := []string{ex.Client, ex.ClientVersion, ex.TraceID, ex.RequestID, ex.Operation, ex.Identity, ex.Subject, ex.Session, string(ex.Revision)}
	for _, m := range [...]*record.Message{ex.Request, ex.Response} {
		if m != nil {
			fields = append(fields, m.EventID)
		}
	}
	if p := ex.Parent; p != nil {
		fields = append(fields, p.Method, p.ID, p.ProgressToken, p.LogLevel, p.Subscribed)
	}
	if ex.HTTP != nil {
		fields = append(fields, ex.HTTP.Path)
		for _, line := range slices.Concat(ex.HTTP.Request, ex.HTTP.Response) {
			decoded, _ := header.Decode(line.Value)
			fields = append(fields, line.Name, line.Value, decoded)
		}
	}
	return f.inAny(fields...)
}

func (f *filter) inAny(fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return field != "" && f.in([]byte(field)) })
}

func (f *filter) in(text []byte) bool {
	text = bytes.ToLower(text)
	return slices.ContainsFunc(f.texts, func(sought []byte) bool { return bytes.Contains(text, sought) })
}

// inMessage also looks through JSON escapes, as which many servers write all but
// ASCII, and through those of the JSON that a result's text often is.
func (f *filter) inMessage(m *record.Message) bool {
	if m == nil {
		return false
	}
	return f.inJSON(m.Raw, &f.parser)
}

func (f *filter) inJSON(raw []byte, parser *wire.Parser) bool {
	if found := f.in(raw); found || bytes.IndexByte(raw, '\\') < 0 {
		return found
	}
	root, err := parser.Parse(raw)
	if err != nil {
		// Prose and logs quote JSON too.
		return bytes.Contains(raw, []byte(`\u`)) && f.in(unicodeEscapes.ReplaceAllFunc(raw, unescape))
	}
	var inner wire.Parser
	for text := range root.Strings() {
		if bytes.IndexByte(text.Raw(), '\\') >= 0 && f.inJSON(text.Bytes(), &inner) {
			return true
		}
	}
	return false
}

var unicodeEscapes = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+`)

func unescape(escapes []byte) []byte {
	var text string
	_ = json.Unmarshal([]byte(`"`+string(escapes)+`"`), &text) // such a string is always valid
	return []byte(text)
}
