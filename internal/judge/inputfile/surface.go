package inputfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// list is the definitions of one kind, from all the pages in the file.
type list struct {
	section baseline.Section
	offset  int
	items   []located
	byName  map[string]located // the first of each name
	// variants are a baseline's further wordings of a name, which are no duplicates.
	variants []located
	partial  bool // the last page has a cursor
}

func (f *File) list(kind record.Kind, at located) *list {
	if f.lists[kind] == nil {
		f.lists[kind] = &list{section: baseline.SectionOf(kind), offset: at.offset(), byName: map[string]located{}}
	}
	return f.lists[kind]
}

func (l *list) nameOf(item located) string { return item.Get(l.section.Name).Text() }

func (l *list) add(item located) {
	l.items = append(l.items, item)
	if !l.byName[l.nameOf(item)].Exists() {
		l.byName[l.nameOf(item)] = item
	}
}

func (f *File) addList(kind record.Kind, items located) error {
	l := f.list(kind, items)
	if items.Kind() != wire.Array {
		return f.errorAt(items.offset(), "%q must be an array, not a JSON %s", l.section.Member, items.Kind())
	}
	for item := range items.Items() {
		l.add(items.with(item))
	}
	return nil
}

// addResult reads a list's result, or a snapshot that holds several lists.
func (f *File) addResult(result located) error {
	for _, section := range baseline.Sections {
		items := result.Get(section.Member)
		if section.Kind == record.KindServer || !items.Given() {
			continue
		}
		if err := f.addList(section.Kind, result.with(items)); err != nil {
			return err
		}
		f.lists[section.Kind].partial = result.Get("nextCursor").Text() != ""
	}
	if isDiscovered(result.Value) {
		f.view = baseline.NewView(record.Revision(result.Get("server").Get("revision").Text()), "", "")
	}
	if isDiscovered(result.Value) || result.Get("serverInfo").Given() || result.Get("instructions").Given() || result.Get("supportedVersions").Given() {
		f.list(record.KindServer, result).add(result)
	}
	return nil
}

// isDiscovered recognizes what the discover command prints.
func isDiscovered(v wire.Value) bool {
	return v.Get("schema_version").Exists() && v.Get("server").Get("revision").Given() && v.Get("capabilities").Given()
}

func (f *File) addBaseline(root located) (err error) {
	if f.baseline, err = baseline.Decode(f.Path, f.text); err != nil {
		return err
	}
	for _, section := range baseline.Sections {
		for entry := range root.Get(section.Member).Items() {
			l, def := f.list(section.Kind, root.with(root.Get(section.Member))), root.with(entry.Get("definition"))
			if l.byName[l.nameOf(def)].Exists() {
				l.variants = append(l.variants, def)
			} else {
				l.add(def)
			}
		}
	}
	return nil
}

// Partial reports whether a list's further pages are missing from the file.
func (f *File) Partial(kind record.Kind) bool { return f.lists[kind] != nil && f.lists[kind].partial }

// Baseline returns the surface as one that could be approved.
func (f *File) Baseline() *baseline.Baseline {
	if f.baseline != nil {
		return f.baseline
	}
	b := new(baseline.Baseline)
	for kind, l := range f.lists {
		b.Add(kind, "")
		for _, item := range l.items {
			b.Add(kind, f.view, baseline.Define(kind, item.Value))
		}
	}
	return b
}

// Listings returns the exchanges in which a server would have shown the
// surface. They have no revision, and only their definitions are the server's own.
func (f *File) Listings() []*record.Exchange {
	var exchanges []*record.Exchange
	for _, section := range baseline.Sections {
		l := f.lists[section.Kind]
		if l == nil {
			continue
		}
		if section.Kind == record.KindServer {
			for _, item := range slices.Concat(l.items, l.variants) {
				exchanges = append(exchanges, answer(section.Method, baseline.ServerFacts(item.Value)))
			}
			continue
		}
		exchanges = append(exchanges, l.page(l.items, l.partial))
		for _, variant := range l.variants {
			exchanges = append(exchanges, l.page([]located{variant}, true))
		}
	}
	return exchanges
}

func (l *list) page(items []located, more bool) *record.Exchange {
	raw := make([][]byte, len(items))
	for i, item := range items {
		raw[i] = item.Raw()
	}
	cursor := ""
	if more {
		cursor = `,"nextCursor":"more"`
	}
	return answer(l.section.Method, fmt.Appendf(nil, `{%q:[%s]%s}`, l.section.Member, bytes.Join(raw, []byte(",")), cursor))
}

func answer(method string, result []byte) *record.Exchange {
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{}}`, method)
	response := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
	return &record.Exchange{
		Origin: record.OriginLive, From: record.Client, Method: method, Outcome: record.OutcomeOK,
		Request: &record.Message{Raw: request, Size: len(request)}, Response: &record.Message{Raw: response, Size: len(response)},
	}
}

// Line returns the line that is nearest to a finding's place in a saved
// surface. The pointer leads into the definition, or into a reply of Listings.
func (f *File) Line(kind record.Kind, name, pointer string) int {
	steps := wire.SplitPointer(pointer)
	l := f.lists[kind]
	var at located
	if l != nil {
		at = l.byName[name]
	}
	for _, other := range f.lists {
		if len(steps) < 3 || steps[0] != "result" || steps[1] != other.section.Member {
			continue
		}
		if i, err := strconv.Atoi(steps[2]); err == nil && i >= 0 && i < len(other.items) {
			at, steps = other.items[i], steps[3:]
			break
		}
	}
	if !at.Exists() {
		return f.ListLine(kind)
	}
	nearest, _ := at.Descend(steps)
	return f.lineAt(at.with(nearest).offset())
}

// ListLine returns the line on which the list of a kind begins.
func (f *File) ListLine(kind record.Kind) int {
	if f.lists[kind] == nil {
		return 1
	}
	return f.lineAt(f.lists[kind].offset)
}
