package analyzers

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/record"
)

// holdFor is how long a fault that one view was shown outweighs the valid
// definition that another is shown. Credentials rotate, so views die unseen.
const holdFor = time.Hour

// shown is what one view was last shown of one kind.
type shown struct {
	byName   map[string]*rule.Definition
	inOrder  []*rule.Definition // of its last complete listing
	at       time.Time
	complete bool // byName lacks nothing
}

func (s *listingTable) viewOf(ex *rule.Exchange) rule.View {
	return s.viewer.Of(ex.Exchange, ex.ClientCapabilities())
}

// tool returns a tool as a view was shown it. It is known without a definition
// if the view's whole list lacks it.
func (s *listingTable) tool(view rule.View, name string) (def *rule.Definition, known bool) {
	tools, listed := s.views[record.KindTool].Get(view)
	if !listed {
		return nil, false
	}
	def = tools.byName[name]
	return def, def != nil || tools.complete
}

// remember notes a page, and what it shows to have gone or changed.
func (s *listingTable) remember(listed *page, now time.Time) {
	views := s.views[listed.Kind]
	last, known := views.Get(listed.View)
	if !known {
		last = &shown{byName: map[string]*rule.Definition{}}
		views.Add(listed.View, last)
	}
	last.at = now
	if !listed.Complete {
		for _, def := range listed.Own {
			if len(last.byName) < listing.MaxDefinitions {
				last.byName[def.Name] = def
			}
		}
		return
	}
	before := *last
	*last = shown{make(map[string]*rule.Definition, len(listed.Definitions)), listed.Definitions, now, true}
	for _, def := range listed.Definitions {
		last.byName[def.Name] = def
	}
	for name := range before.byName {
		if last.byName[name] == nil {
			listed.gone = append(listed.gone, name)
		}
	}
	// A view that watches a definition change speaks for all that had the same.
	others := views.Values()
	for _, old := range before.inOrder {
		current := last.byName[old.Name]
		if current == nil || current == old {
			continue
		}
		for _, other := range others {
			if other.byName[old.Name] == old {
				other.byName[old.Name] = current
			}
		}
	}
}

// rechecks fills in the subjects on which a complete listing has the last word:
// those that it holds and those that its view has lost. It leaves out the rules
// that still find fault with what another view is shown.
func (e *Engine) rechecks(whole record.Recheck, listed *page, changes []baseline.Item, now time.Time) []record.Recheck {
	if listed.Kind != record.KindServer {
		whole.Subjects = append(whole.Subjects, "") // the list as a whole
	}
	for _, name := range append(listed.gone, goneSinceBaseline(listed, changes)...) {
		whole.Subjects = append(whole.Subjects, e.subjectName(name))
	}
	others := slices.DeleteFunc(e.listings.views[listed.Kind].Values(), func(other *shown) bool {
		return now.Sub(other.at) > holdFor || slices.Equal(other.inOrder, listed.Definitions)
	})
	var partial []record.Recheck
	for _, def := range listed.Definitions {
		v := rule.Recall[verdict](&def.Memory)
		switch held := heldElsewhere(def, listed.View.Revision, others); {
		case v.incomplete:
		case held == nil:
			whole.Subjects = append(whole.Subjects, v.subject)
		default:
			rest := whole
			rest.Subjects = []string{v.subject}
			rest.Rules = slices.DeleteFunc(slices.Clone(whole.Rules), func(id string) bool { return slices.Contains(held, id) })
			if last := len(partial) - 1; last >= 0 && slices.Equal(partial[last].Rules, rest.Rules) {
				partial[last].Subjects = append(partial[last].Subjects, v.subject)
			} else {
				partial = append(partial, rest)
			}
		}
	}
	return append(partial, whole)
}

// heldElsewhere returns the rules whose findings other views' wordings of a definition have, and this one lacks.
func heldElsewhere(def *rule.Definition, revision record.Revision, others []*shown) (ruleIDs []string) {
	for _, other := range others {
		theirs := other.byName[def.Name]
		if theirs == nil || theirs == def {
			continue
		}
		own := rule.Recall[verdict](&def.Memory).byRevision[revision]
		for _, findings := range rule.Recall[verdict](&theirs.Memory).byRevision {
			for _, found := range findings {
				if !slices.ContainsFunc(own, func(f record.Finding) bool { return f.ID == found.ID }) {
					ruleIDs = append(ruleIDs, found.Rule)
				}
			}
		}
	}
	return ruleIDs
}

// goneSinceBaseline covers what vanished before this engine was started: the
// removals that await review, and additions that no view is shown any more.
func goneSinceBaseline(listed *page, changes []baseline.Item) []string {
	if len(changes) == 0 {
		return nil
	}
	served := map[string]bool{}
	for _, def := range listed.Definitions {
		served[def.Name] = true
	}
	for _, item := range changes {
		if item.After != nil && !item.Reverted {
			served[item.Name] = true
		}
	}
	var gone []string
	for _, item := range changes {
		removed, withdrawn := item.After == nil && !item.Reverted, item.Before == nil && item.Reverted
		if (removed || withdrawn) && !served[item.Name] {
			gone = append(gone, item.Name)
		}
	}
	return gone
}
