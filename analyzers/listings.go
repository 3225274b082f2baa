package analyzers

import (
	"bytes"
	"crypto/sha256"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxViews = 64

type definitionKey struct {
	kind record.Kind
	sum  [sha256.Size]byte
}

// page is a listing up to its latest page.
type page struct {
	*listing.Page[*rule.Definition]
	session string
	gone    []string // names that its view used to be shown
}

// listingTable joins the pages of lists and remembers what each view was shown.
type listingTable struct {
	definitions     *simplelru.LRU[definitionKey, *rule.Definition]
	definitionBytes int
	pages           *listing.Joiner[*rule.Definition]
	viewer          listing.Viewer
	sessions        baseline.Sessions
	views           map[record.Kind]*simplelru.LRU[rule.View, *shown]
}

func newListingTable() *listingTable {
	s := &listingTable{
		definitions: newLRU[definitionKey, *rule.Definition](listing.MaxDefinitions + 1),
		views:       map[record.Kind]*simplelru.LRU[rule.View, *shown]{},
	}
	s.pages = listing.NewJoiner(s.define)
	for _, section := range baseline.Sections {
		s.views[section.Kind] = newLRU[rule.View, *shown](maxViews)
	}
	return s
}

// add returns the listing that ex continues, or nil if it lists nothing.
func (s *listingTable) add(ex *rule.Exchange, now time.Time) *page {
	if ex.Method == "tools/call" {
		s.sessions.NoteCall(ex.Session)
	}
	section, lists := baseline.SectionFor(ex.Method)
	if !lists || ex.From == record.Server {
		return nil
	}
	listed := &page{Page: s.pages.Add(section, s.viewOf(ex), &ex.Req.Envelope, ex.Resp.Result, now), session: ex.Session}
	if listed.Page == nil {
		return nil
	}
	s.remember(listed, now)
	return listed
}

func (s *listingTable) define(kind record.Kind, item wire.Value) *rule.Definition {
	key := definitionKey{kind, sha256.Sum256(item.Raw())}
	if def, known := s.definitions.Get(key); known {
		return def
	}
	def := &rule.Definition{Kind: kind}
	def.Value, _ = wire.Parse(bytes.Clone(item.Raw())) // a copy, since the engine reuses its parser
	if kind != record.KindServer {
		def.Name = item.Get(baseline.SectionOf(kind).Name).Text()
	}
	s.definitions.Add(key, def)
	s.definitionBytes += len(item.Raw())
	for s.definitions.Len() > listing.MaxDefinitions || s.definitionBytes > listing.MaxBytes {
		_, oldest, _ := s.definitions.RemoveOldest()
		s.definitionBytes -= len(oldest.Value.Raw())
	}
	return def
}
