package baseline

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxDepth keeps a hostile definition from making the file huge or unreadable.
// What lies deeper is stored as a hash, so a change there is still seen.
const maxDepth = 64

// duplicateSuffix follows the name of a member that a later one repeats.
const duplicateSuffix = " (duplicate "

// node is a JSON value that can be edited. A nil node is an absent one.
type node struct {
	kind    wire.Kind
	text    string // a string's text, or the literal of any other scalar
	members map[string]*node
	items   []*node
}

func newObject() *node { return &node{kind: wire.Object, members: map[string]*node{}} }

// build copies v, passing every string through clean.
func build(v wire.Value, clean func(string) string, depth int) *node {
	kind := v.Kind()
	switch {
	case kind == wire.Absent:
		return nil
	case kind == wire.String:
		return &node{kind: kind, text: clean(v.Text())}
	case kind != wire.Object && kind != wire.Array:
		return &node{kind: kind, text: string(v.Raw())}
	case depth >= maxDepth:
		return &node{kind: wire.String, text: fmt.Sprintf("(nested too deeply to store: %.8x)", sha256.Sum256(v.Raw()))}
	case kind == wire.Array:
		n := &node{kind: kind}
		for item := range v.Items() {
			n.items = append(n.items, build(item, clean, depth+1))
		}
		return n
	}
	n := newObject()
	for key, value := range v.Members() {
		name, member := clean(key.Text()), build(value, clean, depth+1)
		// Clients disagree on which duplicate wins, so none may go unseen.
		if earlier := n.members[name]; earlier != nil && !earlier.equal(member) {
			n.members[fmt.Sprintf("%s%s%.4x)", name, duplicateSuffix, sha256.Sum256(earlier.json()))] = earlier
		}
		n.members[name] = member
	}
	return n
}

// parse reads a definition in its stored form.
func parse(stored []byte) *node {
	v, _ := wire.Parse(stored) // nothing, for a removal, stays absent
	return build(v, strings.Clone, 0)
}

var redactor = sync.OnceValue(func() *redact.Redactor { return redact.New([]byte("baseline")) })

// withoutSecrets leaves placeholders that hold no hash, so that a baseline
// means the same under every key and can be published.
func withoutSecrets(text string) string {
	return redact.WithoutHashes(redactor().Secrets(strings.ToValidUTF8(text, "\uFFFD")))
}

func (n *node) is(kind wire.Kind) bool { return n != nil && n.kind == kind }

func (n *node) get(name string) *node {
	if n == nil {
		return nil
	}
	return n.members[name]
}

func (n *node) remove(name string) {
	if n != nil {
		delete(n.members, name)
	}
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// names returns the sorted member names of all the nodes.
func names(nodes ...*node) []string {
	var all []string
	for _, n := range nodes {
		if n != nil {
			all = slices.AppendSeq(all, maps.Keys(n.members))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (n *node) equal(other *node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.kind == other.kind && n.text == other.text &&
		maps.EqualFunc(n.members, other.members, (*node).equal) && slices.EqualFunc(n.items, other.items, (*node).equal)
}

// walk visits n and all that is below it, children first.
func (n *node) walk(visit func(*node)) {
	if n == nil {
		return
	}
	for _, member := range n.members {
		member.walk(visit)
	}
	for _, item := range n.items {
		item.walk(visit)
	}
	visit(n)
}

// display is a string's text, or any other value's JSON.
func (n *node) display() string {
	if n.is(wire.String) {
		return n.text
	}
	return string(n.json())
}

// json writes compact JSON with sorted names.
func (n *node) json() []byte { return n.appendTo(nil) }

func (n *node) appendTo(out []byte) []byte {
	switch {
	case n == nil:
		return out
	case n.kind == wire.String:
		return appendString(out, n.text)
	case n.kind == wire.Array:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendTo(out)
		}
		return append(out, ']')
	case n.kind == wire.Object:
		out = append(out, '{')
		for i, name := range names(n) {
			if i > 0 {
				out = append(out, ',')
			}
			out = n.members[name].appendTo(append(appendString(out, name), ':'))
		}
		return append(out, '}')
	}
	return append(out, n.text...)
}

// appendString escapes whatever a reviewer could not see.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r >= ' ' && r <= '~':
			out = append(out, byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			out = append(out, string(r)...)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return append(out, '"')
}
