package baseline

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxInlined bounds the subschemas that one schema may grow to, since nested
// references multiply. A larger one is compared as it is written.
const maxInlined = 5000

// shadowedSuffix follows a referenced schema's annotation that the referrer
// replaces. The model still reads both.
const shadowedSuffix = " (referenced)"

// plainName matches the name of a definition that is too short to say anything to a model.
var plainName = regexp.MustCompile(`^[_.-]{0,2}([A-Za-z0-9]{1,48}[_.-]{0,2}){1,5}$`)

var definitionTables = []string{"$defs", "definitions"}

// inliner puts in the place of each local $ref the schema that it points to.
type inliner struct {
	root *node
	// open gives the place in the result of each schema that is being copied,
	// so that a recursive reference is spelt without a definition's name.
	open   map[*node]string
	used   map[*node]bool
	copies int
}

// inlineRefs returns a schema that accepts the same and does not depend on how
// its parts were factored out or named. It returns root if it has no reference.
func inlineRefs(root *node) *node {
	hasRef := false
	root.walk(func(n *node) { hasRef = hasRef || n.get("$ref") != nil })
	if !hasRef || !root.is(wire.Object) {
		return root
	}
	in := inliner{root: root, open: map[*node]string{}, used: map[*node]bool{}}
	inlined := in.schema(root, "#")
	referenced := maps.Clone(in.used)
	// A definition that nothing uses is still text that the model reads.
	for _, keyword := range definitionTables {
		table := root.get(keyword)
		if !table.is(wire.Object) {
			continue
		}
		rest := newObject()
		for name, def := range table.members {
			if !referenced[def] || len(name) > 64 || !plainName.MatchString(name) {
				rest.members[name] = in.schema(def, "#"+wire.JoinPointer(keyword, name))
			}
		}
		if len(rest.members) > 0 {
			inlined.members[keyword] = rest
		}
	}
	if in.copies > maxInlined {
		return root
	}
	return inlined
}

func (in *inliner) schema(n *node, path string) *node {
	if in.copies++; !n.is(wire.Object) || in.copies > maxInlined {
		return n.clone()
	}
	in.open[n] = path
	defer delete(in.open, n)
	copied := newObject()
	for keyword, value := range n.members {
		if n != in.root || !slices.Contains(definitionTables, keyword) || !value.is(wire.Object) {
			copied.members[keyword] = in.member(keyword, value, path)
		}
	}
	// Before 2019-09 a $ref could have no siblings, so generators wrap it in allOf.
	if wrapped := n.get("allOf").list(); len(wrapped) == 1 && wrapped[0].get("$ref") != nil && n.get("$ref") == nil {
		only := copied.get("allOf").items[0]
		copied.remove("allOf")
		return merged(copied, only)
	}
	target := in.resolve(n.get("$ref"))
	if at, recursive := in.open[target]; recursive {
		in.used[target] = true
		copied.members["$ref"] = &node{kind: wire.String, text: at}
	} else if target != nil && n.get("allOf") == nil {
		in.used[target] = true
		copied.remove("$ref")
		return merged(copied, in.schema(target, path))
	}
	return copied
}

func (in *inliner) member(keyword string, value *node, path string) *node {
	switch layout := layoutOf(keyword); {
	case layout == schema.NoSubschemas:
		return value.clone()
	case layout == schema.ByName && value.is(wire.Object):
		table := newObject()
		for name, member := range value.members {
			table.members[name] = in.schema(member, path+wire.JoinPointer(keyword, name))
		}
		return table
	case value.is(wire.Array):
		list := &node{kind: wire.Array}
		if keyword != "allOf" || len(value.items) > 1 {
			path += "/" + keyword + "/*"
		}
		for _, item := range value.items {
			list.items = append(list.items, in.schema(item, path))
		}
		return list
	}
	return in.schema(value, path+"/"+keyword)
}

// resolve returns the object that a reference within the document points to, or nil.
func (in *inliner) resolve(ref *node) *node {
	if !ref.is(wire.String) || (ref.text != "#" && !strings.HasPrefix(ref.text, "#/")) {
		return nil
	}
	pointer, err := url.PathUnescape(ref.text[1:])
	if err != nil {
		return nil
	}
	if target := in.root.at(pointer); target.is(wire.Object) {
		return target
	}
	return nil
}

// merged joins a referenced schema with the keywords beside the reference. It
// uses allOf where putting them in one object would change what is accepted.
func merged(siblings, target *node) *node {
	hasSubschemas := func(n *node) bool {
		return slices.ContainsFunc(names(n), func(keyword string) bool { return layoutOf(keyword) != schema.NoSubschemas })
	}
	separate := hasSubschemas(siblings) && hasSubschemas(target)
	joined := newObject()
	maps.Copy(joined.members, siblings.members)
	for keyword, value := range target.members {
		switch own := siblings.get(keyword); {
		case own == nil || own.equal(value):
			joined.members[keyword] = value
		case slices.Contains([]string{"description", "title", "default", "examples"}, keyword) &&
			siblings.get(keyword+shadowedSuffix) == nil && target.get(keyword+shadowedSuffix) == nil:
			joined.members[keyword+shadowedSuffix] = value
		default:
			separate = true
		}
	}
	if separate {
		siblings.members["allOf"] = &node{kind: wire.Array, items: []*node{target}}
		return siblings
	}
	return joined
}

// at follows a JSON pointer.
func (n *node) at(pointer string) *node {
	if pointer == "" {
		return n
	}
	for _, step := range wire.SplitPointer(pointer) {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.list()) {
			n = n.items[i]
		} else {
			n = n.get(step)
		}
	}
	return n
}

func (n *node) clone() *node {
	copied := &node{kind: n.kind, text: n.text, members: maps.Clone(n.members), items: slices.Clone(n.items)}
	for name, member := range copied.members {
		copied.members[name] = member.clone()
	}
	for i, item := range copied.items {
		copied.items[i] = item.clone()
	}
	return copied
}
