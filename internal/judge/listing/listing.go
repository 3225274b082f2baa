// Package listing joins the pages of a server's lists, and says which view each
// was made for. Analysis and enforcement both use it, so they agree on what a
// caller was shown.
package listing

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// MaxOpenLists bounds the lists that await their next page.
	MaxOpenLists = 64
	// MaxDefinitions bounds the definitions in the pages that one list may join.
	MaxDefinitions = 20_000
	// MaxBytes bounds the size of those pages.
	MaxBytes = 32 << 20
)

// Listing is the pages of one list that have been seen so far, in order. D is
// the form in which the caller keeps a definition.
type Listing[D any] struct {
	Kind        record.Kind
	View        View
	Definitions []D
	// Complete is set when every page was seen. Only then is absence a fact.
	Complete bool
}

// Page is a listing up to its latest page.
type Page[D any] struct {
	Listing[D]
	Own   []D       // the definitions of the latest page
	Began time.Time // when the first page came

	number, bytes   int
	fromStart, last bool
}

// WorthJudgingWhole thins out the looks at a very long list, whose cost would
// otherwise grow with the square of its pages.
func (p *Page[D]) WorthJudgingWhole() bool {
	return p.last || p.number <= 32 || p.number&(p.number-1) == 0
}

type pageKey struct {
	kind   record.Kind
	view   View
	cursor [sha256.Size]byte
}

// Joiner joins the pages of one target's lists. It is not safe for concurrent use.
type Joiner[D any] struct {
	define func(record.Kind, wire.Value) D
	open   *simplelru.LRU[pageKey, Page[D]] // by the cursor that continues them
}

// NewJoiner takes the function that turns a listed item, or a server's
// description of itself, into a definition that may be kept.
func NewJoiner[D any](define func(record.Kind, wire.Value) D) *Joiner[D] {
	open, _ := simplelru.NewLRU[pageKey, Page[D]](MaxOpenLists, nil) // only a size below 1 fails
	return &Joiner[D]{define, open}
}

// Len counts the lists that await their next page.
func (j *Joiner[D]) Len() int { return j.open.Len() }

// Add returns the listing that a result begins or continues, or nil if it lists nothing.
func (j *Joiner[D]) Add(section baseline.Section, view View, request *wire.Envelope, result wire.Value, now time.Time) *Page[D] {
	page := &Page[D]{Listing: Listing[D]{Kind: section.Kind, View: view}, Began: now, fromStart: true, last: true}
	switch {
	case result.Kind() != wire.Object:
		return nil
	case section.Kind == record.KindServer:
		page.Own = []D{j.define(record.KindServer, result)}
		page.Definitions = page.Own
	case result.Get(section.Member).Kind() == wire.Array:
		j.join(page, request, result.Get(section.Member), result.Get("nextCursor"))
	default:
		return nil
	}
	page.Complete = page.fromStart && page.last
	return page
}

// join puts a page after those whose cursor it answers.
func (j *Joiner[D]) join(page *Page[D], request *wire.Envelope, items, next wire.Value) {
	key := func(cursor wire.Value) pageKey {
		return pageKey{page.Kind, page.View, sha256.Sum256(cursor.Bytes())}
	}
	if cursor := request.Params.Get("cursor"); cursor.Given() {
		if earlier, joined := j.open.Get(key(cursor)); joined {
			*page = earlier
		} else {
			page.fromStart = cursor.Is("") // many clients begin with an empty one
		}
	} else if !request.Root.Exists() {
		page.fromStart = false // the request was lost, and may have had a cursor
	}

	page.Own = nil
	for item := range items.Items() {
		page.Own = append(page.Own, j.define(page.Kind, item))
	}
	page.Definitions = slices.Concat(page.Definitions, page.Own)
	page.number, page.bytes = page.number+1, page.bytes+len(items.Raw())

	// Only the stateless revision makes the empty string a cursor.
	page.last = !next.Given() || (next.Is("") && !page.View.Revision.Stateless())
	if !page.last && len(page.Definitions) < MaxDefinitions && page.bytes < MaxBytes {
		j.open.Add(key(next), *page)
	}
}
