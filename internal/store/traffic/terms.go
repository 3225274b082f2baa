package traffic

import (
	"cmp"
	"math"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// Sessions, operations and traces are many, so they are kept from filling the sets that find tools and callers.
const (
	callTerms = iota
	conversationTerms
	callerTerms
	traceTerms
	termSets
)

// facets are what a query can ask to be equal. An empty one asks for nothing.
type facets struct {
	origin                                 record.Origin
	target, replica, method, name, outcome string
}

func facetsOf(ex *record.Exchange) facets {
	return facets{cmp.Or(ex.Origin, record.OriginLive), ex.Target, ex.Replica, ex.Method, ex.Name, string(ex.Outcome)}
}

// appendTerms serves both exchanges and queries, so a match holds every term of
// its query. Pairs skip the blocks that hold both values, but never together.
func (f facets) appendTerms(terms []uint32) []uint32 {
	terms = append(terms, term('O', f.origin, "", ""))
	for i, value := range [...]string{f.target, f.replica, f.method, f.name, f.outcome} {
		if value != "" {
			terms = append(terms, term('a'+byte(i), f.origin, value, ""))
		}
	}
	for i, pair := range [...][2]string{{f.target, f.name}, {f.name, f.outcome}, {f.target, f.outcome}} {
		if pair[0] != "" && pair[1] != "" {
			terms = append(terms, term('A'+byte(i), f.origin, pair[0], pair[1]))
		}
	}
	return terms
}

func appendConversationTerms(terms []uint32, session, operation string) []uint32 {
	if session != "" {
		terms = append(terms, sessionTerm(session))
	}
	if operation != "" {
		terms = append(terms, term('o', "", operation, ""))
	}
	return terms
}

func sessionTerm(hash string) uint32 { return term('s', "", hash, "") }
func userTerm(who string) uint32     { return term('u', "", who, "") }
func clientTerm(name string) uint32  { return term('c', "", strings.ToLower(name), "") }
func traceTerm(id string) uint32     { return term('r', "", id, "") }

// undescribedTerm marks exchanges whose client and trace only their messages can tell.
var undescribedTerm = term('?', "", "", "")

func appendCallerTerms(terms []uint32, ex *record.Exchange) []uint32 {
	if id := caller.Of(ex); id.Basis != caller.Session { // that is a conversation's term
		terms = append(terms, userTerm(id.String()))
	}
	if ex.Subject != "" {
		terms = append(terms, userTerm(ex.Subject))
	}
	if undescribed(ex) {
		terms = append(terms, undescribedTerm)
	}
	return append(terms, clientTerm(ex.Client))
}

// term is FNV-1a, without the allocations of hash/fnv. It is part of the stored format.
func term(tag byte, origin record.Origin, first, second string) uint32 {
	const offset, prime = 2166136261, 16777619
	hash := uint32(offset)
	for _, part := range [...]string{string(origin), first, second} {
		hash = (hash ^ uint32(tag)) * prime
		for i := range len(part) {
			hash = (hash ^ uint32(part[i])) * prime
		}
	}
	return hash
}

// summarize describes exchanges whose ids start at first.
func summarize(exchanges []*record.Exchange, first uint64) *summary {
	s := &summary{first: first, last: first + uint64(len(exchanges)) - 1, earliest: math.MaxInt64, latest: math.MinInt64}
	var calls, conversations, callers, traces []uint32
	seen := map[facets]bool{}
	for _, ex := range exchanges {
		at := codec.Nanos(ex.Time)
		s.earliest, s.latest, s.longest = min(s.earliest, at), max(s.latest, at), max(s.longest, int64(ex.Duration))
		if f := facetsOf(ex); !seen[f] {
			seen[f] = true
			calls = f.appendTerms(calls)
		}
		conversations = appendConversationTerms(conversations, ex.Session, ex.Operation)
		callers = appendCallerTerms(callers, ex)
		if ex.TraceID != "" {
			traces = append(traces, traceTerm(ex.TraceID))
		}
	}
	s.terms = [termSets]termSet{newTermSet(calls), newTermSet(conversations), newTermSet(callers), newTermSet(traces)}
	return s
}
