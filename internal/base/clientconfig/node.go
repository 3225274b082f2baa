package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

type kind int

const (
	kindNull kind = iota
	kindString
	kindScalar // a number, a boolean or a date
	kindArray
	kindObject
)

// node is a JSON or TOML value that knows its place in the text, so that an
// edit can leave every other byte alone. A nil node is an absent one.
type node struct {
	kind       kind
	text       string // of a string or a scalar
	start, end int
	children   []*node

	// The rest describes a member of an object.
	name        string
	memberStart int  // where its key starts
	nameStart   int  // where the last part of a dotted key starts
	ownLine     bool // a line break, not a comma, parts it from the next
}

// get returns a member. Of duplicates the last wins, as in the clients.
func (n *node) get(name string) *node {
	for _, member := range slices.Backward(n.members()) {
		if member.name == name {
			return member
		}
	}
	return nil
}

func (n *node) members() []*node { return n.childrenIf(kindObject) }
func (n *node) items() []*node   { return n.childrenIf(kindArray) }

func (n *node) childrenIf(wanted kind) []*node {
	if n == nil || n.kind != wanted {
		return nil
	}
	return n.children
}

func (n *node) given() bool { return n != nil && n.kind != kindNull }

func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) texts() []string { return textsOf(n.items()) }

func textsOf(items []*node) (texts []string) {
	for _, item := range items {
		texts = append(texts, item.text)
	}
	return texts
}

// A parser's complaint may quote the text, and with it a credential.
var quotedText = regexp.MustCompile(`(invalid literal): (?s:.*)`)

var jsonPlace = regexp.MustCompile(`^hujson: line (\d+), column (\d+): `)

// parseJSON allows comments and trailing commas. Errors begin with a line number.
func parseJSON(text []byte) (*node, error) {
	// A line comment may end the file, but hujson wants a line break after it.
	value, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if err != nil && bytes.Contains(text, []byte("//")) && bytes.Contains(bytes.TrimSpace(text), []byte("\r")) && !bytes.Contains(bytes.TrimSpace(text), []byte("\n")) {
		return nil, errors.New("1: broken JSON: its lines end in a bare CR, at which a // comment does not end; save it with LF or CRLF")
	}
	if err != nil {
		reason := quotedText.ReplaceAllString(err.Error(), "$1; check its quotes and backslashes")
		return nil, errors.New(jsonPlace.ReplaceAllString(reason, "$1:$2: broken JSON: "))
	}
	return fromJSON(&value), nil
}

func fromJSON(value *hujson.Value) *node {
	n := &node{start: value.StartOffset, end: value.EndOffset}
	switch content := value.Value.(type) {
	case *hujson.Object:
		n.kind = kindObject
		for i := range content.Members {
			key, member := fromJSON(&content.Members[i].Name), fromJSON(&content.Members[i].Value)
			member.name, member.memberStart, member.nameStart = key.text, key.start, key.start
			n.children = append(n.children, member)
		}
	case *hujson.Array:
		n.kind = kindArray
		for i := range content.Elements {
			n.children = append(n.children, fromJSON(&content.Elements[i]))
		}
	case hujson.Literal:
		if content.Kind() == '"' {
			n.kind, n.text = kindString, content.String()
		} else if content.Kind() != 'n' {
			n.kind, n.text = kindScalar, string(content)
		}
	}
	return n
}

// parseTOML is parseJSON for TOML.
func parseTOML(text []byte) (*node, error) {
	// Only the decoder finds keys and tables that are defined twice.
	if err := toml.Unmarshal(text, &struct{}{}); err != nil {
		line, column := textfile.Position(text, len(text))
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column = located.Position()
		}
		return nil, fmt.Errorf("%d:%d: broken TOML: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	root := &node{kind: kindObject}
	table := root
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			table.setTOML(text, expression).ownLine = true
		case unstable.Table:
			table = root.descend(expression.Key())
		case unstable.ArrayTable:
			root.descend(expression.Key()).kind = kindArray
			table = &node{kind: kindObject} // No server lives in one.
		}
	}
	return root, parser.Error()
}

// descend follows a dotted key, and makes the tables that are missing.
func (n *node) descend(key unstable.Iterator) *node {
	for key.Next() {
		part := key.Node()
		next := n.get(string(part.Data))
		if next == nil {
			start := int(part.Raw.Offset)
			next = &node{
				kind: kindObject, name: string(part.Data),
				start: start, end: start + int(part.Raw.Length), memberStart: start, nameStart: start,
			}
			n.children = append(n.children, next)
		}
		n = next
	}
	return n
}

func (n *node) setTOML(text []byte, pair *unstable.Node) *node {
	member := n.descend(pair.Key())
	member.memberStart = int(pair.Raw.Offset)
	// The parser does not say where an array starts.
	for member.start = member.end; strings.IndexByte(" \t=", text[member.start]) >= 0; {
		member.start++
	}
	member.end = int(pair.Raw.Offset + pair.Raw.Length)
	member.fillTOML(text, pair.Value())
	return member
}

func (n *node) fillTOML(text []byte, value *unstable.Node) {
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = kindObject
		for pairs := value.Children(); pairs.Next(); {
			n.setTOML(text, pairs.Node())
		}
	case unstable.Array:
		n.kind = kindArray
		for items := value.Children(); items.Next(); {
			raw := items.Node().Raw
			item := &node{start: max(n.start, int(raw.Offset)), end: int(raw.Offset + raw.Length)}
			item.fillTOML(text, items.Node())
			n.children = append(n.children, item)
		}
	case unstable.String:
		n.kind, n.text = kindString, string(value.Data)
	default:
		n.kind, n.text = kindScalar, string(value.Data)
	}
}
