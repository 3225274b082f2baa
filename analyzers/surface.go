package analyzers

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxViews     = 64
	maxOpenLists = 64
	// These bound the table of definitions, and the pages that one list may join.
	maxDefinitions     = 20_000
	maxDefinitionBytes = 32 << 20
)

type pageKey struct {
	kind   record.Kind
	view   rule.View
	cursor [sha256.Size]byte
}

type definitionKey struct {
	kind record.Kind
	sum  [sha256.Size]byte
}

// page is a listing up to its latest page.
type page struct {
	rule.Listing
	own       []*rule.Definition // those of the latest page
	number    int
	bytes     int
	began     time.Time // when the first page came
	fromStart bool
	last      bool
	gone      []string // names that its view used to be shown
}

// worthJudgingWhole thins out the looks at a very long list, whose cost would
// otherwise grow with the square of its pages.
func (p *page) worthJudgingWhole() bool {
	return p.last || p.number <= 32 || p.number&(p.number-1) == 0
}

// surface joins the pages of lists and remembers what each view was shown.
type surface struct {
	definitions     *simplelru.LRU[definitionKey, *rule.Definition]
	definitionBytes int
	open            *simplelru.LRU[pageKey, page] // by the cursor that continues them
	views           map[record.Kind]*simplelru.LRU[rule.View, *shown]
	capabilityNames map[string]string // by the capabilities' JSON
}

func newSurface() *surface {
	s := &surface{
		definitions:     newLRU[definitionKey, *rule.Definition](maxDefinitions + 1),
		open:            newLRU[pageKey, page](maxOpenLists),
		views:           map[record.Kind]*simplelru.LRU[rule.View, *shown]{},
		capabilityNames: map[string]string{},
	}
	for _, section := range baseline.Sections {
		s.views[section.Kind] = newLRU[rule.View, *shown](maxViews)
	}
	return s
}

// add returns the listing that ex continues, or nil if it lists nothing.
func (s *surface) add(ex *rule.Exchange, now time.Time) *page {
	result := ex.Resp.Result
	section, lists := baseline.SectionFor(ex.Method)
	if !lists || result.Kind() != wire.Object || ex.From == record.Server {
		return nil
	}
	listed := &page{Listing: rule.Listing{Kind: section.Kind, View: s.viewOf(ex)}, began: now, fromStart: true, last: true}
	switch {
	case section.Kind == record.KindServer:
		listed.own = []*rule.Definition{s.define(record.KindServer, "", result)}
		listed.Definitions = listed.own
	case result.Get(section.Member).Kind() == wire.Array:
		s.join(listed, ex, section)
	default:
		return nil
	}
	listed.Complete = listed.fromStart && listed.last
	s.remember(listed, now)
	return listed
}

// join puts a page after those whose cursor it answers.
func (s *surface) join(listed *page, ex *rule.Exchange, section baseline.Section) {
	key := func(cursor wire.Value) pageKey {
		return pageKey{listed.Kind, listed.View, sha256.Sum256(cursor.Bytes())}
	}
	if cursor := ex.Req.Params.Get("cursor"); cursor.Given() {
		earlier, joined := s.open.Get(key(cursor))
		if joined {
			*listed = earlier
		} else {
			listed.fromStart = cursor.Is("") // many clients begin with an empty one
		}
	} else if !ex.Req.Root.Exists() {
		listed.fromStart = false // the request was lost, and may have had a cursor
	}

	items := ex.Resp.Result.Get(section.Member)
	listed.own = nil
	for item := range items.Items() {
		listed.own = append(listed.own, s.define(section.Kind, item.Get(section.Name).Text(), item))
	}
	listed.Definitions = slices.Concat(listed.Definitions, listed.own)
	listed.number, listed.bytes = listed.number+1, listed.bytes+len(items.Raw())

	next := ex.Resp.Result.Get("nextCursor")
	// Only the stateless revision makes the empty string a cursor.
	listed.last = !next.Given() || (next.Is("") && !ex.Revision.Stateless())
	if !listed.last && len(listed.Definitions) < maxDefinitions && listed.bytes < maxDefinitionBytes {
		s.open.Add(key(next), *listed)
	}
}

func (s *surface) define(kind record.Kind, name string, item wire.Value) *rule.Definition {
	key := definitionKey{kind, sha256.Sum256(item.Raw())}
	if def, known := s.definitions.Get(key); known {
		return def
	}
	def := &rule.Definition{Kind: kind, Name: name, Value: detach(item)}
	s.definitions.Add(key, def)
	s.definitionBytes += len(item.Raw())
	for s.definitions.Len() > maxDefinitions || s.definitionBytes > maxDefinitionBytes {
		_, oldest, _ := s.definitions.RemoveOldest()
		s.definitionBytes -= len(oldest.Value.Raw())
	}
	return def
}
