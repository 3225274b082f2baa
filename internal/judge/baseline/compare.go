package baseline

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// grade is a class with its severity.
type grade struct {
	class    Class
	severity record.Severity
}

var (
	breakingHigh    = grade{Breaking, record.SeverityHigh}
	breakingMedium  = grade{Breaking, record.SeverityMedium}
	breakingLow     = grade{Breaking, record.SeverityLow}
	privilegeHigh   = grade{Privilege, record.SeverityHigh}
	privilegeMedium = grade{Privilege, record.SeverityMedium}
	privilegeLow    = grade{Privilege, record.SeverityLow}
	wordingHigh     = grade{Wording, record.SeverityHigh}
	wordingMedium   = grade{Wording, record.SeverityMedium}
	wordingLow      = grade{Wording, record.SeverityLow}
	harmlessLow     = grade{Harmless, record.SeverityLow}
	harmlessInfo    = grade{Harmless, record.SeverityInfo}
)

// comparison collects the changes between two canonical definitions.
type comparison struct {
	kind record.Kind
	// otherRevision is the revision that is being served, if the approved
	// definition was seen only under others.
	otherRevision record.Revision
	changes       []Change
}

// field is one place in both definitions.
type field struct {
	path          string
	before, after *node
}

func (f field) child(name string) field {
	const maxStep = 200 // a huge name would be copied into every path below it
	step := strings.ToValidUTF8(name[:min(len(name), maxStep)], "")
	return field{f.path + wire.JoinPointer(step), f.before.get(name), f.after.get(name)}
}

// differing calls visit for each member that is not the same on both sides.
func (f field) differing(visit func(name string, member field)) {
	for _, name := range names(f.before, f.after) {
		if !f.before.get(name).equal(f.after.get(name)) {
			visit(name, f.child(name))
		}
	}
}

// objects reports whether each side is an object or absent.
func (f field) objects() bool {
	return (f.before == nil || f.before.is(wire.Object)) && (f.after == nil || f.after.is(wire.Object))
}

func (c *comparison) note(kind string, g grade, f field) {
	// Any field can carry an order to the model, so new prose is never harmless.
	if !g.severity.AtLeast(record.SeverityMedium) && kind != "whitespace" && bringsProse(f) {
		g = wordingMedium
	}
	if (kind == "other" || kind == "schema-keyword") && f.after != nil && ambiguous(f.path) {
		kind, g = "ambiguous-member", wordingHigh
	}
	if c.kind == record.KindResource {
		g = resourceGrade(g, f)
	}
	c.changes = append(c.changes, Change{
		Kind: kind, Class: g.class, Severity: g.severity, Path: f.path, Before: f.before.display(), After: f.after.display(),
	})
}

var meaningfulMembers = []string{
	"name", "title", "description", "instructions", "inputSchema", "outputSchema", "annotations", "arguments",
	"properties", "required", "readOnlyHint", "destructiveHint", "openWorldHint",
}

// ambiguous reports whether a member repeats another, or differs from one that
// matters only in case. Some clients read it in place of the approved one.
func ambiguous(path string) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	return strings.Contains(name, duplicateSuffix) ||
		slices.ContainsFunc(meaningfulMembers, func(known string) bool { return name != known && strings.EqualFold(name, known) })
}

// resourceGrade never pages, since a list of resources follows the data behind it.
func resourceGrade(g grade, f field) grade {
	if f.path != "" && g.class == Wording {
		return wordingLow
	}
	return harmlessInfo
}

func bringsProse(f field) bool {
	old := map[string]bool{}
	f.before.walk(func(n *node) { old[n.text] = true })
	found := false
	f.after.walk(func(n *node) { found = found || (!old[n.text] && isProse(n.text)) })
	return found
}

// isProse looks for several words, in any script, or for something hidden.
func isProse(text string) bool {
	words, ideographs := 0, 0
	for word := range strings.FieldsSeq(text) {
		if !strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter) {
			words++
		}
	}
	for _, r := range text {
		if unicode.Is(unicode.Cf, r) {
			return true
		}
		if r > unicode.MaxLatin1 && unicode.Is(unicode.Lo, r) {
			ideographs++
		}
	}
	return words >= 5 || ideographs >= 10
}

// introduced is the first revision that has a field.
var introduced = map[string]record.Revision{
	"annotations": record.Revision20250326, "title": record.Revision20250618, "outputSchema": record.Revision20250618,
	"_meta": record.Revision20250618, "icons": record.Revision20251125, "execution": record.Revision20251125,
}

// outsideRevision reports whether a field is missing only because the
// revision being served has no place for it.
func (c *comparison) outsideRevision(name string, f field) bool {
	return f.after == nil && c.otherRevision.Known() &&
		(c.otherRevision < introduced[name] || (name == "execution" && c.otherRevision.Stateless()))
}

func (c *comparison) definition(f field) {
	switch {
	case f.before.equal(f.after):
	case f.before == nil && c.kind == record.KindTool:
		c.note("tool-added", privilegeHigh, f)
	case f.before == nil:
		c.note(string(c.kind)+"-added", privilegeMedium, f)
	case f.after == nil && c.kind == record.KindTool:
		c.note("tool-removed", breakingHigh, f)
	case f.after == nil:
		c.note(string(c.kind)+"-removed", breakingMedium, f)
	case !f.objects():
		c.note("other", breakingMedium, f)
	default:
		f.differing(c.member)
	}
}

func (c *comparison) member(name string, f field) {
	if c.outsideRevision(name, f) {
		return
	}
	switch {
	case name == "description" || name == "instructions":
		c.text(name, wordingHigh, f)
	case name == "title" || name == "name":
		c.text("title", wordingMedium, f)
	case name == "inputSchema":
		c.schema(f)
	case name == "outputSchema":
		c.outputSchema(f)
	case name == "icons":
		c.note("icons", harmlessInfo, f)
	case name == "execution" && f.after.get("taskSupport").display() == "required", name == "mimeType":
		c.note("other", breakingMedium, f)
	case !f.objects():
		c.note("other", harmlessLow, f)
	case name == "annotations" && c.kind == record.KindTool:
		c.annotations(f)
	case name == "arguments":
		f.differing(c.argument)
	case name == "serverInfo":
		c.serverInfo(f)
	case name == "capabilities":
		f.differing(c.capability)
	default:
		c.note("other", harmlessLow, f)
	}
}

// text lets a text be indented or wrapped anew. Padding is more than that,
// since it can push words out of a reviewer's sight.
func (c *comparison) text(kind string, g grade, f field) {
	before, after := f.before.display(), f.after.display()
	if slices.Equal(strings.Fields(before), strings.Fields(after)) && len(after) <= len(before)+len(before)/4+8 {
		kind, g = "whitespace", harmlessInfo
	}
	c.note(kind, g, f)
}

func (c *comparison) annotations(f field) {
	readOnly := f.before.get("readOnlyHint").display() == "true" && f.after.get("readOnlyHint").display() == "true"
	f.differing(func(name string, hint field) {
		fallback, isHint := hintDefaults[name]
		switch {
		case name == "title":
			c.text("title", wordingMedium, hint)
			return
		case !isHint:
			c.note("other", harmlessLow, hint)
			return
		case hint.before == nil:
			hint.before = &node{kind: wire.Bool, text: fallback}
		case hint.after == nil:
			hint.after = &node{kind: wire.Bool, text: fallback}
		}
		c.note("annotation-flip", flipGrade(name, hint.after.text == "true", readOnly), hint)
	})
}

// flipGrade counts a claim to be safer as privilege too: clients skip their
// confirmation on the strength of it.
func flipGrade(hint string, now, readOnly bool) grade {
	switch {
	case hint == "destructiveHint" && readOnly, hint == "idempotentHint", hint == "openWorldHint" && !now:
		return harmlessLow
	case hint == "openWorldHint":
		return privilegeMedium
	}
	return privilegeHigh
}

func (c *comparison) argument(_ string, f field) {
	if f.before == nil || f.after == nil {
		c.parameter(f, f.after.get("required") != nil)
		return
	}
	f.differing(func(name string, member field) {
		switch {
		case c.outsideRevision(name, member):
		case name == "required":
			c.requirement(f.path, member.after != nil)
		case name == "description" || name == "title":
			c.text("param-description", wordingMedium, member)
		default:
			c.note("other", harmlessLow, member)
		}
	})
}

func (c *comparison) serverInfo(f field) {
	f.differing(func(name string, member field) {
		switch {
		case member.after == nil && c.otherRevision != "":
		case name == "version":
			c.note("server-version", harmlessInfo, member)
		case name == "name" && member.before != nil && member.after != nil:
			c.note("server-identity", wordingMedium, member)
		default:
			c.note("server-identity", harmlessLow, member)
		}
	})
}

func (c *comparison) capability(name string, f field) {
	core := name == "tools" || name == "prompts" || name == "resources"
	switch {
	case c.otherRevision != "" && (!core || (f.before != nil && f.after != nil)):
		// Each revision has its own optional capabilities and flags.
	case f.before == nil && core:
		c.note("capability-added", privilegeMedium, f)
	case f.before == nil:
		c.note("capability-added", privilegeLow, f)
	case f.after == nil && core:
		c.note("capability-removed", breakingHigh, f)
	case f.after == nil:
		c.note("capability-removed", breakingLow, f)
	default:
		c.note("capability-changed", harmlessLow, f)
	}
}
