// Package resultdiff compares two results of one tool call by structure: JSON by
// member and item, also inside text, and prose by line and word. Noise holds the
// places that vary between runs of one release.
package resultdiff

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxDifferences = 2000
	maxDepth       = 64
)

// Kind is the way in which two results differ at one place.
type Kind string

// The kinds of difference.
const (
	Changed      Kind = "changed"
	Removed      Kind = "removed" // items, lines or words
	Added        Kind = "added"
	Reordered    Kind = "reordered"
	FieldLost    Kind = "field lost"
	FieldAdded   Kind = "field added"
	TypeChanged  Kind = "type changed"
	TimeReformed Kind = "time format changed"
)

// Result is a tool's result, and when it was asked for.
type Result struct {
	Value wire.Value
	At    time.Time
}

// Difference is one place at which two results differ.
type Difference struct {
	Kind Kind
	// Path is a JSON pointer with * for positions. It continues into JSON that a string holds.
	Path string
	// Word is the word before the place, in prose.
	Word string
	// Before and After are the values or words. BeforeLine and AfterLine surround those of prose.
	Before, After, BeforeLine, AfterLine string
	// Presumed says why the difference is noise by its looks alone, if it is.
	Presumed string
	// Moved counts the items between the first and the last that changed places.
	Moved int
	// WasSorted is set if they were in order of some value, and no longer are.
	WasSorted bool

	// keys name the place as each side shows it, for Noise.
	keys []string
	// freeText is the key of the line, and wording is set if much of that line was reworded.
	freeText string
	wording  bool
}

// Field is Path without the part that leads to the text or the structured content.
func (d *Difference) Field() string {
	for _, envelope := range []string{"/content/*/text", "/structuredContent"} {
		if rest, found := strings.CutPrefix(d.Path, envelope); found && strings.HasPrefix(rest, "/") {
			return rest
		}
	}
	return d.Path
}

// Place names where the difference is, for people.
func (d *Difference) Place() string {
	place := d.Field()
	if place == "/content/*/text" {
		place = "the text"
	}
	if d.Word != "" {
		place += ` after "` + d.Word + `"`
	}
	return place
}

// Under reports whether the difference is at or below a path, in which * is any one step.
func (d *Difference) Under(path string) bool {
	want := wire.SplitPointer(path)
	return slices.ContainsFunc([]string{d.Path, d.Field()}, func(own string) bool {
		steps := wire.SplitPointer(own)
		return len(steps) >= len(want) && slices.EqualFunc(want, steps[:len(want)], func(w, step string) bool { return w == "*" || w == step })
	})
}

// envelopeMembers belong to the protocol, and differ between its revisions.
var envelopeMembers = []string{"_meta", "resultType", "isError", "ttlMs", "cacheScope"}

type differ struct {
	beforeAt, afterAt time.Time
	depth             int
	found             []Difference
}

// Compare returns the differences, noise included, up to a limit. What was
// redacted on either side equals anything. White space and the order of members do not count.
func Compare(before, after Result) []Difference {
	d := differ{beforeAt: before.At, afterAt: after.At}
	d.value("", before.Value, after.Value)
	return d.found
}

func (d *differ) add(difference Difference) {
	if difference.keys == nil {
		class := difference.Kind
		switch class {
		case FieldAdded:
			class = FieldLost
		case Added:
			class = Removed
		}
		difference.keys = []string{difference.Path + " " + string(class)}
	}
	// What is noise by its looks must not crowd out the rest.
	if limit := maxDifferences; len(d.found) < limit || (difference.Presumed == "" && len(d.found) < 10*limit) {
		d.found = append(d.found, difference)
	}
}

func (d *differ) value(path string, a, b wire.Value) {
	if bytes.Equal(a.Raw(), b.Raw()) {
		return
	}
	d.depth++
	defer func() { d.depth-- }()
	switch kind := a.Kind(); {
	case kind != b.Kind():
		if !wire.HasPlaceholder(a.Bytes()) && !wire.HasPlaceholder(b.Bytes()) {
			d.add(Difference{Kind: TypeChanged, Path: path, Before: string(a.Raw()), After: string(b.Raw())})
		}
	case kind == wire.Object && d.depth < maxDepth:
		d.object(path, a, b)
	case kind == wire.Array && d.depth < maxDepth:
		d.array(path, slices.Collect(a.Items()), slices.Collect(b.Items()))
	case kind == wire.String:
		d.text(path, a.Text(), b.Text())
	case kind == wire.Number:
		if !sameNumber(a, b) {
			d.changed(Difference{Path: path}, token{text: string(a.Raw()), class: number}, token{text: string(b.Raw()), class: number})
		}
	default:
		d.add(Difference{Kind: Changed, Path: path, Before: string(a.Raw()), After: string(b.Raw())})
	}
}

// sameNumber forgives another spelling, and the last bits of a sum of floats.
func sameNumber(a, b wire.Value) bool {
	x, _ := a.Float()
	y, _ := b.Float()
	if !bytes.ContainsAny(a.Raw(), ".eE") && !bytes.ContainsAny(b.Raw(), ".eE") {
		return x == 0 && y == 0
	}
	return math.Abs(x-y) <= 1e-13*math.Abs(x)
}

func (d *differ) object(path string, a, b wire.Value) {
	others := make(map[string]wire.Value, b.Len())
	for name, member := range b.Members() {
		others[name.Text()] = member
	}
	// The values under generated names are compared as a list.
	var unnamedA, unnamedB []wire.Value
	own, hidden := map[string]bool{}, false
	for key, member := range a.Members() {
		name := key.Text()
		own[name] = true
		switch other, shared := others[name]; {
		case path == "" && slices.Contains(envelopeMembers, name):
		case shared:
			if !bytes.Equal(member.Raw(), other.Raw()) {
				d.value(path+step(name), member, other)
			}
		case isGenerated(name):
			unnamedA, hidden = append(unnamedA, member), hidden || wire.HasPlaceholder(key.Bytes())
		default:
			d.add(Difference{Kind: FieldLost, Path: path + step(name), Before: string(member.Raw())})
		}
	}
	for key, member := range b.Members() {
		switch name := key.Text(); {
		// Newer SDKs add structuredContent to every result by themselves.
		case own[name], path == "" && (name == "structuredContent" || slices.Contains(envelopeMembers, name)):
		case hidden || isGenerated(name):
			unnamedB = append(unnamedB, member)
		default:
			d.add(Difference{Kind: FieldAdded, Path: path + step(name), After: string(member.Raw())})
		}
	}
	if len(unnamedA)+len(unnamedB) > 0 {
		d.items(path, unnamedA, unnamedB)
	}
}

func isGenerated(name string) bool {
	tokens := tokenize(name)
	return len(tokens) == 1 && tokens[0].class >= number
}

func step(name string) string {
	if isGenerated(name) {
		return "/*"
	}
	return wire.JoinPointer(name)
}

func (d *differ) array(path string, a, b []wire.Value) {
	if len(a) == 1 && len(b) == 1 {
		d.value(path+"/*", a[0], b[0])
		return
	}
	if m := d.items(path, a, b); m.reordered() {
		moved, sorted := m.displaced()
		d.add(Difference{Kind: Reordered, Path: path, Before: joinRaw(a), After: joinRaw(b), Moved: moved, WasSorted: sorted})
	}
}

func (d *differ) items(path string, a, b []wire.Value) *matching {
	m := match(jsonItems(a), jsonItems(b), false)
	for i, j := range m.partner {
		if j >= 0 {
			d.value(path+"/*", a[i], b[j])
		} else {
			d.add(Difference{Kind: Removed, Path: path, Before: string(a[i].Raw())})
		}
	}
	for j, taken := range m.taken {
		if !taken {
			d.add(Difference{Kind: Added, Path: path, After: string(b[j].Raw())})
		}
	}
	return m
}

func joinRaw(values []wire.Value) string {
	raw := make([][]byte, len(values))
	for i, value := range values {
		raw[i] = value.Raw()
	}
	return "[" + string(bytes.Join(raw, []byte(","))) + "]"
}
