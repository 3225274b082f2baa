package baseline

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// judge compares definitions with a baseline at one moment.
type judge struct {
	*Baseline
	decisions *decisionsFile // may be nil
	ignore    Ignore
	now       time.Time
}

func (j judge) rollingOut() bool { return j.now.Before(j.rolloutEnds) }

// variants returns the entries that hold for a name.
func (j judge) variants(kind record.Kind, name string) []entry {
	if j.rollingOut() {
		return slices.Concat(j.current[kind][name], j.previous[kind][name])
	}
	return j.current[kind][name]
}

// required reports whether the server has to list a name. During a rollout it may
// lack what only the old or only the new surface has.
func (j judge) required(kind record.Kind, name string) bool {
	onlyNew := j.rollingOut() && j.previous[kind] != nil && j.previous[kind][name] == nil
	return j.current[kind][name] != nil && !onlyNew && !j.ignore.covers(kind, name) && !j.mayBeAbsent(kind, name, AbsentAnyTime)
}

// compare returns how def differs from the nearest approved variant, and false
// if it is approved. A definition without JSON stands for a removal.
func (j judge) compare(def Definition, view View) (Item, bool) {
	variants := j.variants(def.Kind, def.Name)
	if j.ignore.covers(def.Kind, def.Name) || (def.JSON == nil && !j.required(def.Kind, def.Name)) ||
		slices.ContainsFunc(variants, func(e entry) bool { return bytes.Equal(e.JSON, def.JSON) }) {
		return Item{}, false
	}
	if len(variants) == 0 {
		variants = []entry{{Definition: Definition{Kind: def.Kind}}}
	}
	after := def.canonical(j.ignore)
	var nearest Item
	// Past this many, a variant is matched by its bytes alone.
	for _, approved := range variants[max(0, len(variants)-3*maxVariants):] {
		c := comparison{kind: def.Kind}
		sameRevision := func(v View) bool { return v.revision() == view.revision() }
		if !slices.ContainsFunc(approved.views, sameRevision) {
			c.otherRevision = view.revision()
		}
		c.definition(field{before: approved.canonical(j.ignore), after: after})
		if c.changes = j.outsidePatterns(def, c.changes); len(c.changes) == 0 {
			return Item{}, false
		}
		sortBySeverity(c.changes)
		for i := range c.changes {
			c.changes[i].Summary = c.changes[i].inWords(def.Kind)
		}
		item := Item{
			Kind: def.Kind, Name: def.Name, Class: c.changes[0].Class, Severity: c.changes[0].Severity,
			Changes: c.changes, Before: approved.JSON, After: def.JSON, Digest: def.Digest(),
		}
		if nearest.Changes == nil || item.distance(nearest) < 0 {
			nearest = item
		}
	}
	return nearest, true
}

func (i Item) distance(other Item) int {
	return cmp.Or(cmp.Compare(i.Severity.Rank(), other.Severity.Rank()), cmp.Compare(len(i.Changes), len(other.Changes)))
}

// Diff compares two surfaces, whatever their views, in the kinds that both have.
func Diff(before, after *Baseline, ignore Ignore) []Item {
	j := judge{Baseline: &Baseline{current: before.current}, ignore: ignore}
	items := []Item{}
	for _, section := range Sections {
		kind := section.Kind
		if !before.Has(kind) || !after.Has(kind) {
			continue
		}
		definitions := after.Definitions(kind)
		for name := range before.current[kind] {
			if after.current[kind][name] == nil {
				definitions = append(definitions, Definition{Kind: kind, Name: name})
			}
		}
		slices.SortStableFunc(definitions, func(a, b Definition) int { return cmp.Compare(a.Name, b.Name) })
		for _, def := range definitions {
			if item, differs := j.compare(def, ""); differs {
				items = append(items, item)
			}
		}
	}
	return items
}
