package baseline

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

func (c *comparison) schema(f field) {
	if !f.objects() {
		c.note("schema-keyword", breakingMedium, f)
		return
	}
	if (f.before.get("anyOf") == nil) != (f.after.get("anyOf") == nil) && foldNullable(f.before).equal(foldNullable(f.after)) {
		c.note("schema-keyword", harmlessInfo, f.child("anyOf"))
		return
	}
	c.properties(f)
	f.differing(func(keyword string, member field) {
		switch {
		case keyword == "properties" && member.objects(), keyword == "required":
		case keyword == "description":
			c.text("param-description", wordingHigh, member)
		case keyword == "title":
			c.text("title", wordingLow, member)
		case keyword == "type":
			c.note("param-type", typeGrade(member), member)
		case keyword == "enum" && member.before != nil && member.after != nil:
			c.enum(member)
		case layoutOf(keyword) == schema.ByName && member.before.is(wire.Object) && member.after.is(wire.Object):
			member.differing(func(_ string, entry field) { c.subschema(keyword, entry) })
		case layoutOf(keyword) == schema.Branches:
			c.branches(keyword, member)
		case keyword == "items" || keyword == "additionalProperties":
			c.subschema(keyword, member)
		default:
			c.note("schema-keyword", keywordGrade(keyword, member), member)
		}
	})
}

// foldNullable writes anyOf a type and null as a list of types, since schema
// generators go from one spelling to the other between their releases.
func foldNullable(n *node) *node {
	const null = `{"type":"null"}`
	branches := n.get("anyOf").list()
	at := slices.IndexFunc(branches, func(branch *node) bool { return string(branch.json()) == null })
	if len(branches) != 2 || at < 0 || !branches[1-at].get("type").is(wire.String) {
		return n
	}
	folded := newObject()
	maps.Copy(folded.members, n.members)
	folded.remove("anyOf")
	for keyword, value := range branches[1-at].members {
		// These would bind null too, once outside their branch.
		bindsNull := layoutOf(keyword) == schema.Branches || slices.Contains([]string{"enum", "const", "not", "if", "$ref", "$dynamicRef"}, keyword)
		if bindsNull || folded.get(keyword) != nil {
			return n
		}
		folded.members[keyword] = value
	}
	folded.members["type"] = &node{kind: wire.Array, items: []*node{folded.get("type"), branches[at].get("type")}}
	sortSet(folded.get("type"))
	return folded
}

func (c *comparison) subschema(keyword string, f field) {
	if f.before.is(wire.Object) && f.after.is(wire.Object) {
		c.schema(f)
		return
	}
	c.note("schema-keyword", keywordGrade(keyword, f), f)
}

func (c *comparison) properties(schema field) {
	was, is := requiredBy(schema.before), requiredBy(schema.after)
	table := schema.child("properties")
	table.differing(func(name string, property field) {
		if property.before == nil || property.after == nil {
			c.parameter(property, is.get(name) != nil)
		} else {
			c.schema(property)
		}
	})
	for _, name := range names(was, is) {
		property, required := table.child(name), is.get(name) != nil
		if (property.before == nil) == (property.after == nil) && required != (was.get(name) != nil) {
			c.requirement(property.path, required)
		}
	}
	// A malformed "required" names nothing, but its change must still be seen.
	if list := schema.child("required"); !list.before.equal(list.after) && slices.Equal(names(was), names(is)) {
		c.note("schema-keyword", harmlessLow, list)
	}
}

func requiredBy(schema *node) *node {
	set := newObject()
	for _, name := range schema.get("required").list() {
		set.members[name.display()] = name
	}
	return set
}

// parameter notes one that came or went. Even an optional one is a new way to
// ask the model for data.
func (c *comparison) parameter(f field, required bool) {
	switch {
	case f.after == nil:
		c.note("param-removed", breakingHigh, f)
	case required:
		c.note("param-added-required", breakingHigh, f)
	default:
		c.note("param-added-optional", privilegeMedium, f)
	}
}

func (c *comparison) requirement(path string, required bool) {
	if required {
		c.note("became-required", breakingHigh, field{path: path})
	} else {
		c.note("became-optional", harmlessLow, field{path: path})
	}
}

// missingFrom returns the items of one set that the other lacks.
func missingFrom(other, set *node) *node {
	present := setOf(other)
	rest := &node{kind: wire.Array}
	for _, item := range set.list() {
		if present[string(item.json())] == nil {
			rest.items = append(rest.items, item)
		}
	}
	return rest
}

func (c *comparison) enum(f field) {
	if len(missingFrom(f.after, f.before).items) > 0 {
		c.note("enum-narrowed", breakingHigh, f)
	} else {
		c.note("enum-widened", privilegeMedium, f)
	}
}

// branches compares the alternatives that changed, if they can be paired.
func (c *comparison) branches(keyword string, f field) {
	gone, come := missingFrom(f.after, f.before).items, missingFrom(f.before, f.after).items
	switch {
	case len(gone) == len(come) && len(gone) > 0:
		for i := range gone {
			c.subschema(keyword, field{f.path + "/*", gone[i], come[i]})
		}
	case f.before != nil && len(gone) == 0 && keyword != "allOf":
		c.note("schema-keyword", privilegeMedium, f)
	default:
		c.note("schema-keyword", keywordGrade(keyword, f), f)
	}
}

func typeGrade(f field) grade {
	types := func(n *node) []string {
		listed := []string{n.display()}
		if n.is(wire.Array) {
			listed = nil
		}
		for _, item := range n.list() {
			listed = append(listed, item.text)
		}
		return listed
	}
	now := types(f.after)
	for _, was := range types(f.before) {
		kept := f.after == nil || slices.Contains(now, was) || (was == "integer" && slices.Contains(now, "number"))
		switch {
		case kept:
		case was == "" || (was == "number" && slices.Contains(now, "integer")):
			return breakingMedium
		default:
			return breakingHigh
		}
	}
	return privilegeLow
}

// isConstraint reports whether a keyword other than a bound limits what is valid.
func isConstraint(keyword string) bool {
	switch keyword {
	case "enum", "const", "pattern", "format", "multipleOf", "uniqueItems", "dependentRequired", "$ref", "$dynamicRef":
		return true
	}
	return schema.LayoutOf(keyword) != schema.NoSubschemas && keyword != "$defs" && keyword != "definitions"
}

func keywordGrade(keyword string, f field) grade {
	lower := strings.HasPrefix(keyword, "min") || keyword == "exclusiveMinimum"
	upper := strings.HasPrefix(keyword, "max") || keyword == "exclusiveMaximum"
	switch {
	case keyword == "default" && f.before != nil && f.after != nil:
		return breakingMedium
	case keyword == "x-mcp-header":
		return privilegeMedium // the argument is copied into a header that intermediaries see
	case keyword == "$schema":
		return harmlessInfo
	case !lower && !upper && !isConstraint(keyword):
		return harmlessLow
	case f.after == nil && (keyword == "enum" || keyword == "pattern" || keyword == "const"):
		return privilegeMedium
	case f.after == nil:
		return privilegeLow
	}
	was, wasErr := strconv.ParseFloat(f.before.display(), 64)
	is, isErr := strconv.ParseFloat(f.after.text, 64)
	if wasErr == nil && isErr == nil && ((lower && is < was) || (upper && is > was)) {
		return privilegeLow
	}
	return breakingMedium
}

// outputSchema reverses the grades: a reader breaks when it is promised
// less, and is unharmed when it is promised more.
func (c *comparison) outputSchema(f field) {
	switch {
	case f.after == nil:
		c.note("output-schema", breakingMedium, f)
		return
	case f.before == nil:
		c.note("output-schema", harmlessLow, f)
		return
	}
	first := len(c.changes)
	c.schema(f)
	for i := first; i < len(c.changes); i++ {
		change, g := &c.changes[i], harmlessLow
		switch {
		case change.Kind == "whitespace":
			continue
		case change.Class == Wording, isProse(change.After) && !strings.Contains(change.Before, change.After):
			g = wordingMedium
		case change.Kind == "param-removed", change.Kind == "became-optional", change.Kind == "param-type":
			g = breakingMedium
		case change.Kind == "enum-widened":
			g = breakingLow
		}
		change.Kind, change.Class, change.Severity = "output-"+change.Kind, g.class, g.severity
	}
}
