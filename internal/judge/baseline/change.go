package baseline

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// Class is what a change means to those who use the server.
type Class string

// The classes of change.
const (
	Breaking  Class = "breaking"  // a call that worked may now fail
	Privilege Class = "privilege" // the server can do or ask for more
	Wording   Class = "wording"   // the model is told something else
	Harmless  Class = "harmless"
)

// The rules that report changes: one for each class, and one for resources,
// which come and go by nature and must not crowd out the rest.
const (
	RuleBreaking  = "drift/breaking-change"
	RulePrivilege = "drift/more-privilege"
	RuleWording   = "drift/wording-change"
	RuleHarmless  = "drift/harmless-change"
	RuleResources = "drift/resource-change"
)

// Rules lists the ids of the rules that report changes.
var Rules = []string{RuleBreaking, RulePrivilege, RuleWording, RuleHarmless, RuleResources}

var classRules = map[Class]string{Breaking: RuleBreaking, Privilege: RulePrivilege, Wording: RuleWording, Harmless: RuleHarmless}

// Change is a difference in one field.
type Change struct {
	// Kind is the sort of change, such as "param-removed". docs/reference/drift.md lists them.
	Kind     string          `json:"kind"`
	Class    Class           `json:"class"`
	Severity record.Severity `json:"severity"`
	// Path points into the definition. It is empty for the whole of it.
	Path string `json:"path"`
	// Before and After are a string's text or another value's JSON. They are
	// empty where the field is absent.
	Before string `json:"before"`
	After  string `json:"after"`
	// Summary is the change in words.
	Summary string `json:"summary,omitempty"`
}

// Item is how one definition differs from the approved one.
type Item struct {
	Kind record.Kind `json:"kind"`
	Name string      `json:"name"`
	// Class and Severity are those of the most severe change, which comes first.
	Class    Class           `json:"class"`
	Severity record.Severity `json:"severity"`
	Changes  []Change        `json:"changes"`
	// Before and After are the whole definitions; null if added or removed.
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	// Reverted is set when the server no longer shows After. Approval then
	// closes the finding and adopts nothing.
	Reverted bool      `json:"reverted,omitempty"`
	Views    []View    `json:"views,omitempty"` // who is shown After
	Seen     time.Time `json:"seen,omitzero"`
	// Digest names After, so that a decision can be bound to what was read.
	Digest string `json:"digest,omitempty"`
	State  State  `json:"state,omitempty"`
	// SeenBy puts in words the views that are shown After, or the first that was.
	SeenBy []string `json:"seen_by,omitempty"`
	// Decision is the one on this item or, while it is pending, a rejection of another version.
	Decision *Decision `json:"decision,omitempty"`
	Offer    *Offer    `json:"offer,omitempty"`
	// Poison says why After looks hostile. It and Usage are left to the caller to fill in.
	Poison string `json:"poison,omitempty"`
	Usage  *Usage `json:"usage,omitempty"`

	first View
}

// Usage counts the recorded uses of a definition.
type Usage struct {
	Calls   int `json:"calls"`
	Callers int `json:"callers"`
	// Broken counts the calls that worked and that the new definition rejects, and BrokenCallers who made them.
	Broken        int `json:"broken,omitempty"`
	BrokenCallers int `json:"broken_callers,omitempty"`
	// More is set if only the newest calls were counted.
	More bool `json:"more,omitempty"`
}

// Subject returns what the item is a change of.
func (i Item) Subject() Subject { return Subject{i.Kind, i.Name} }

// Definition returns After.
func (i Item) Definition() Definition { return Definition{i.Kind, i.Name, i.After} }

// Outline is the whole of After, a line for each member, with nothing invisible.
func (i Item) Outline() []string {
	lines := outline(parse(i.After))
	for at, line := range lines {
		lines[at] = text.Line(line)
	}
	return lines
}

// Rule returns the id of the rule that reports a change of this item.
func (i Item) Rule(c Change) string {
	if i.Kind == record.KindResource {
		return RuleResources
	}
	return classRules[c.Class]
}

// Label names the item, as in `tool "search"`.
func (i Item) Label() string { return i.Subject().String() }

// String is a diff of the item, in which nothing is invisible.
func (i Item) String() string {
	var out strings.Builder
	out.WriteString(i.Label())
	if i.Reverted {
		out.WriteString(" (no longer served like this)")
	}
	for _, change := range i.Changes {
		out.WriteString("\n  " + strings.ReplaceAll(change.String(), "\n", "\n    "))
	}
	return out.String()
}

func sortBySeverity(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
}
