package baseline

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Definition is one item of a server's surface, in the form in which it is
// stored: sorted, and without secrets.
type Definition struct {
	Kind record.Kind
	Name string
	JSON json.RawMessage
}

// Define takes a listed item or, for the server, the result of initialize or
// server/discover.
func Define(kind record.Kind, item wire.Value) Definition {
	tree := build(item, withoutSecrets, 0)
	if kind == record.KindServer {
		tree = serverFacts(tree)
	}
	def := Definition{Kind: kind, JSON: tree.json()}
	if name := tree.get(SectionOf(kind).Name); kind != record.KindServer && name.is(wire.String) {
		def.Name = name.text
	}
	return def
}

// ServerFacts returns what a result or a snapshot says of its server, secrets included.
func ServerFacts(result wire.Value) []byte {
	return serverFacts(build(result, strings.Clone, 0)).json()
}

// serverFacts keeps what both eras say of a server, under the same names.
func serverFacts(result *node) *node {
	facts := newObject()
	if info := result.get("_meta").get(wire.MetaServerInfo); info != nil {
		facts.members["serverInfo"] = info
	}
	// The discover command's JSON of the first release has only this summary.
	if server := result.get("server"); server.get("name").display() != "" && result.get("schema_version") != nil {
		info := newObject()
		for _, name := range []string{"name", "version"} {
			if fact := server.get(name); fact != nil {
				info.members[name] = fact
			}
		}
		facts.members["serverInfo"] = info
	}
	for _, name := range []string{"serverInfo", "capabilities", "instructions"} {
		if fact := result.get(name); fact != nil && !fact.is(wire.Null) {
			facts.members[name] = fact
		}
	}
	return facts
}

// canonical returns a definition's meaning: two that mean the same are equal.
// It is worked out afresh from what is stored, so it may change between releases.
func (d Definition) canonical(ignore Ignore) *node {
	tree := parse(d.JSON)
	if d.Kind == record.KindPrompt {
		keyArguments(tree)
	}
	ignore.prune(d.Kind, d.Name, tree)
	for _, member := range []string{"inputSchema", "outputSchema"} {
		if inlined := inlineRefs(tree.get(member)); inlined != tree.get(member) {
			tree.members[member] = inlined
			ignore.prune(d.Kind, d.Name, &node{kind: wire.Object, members: map[string]*node{member: inlined}})
		}
	}
	tree.walk(normalizeNumber)
	switch d.Kind {
	case record.KindTool:
		dropDefaults(tree.get("annotations"), hintDefaults)
		dropDefaults(tree.get("execution"), map[string]string{"taskSupport": `"forbidden"`})
		normalizeSchema(tree.get("inputSchema"))
		normalizeSchema(tree.get("outputSchema"))
	case record.KindPrompt:
		for _, name := range names(tree.get("arguments")) {
			dropDefaults(tree.get("arguments").get(name), map[string]string{"required": "false"})
		}
	case record.KindServer:
		dropDefaults(tree.get("serverInfo"), nil)
		normalizeCapabilities(tree.get("capabilities"))
	default:
		sortSet(tree.get("annotations").get("audience"))
		dropDefaults(tree.get("annotations"), nil)
	}
	dropDefaults(tree, nil)
	return tree
}

var hintDefaults = map[string]string{
	"readOnlyHint": "false", "destructiveHint": "true", "idempotentHint": "false", "openWorldHint": "true",
}

// dropDefaults removes the members that are empty or at their default.
func dropDefaults(n *node, defaults map[string]string) {
	if n == nil {
		return
	}
	maps.DeleteFunc(n.members, func(name string, member *node) bool {
		fallback, has := defaults[name]
		return member.empty() || (has && string(member.json()) == fallback)
	})
}

func (n *node) empty() bool {
	return n.kind == wire.Null || (n.text == "" && len(n.members) == 0 && len(n.items) == 0)
}

// normalizeCapabilities keeps empty objects, which declare a capability.
func normalizeCapabilities(capabilities *node) {
	capabilities.walk(func(n *node) {
		maps.DeleteFunc(n.members, func(_ string, member *node) bool {
			return member.is(wire.Null) || (member.is(wire.Bool) && member.text == "false")
		})
	})
	for _, group := range []string{"experimental", "extensions"} {
		if member := capabilities.get(group); member != nil && member.empty() {
			capabilities.remove(group)
		}
	}
}

// keyArguments turns a prompt's list of arguments into an object by name.
func keyArguments(prompt *node) {
	byName := newObject()
	for _, argument := range prompt.get("arguments").list() {
		name := argument.get("name")
		if !name.is(wire.String) || byName.members[name.text] != nil {
			return
		}
		byName.members[name.text] = argument
	}
	if len(byName.members) > 0 {
		prompt.members["arguments"] = byName
	}
}

// normalizeNumber makes 1, 1.0 and 1e0 equal. Integers keep all their digits.
func normalizeNumber(n *node) {
	if n.kind != wire.Number || !strings.ContainsAny(n.text, ".eE") {
		return
	}
	if value, err := strconv.ParseFloat(n.text, 64); err == nil {
		n.text = strconv.FormatFloat(value, 'f', -1, 64)
	}
}

// layoutOf leaves "dependencies" as it is written, because stored digests do.
func layoutOf(keyword string) schema.Layout {
	if keyword == "dependencies" {
		return schema.NoSubschemas
	}
	return schema.LayoutOf(keyword)
}

var schemaDefaults = map[string][]string{
	"required": {"[]"}, "properties": {"{}"}, "$defs": {"{}"}, "definitions": {"{}"},
	"additionalProperties": {"true", "{}"}, "items": {"true", "{}"}, "description": {`""`}, "title": {`""`},
	"minLength": {"0"}, "minItems": {"0"}, "minProperties": {"0"},
	"uniqueItems": {"false"}, "deprecated": {"false"}, "readOnly": {"false"}, "writeOnly": {"false"},
	"$schema": {`"https://json-schema.org/draft/2020-12/schema"`},
}

func normalizeSchema(n *node) {
	if !n.is(wire.Object) {
		return
	}
	for keyword, value := range n.members {
		switch layoutOf(keyword) {
		case schema.ByName:
			for _, member := range value.members {
				normalizeSchema(member)
			}
		case schema.Branches, schema.Nested:
			normalizeSchema(value)
			for _, item := range value.items {
				normalizeSchema(item)
			}
		}
		if keyword == "required" || keyword == "enum" || keyword == "type" || layoutOf(keyword) == schema.Branches {
			sortSet(value)
		}
		if keyword == "type" && len(value.items) == 1 {
			n.members[keyword] = value.items[0]
		}
		atDefault := len(value.members)+len(value.items) == 0 && slices.Contains(schemaDefaults[keyword], string(value.json()))
		if atDefault || (value.is(wire.Null) && keyword != "default" && keyword != "const") {
			n.remove(keyword)
		}
	}
}

// sortSet orders an array whose order means nothing.
func sortSet(n *node) {
	if len(n.list()) < 2 {
		return
	}
	byJSON := setOf(n)
	n.items = n.items[:0]
	for _, key := range slices.Sorted(maps.Keys(byJSON)) {
		n.items = append(n.items, byJSON[key])
	}
}

func setOf(n *node) map[string]*node {
	byJSON := map[string]*node{}
	for _, item := range n.list() {
		byJSON[string(item.json())] = item
	}
	return byJSON
}
