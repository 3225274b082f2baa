package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The bounds of the pending file. A change past them is still reported, and
// is stored for review once an approval has made room.
const (
	maxSightings      = 1000     // of each kind
	maxSightingBytes  = 16 << 20 // of each kind
	maxVariants       = 8        // of one name, unless all are still served
	maxServedVariants = 128
)

// sighting is an unapproved definition that was served, or a removal.
type sighting struct {
	Kind       record.Kind     `json:"kind"`
	Name       string          `json:"name"`
	Definition json.RawMessage `json:"definition,omitempty"`
	First      View            `json:"first_view"`
	// Views are those whose latest listing showed it. With none it was reverted.
	Views []View    `json:"views"`
	Seen  time.Time `json:"seen"`
	// Served is roughly when it was last shown, if that was well after Seen.
	Served time.Time `json:"served,omitzero"`
}

// staleAfter is how long a wording counts as served while only other views
// list, and are shown another. Credentials rotate, so its own views may never
// list again, and an approval must not adopt an attack that has ended.
const staleAfter = time.Hour

// age reports a change. Served moves in coarse steps, to save writes.
func (s *sighting) age(now time.Time, shown, replaced bool) bool {
	unserved := now.Sub(cmp.Or(s.Served, s.Seen))
	switch {
	case shown && unserved > staleAfter/4:
		s.Served = now.UTC()
	case replaced && unserved > staleAfter && len(s.Views) > 0:
		s.Views = []View{}
	default:
		return false
	}
	return true
}

func (s *sighting) definition() Definition { return Definition{s.Kind, s.Name, s.Definition} }

// presence is the approved names that a view has been shown, beyond those that
// the baseline records for it. It approves nothing; it lets a removal be seen.
type presence struct {
	Kind  record.Kind `json:"kind"`
	View  View        `json:"view"`
	Names []string    `json:"names"` // sorted
}

// pendingFile is what has been seen since the last approval.
type pendingFile struct {
	Format    int         `json:"mcpvigil_pending"`
	Sightings []*sighting `json:"changes"`
	Presence  []presence  `json:"views"`
}

func decodePending(name string, saved []byte) (*pendingFile, error) {
	p := new(pendingFile)
	if err := decode(name, saved, "mcpvigil_pending", p); err != nil {
		return nil, err
	}
	for _, s := range p.Sightings {
		if s == nil || !isKnown(s.Kind) {
			return nil, fmt.Errorf("%s: a change is of no known kind", name)
		}
		if value, err := wire.Parse(s.Definition); err == nil {
			s.Definition = Define(s.Kind, value).JSON
		}
	}
	return p, nil
}

func (p *pendingFile) encode() []byte {
	p.Format = format
	return encode(*p)
}

// item returns a sighting for review, and false if it no longer needs any.
func (j judge) item(s *sighting) (Item, bool) {
	item, differs := j.compare(s.definition(), s.First)
	item.Views, item.Seen, item.Reverted, item.State = slices.Clone(s.Views), s.Seen, len(s.Views) == 0, StatePending
	item.first = s.First
	for _, view := range s.Views {
		item.SeenBy = append(item.SeenBy, view.Describe())
	}
	if item.Reverted {
		item.SeenBy = []string{s.First.Describe()}
	}
	if rejection := j.rejection(s.definition()); rejection != nil {
		item.State, item.Decision = StateRejected, &rejection.Decision
	}
	// Servers list by revision and capability, and nothing says that this was added.
	if differs && item.Before == nil && s.First.has(newClient) {
		item.Severity, item.Changes[0].Severity = record.SeverityLow, record.SeverityLow
		item.Changes[0].Summary = fmt.Sprintf("The %s is shown only to a kind of client that had not listed before.", s.Kind)
	}
	return item, differs && j.Has(s.Kind) && (!item.Reverted || !j.reviewedSince(s))
}

// settle drops what has since been approved, and returns an item for each sighting that is left.
func (p *pendingFile) settle(j judge) []Item {
	p.revive(j)
	items := []Item{}
	p.Sightings = slices.DeleteFunc(p.Sightings, func(s *sighting) bool {
		item, open := j.item(s)
		if open {
			items = append(items, item)
		}
		return !open
	})
	p.forget(func(kind record.Kind, name string) bool { return j.current[kind][name] == nil })
	return items
}

func (p *pendingFile) forget(gone func(kind record.Kind, name string) bool) {
	for i, seen := range p.Presence {
		p.Presence[i].Names = slices.DeleteFunc(seen.Names, func(name string) bool { return gone(seen.Kind, name) })
	}
}

func (p *pendingFile) presenceOf(kind record.Kind, view View) int {
	return slices.IndexFunc(p.Presence, func(seen presence) bool { return seen.Kind == kind && seen.View == view })
}

// hasShown reports whether a view was seen to list an approved name.
func (p *pendingFile) hasShown(kind record.Kind, view View, name string) bool {
	i := p.presenceOf(kind, view)
	if i < 0 {
		return false
	}
	_, found := slices.BinarySearch(p.Presence[i].Names, name)
	return found
}

// notePresence reports whether the file is worth writing. A stream of new
// callers turns the full table over in memory, and costs no writes.
func (p *pendingFile) notePresence(kind record.Kind, view View, names []string) bool {
	if len(names) == 0 {
		return false
	}
	full := len(p.Presence) >= maxViews*2
	if i := p.presenceOf(kind, view); i >= 0 {
		names = append(names, p.Presence[i].Names...)
		p.Presence, full = slices.Delete(p.Presence, i, i+1), false
	} else if full {
		p.Presence = slices.Delete(p.Presence, 0, 1)
	}
	slices.Sort(names)
	p.Presence = append(p.Presence, presence{kind, view, slices.Compact(names)})
	return !full
}

// record brings the sightings up to date. It returns whether they changed, and
// the definitions for which there was no room.
func (p *pendingFile) record(j judge, f survey) (changed bool, overflow []Definition) {
	count, size := 0, 0
	stored := map[string][]*sighting{}
	for _, s := range p.Sightings {
		if s.Kind != f.Kind {
			continue
		}
		count, size = count+1, size+len(s.Definition)
		stored[s.Name] = append(stored[s.Name], s)
		if !f.Complete && !f.listed[s.Name] {
			continue
		}
		shown := slices.ContainsFunc(f.unapproved[s.Name], func(def Definition) bool { return j.same(def, s.definition()) })
		changed = s.follow(j, f, shown) || changed
		changed = s.age(j.now, shown, !shown && f.listed[s.Name] && s.Definition != nil) || changed
	}
	// A resource that came and went again is data at work, and needs no review.
	p.Sightings = slices.DeleteFunc(p.Sightings, func(s *sighting) bool { return s.Kind == record.KindResource && len(s.Views) == 0 })
	for _, name := range slices.Sorted(maps.Keys(f.unapproved)) {
		for _, def := range f.unapproved[name] {
			if slices.ContainsFunc(stored[name], func(s *sighting) bool { return j.same(def, s.definition()) }) {
				continue
			}
			if count >= maxSightings || size+len(def.JSON) > maxSightingBytes || !p.makeRoom(stored, name) {
				overflow = append(overflow, def)
				continue
			}
			s := &sighting{Kind: def.Kind, Name: name, Definition: def.JSON, First: f.firstView(name), Views: []View{f.viewOf(name)}, Seen: j.now.UTC()}
			p.Sightings, stored[name] = append(p.Sightings, s), append(stored[name], s)
			changed, count, size = true, count+1, size+len(def.JSON)
		}
	}
	return changed, overflow
}

// follow notes whether a listing shows the sighting, and reports a change.
func (s *sighting) follow(j judge, f survey, shown bool) bool {
	before, switched := len(s.Views), f.View.with(inSession)
	if view := f.viewOf(s.Name); shown {
		if before >= maxViews || slices.Contains(s.Views, view) || slices.Contains(s.Views, f.View) {
			return false
		}
		// A client of the kind that the baseline was learnt from shows that it was added after all.
		if s.First.has(newClient) && !s.First.within(view) && slices.ContainsFunc(j.current.views(s.Kind), view.within) {
			s.First = s.First.without(newClient)
		}
		s.Views = append(s.Views, view)
		return true
	}
	// That another session lacks a name says nothing of what one session did with it.
	ended := f.listed[s.Name] || f.History.shown[s.Name] || slices.Contains(s.Views, f.View)
	s.Views = slices.DeleteFunc(s.Views, func(view View) bool { return ended && (view == f.View || view == switched) })
	return len(s.Views) != before
}

// makeRoom drops a reverted variant of a name that has too many, but never the
// first: a server must not be able to flush out what it did.
func (p *pendingFile) makeRoom(stored map[string][]*sighting, name string) bool {
	variants := stored[name]
	if len(variants) < maxVariants {
		return true
	}
	at := 1 + slices.IndexFunc(variants[1:], func(s *sighting) bool { return len(s.Views) == 0 })
	if at == 0 {
		return len(variants) < maxServedVariants
	}
	p.Sightings = slices.DeleteFunc(p.Sightings, func(s *sighting) bool { return s == variants[at] })
	stored[name] = slices.Delete(variants, at, at+1)
	return true
}

// same reports whether two definitions of one name mean the same.
func (j judge) same(a, b Definition) bool {
	return bytes.Equal(a.JSON, b.JSON) || a.canonical(j.ignore).equal(b.canonical(j.ignore))
}
