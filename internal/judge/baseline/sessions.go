package baseline

import (
	"maps"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxSessions = 4096
	// maxSessionNames bounds the names that are kept for one session.
	maxSessionNames = 2000
)

// History is what a session was shown before a listing. The zero History is
// that of a session's opening listing, or of a client without a session.
type History struct {
	// later is set once the session has listed or called, and so may have switched tools on or off.
	later bool
	shown map[string]bool // never changed once set, so that sessions can share it
}

// Sessions remembers what sessions have done. Each reader of the traffic needs
// its own. The zero value is ready, and it is safe for concurrent use.
type Sessions struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, *session]
	latest map[string]bool // most sessions are shown the same names
}

type session struct {
	called bool
	// shown is by view too, since callers may share a stdio process.
	shown map[listKey]map[string]bool
}

type listKey struct {
	kind record.Kind
	view View
}

func (s *Sessions) get(id string) *session {
	if s.recent == nil {
		s.recent, _ = simplelru.NewLRU[string, *session](maxSessions, nil) // only a size below 1 fails
	}
	found, known := s.recent.Get(id)
	if !known {
		found = &session{shown: map[listKey]map[string]bool{}}
		s.recent.Add(id, found)
	}
	return found
}

// NoteCall notes that a session has called a tool.
func (s *Sessions) NoteCall(id string) {
	if id == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.get(id).called = true
}

// NoteListing notes what a session was shown, and returns the listing with its History.
func (s *Sessions) NoteListing(id string, listing Listing) Listing {
	if id == "" || listing.Kind == record.KindServer || listing.Kind == record.KindResource {
		return listing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	current, key := s.get(id), listKey{listing.Kind, listing.View}
	before := current.shown[key]
	listing.History = History{later: current.called || before != nil, shown: before}
	if !listing.Complete || len(listing.Definitions) == 0 {
		return listing
	}
	shown := make(map[string]bool, len(before))
	maps.Copy(shown, before)
	for _, def := range listing.Definitions {
		if len(shown) < maxSessionNames && len(def.Name) <= 256 {
			shown[def.Name] = true
		}
	}
	if !maps.Equal(shown, s.latest) {
		s.latest = shown
	}
	if len(current.shown) >= maxViews {
		clear(current.shown)
	}
	current.shown[key] = s.latest
	return listing
}
