// Package baseline keeps a target's approved surface in a file that is fit for
// code review, and beside it the changes that await review. It works on files
// alone, so that wrappers, the daemon and the command line agree.
package baseline

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// Marker is the member that marks a baseline file and holds its format.
	Marker = "mcpvigil_baseline"
	format = 1
)

// ErrNewerFormat is the error for a file that a later release wrote.
var ErrNewerFormat = errors.New("written by a newer mcpvigil; upgrade this one")

// Section says where one kind of definition is found.
type Section struct {
	Kind   record.Kind
	Method string // the request that lists it
	Member string // its name in a list's result, a baseline and an ignore path
	Name   string // the member that names one definition
}

// Sections lists the parts of a server's surface.
var Sections = []Section{
	{record.KindServer, "initialize", "server", ""},
	{record.KindTool, "tools/list", "tools", "name"},
	{record.KindPrompt, "prompts/list", "prompts", "name"},
	{record.KindResource, "resources/list", "resources", "uri"},
	{record.KindTemplate, "resources/templates/list", "resourceTemplates", "uriTemplate"},
}

// SectionFor returns the part of the surface that a method lists, if any.
func SectionFor(method string) (Section, bool) {
	if method == "server/discover" {
		method = "initialize"
	}
	for _, section := range Sections {
		if section.Method == method {
			return section, true
		}
	}
	return Section{}, false
}

// SectionOf returns the section of a kind, which must be one of Sections.
func SectionOf(kind record.Kind) Section {
	return Sections[slices.IndexFunc(Sections, func(s Section) bool { return s.Kind == kind })]
}

func isKnown(kind record.Kind) bool {
	return slices.ContainsFunc(Sections, func(s Section) bool { return s.Kind == kind })
}

// entry is an approved definition and the views that were seen to list it. A
// name has several if the server words it differently for different views.
type entry struct {
	Definition
	views []View
}

// entrySet holds the entries of each kind by name. A kind that is missing has
// not been learnt, which is not the same as being empty.
type entrySet map[record.Kind]map[string][]entry

// Baseline is an approved surface. The zero Baseline has learnt nothing.
type Baseline struct {
	current  entrySet
	reviewed time.Time
	// previous holds as well until the rollout ends.
	previous    entrySet
	rolloutEnds time.Time
}

// Add approves definitions as part of a kind's list. The view may be empty.
func (b *Baseline) Add(kind record.Kind, view View, definitions ...Definition) {
	if b.current == nil {
		b.current = entrySet{}
	}
	var views []View
	if view != "" {
		views = []View{view}
	}
	b.current.open(kind)
	for _, def := range definitions {
		b.current.add(entry{def, views})
	}
}

func (s entrySet) open(kind record.Kind) {
	if s[kind] == nil {
		s[kind] = map[string][]entry{}
	}
}

func (s entrySet) add(e entry) {
	s.open(e.Kind)
	variants := s[e.Kind][e.Name]
	if i := slices.IndexFunc(variants, func(old entry) bool { return bytes.Equal(old.JSON, e.JSON) }); i >= 0 {
		variants[i].views = unite(variants[i].views, e.views)
	} else {
		variants = append(variants, e)
	}
	s[e.Kind][e.Name] = variants
}

// entries returns a kind's entries in order of name.
func (s entrySet) entries(kind record.Kind) []entry {
	var all []entry
	for _, name := range slices.Sorted(maps.Keys(s[kind])) {
		all = append(all, s[kind][name]...)
	}
	return all
}

// views returns those that were seen to list anything of a kind.
func (s entrySet) views(kind record.Kind) []View {
	all := map[View]bool{}
	for _, variants := range s[kind] {
		for _, e := range variants {
			for _, view := range e.views {
				all[view] = true
			}
		}
	}
	return slices.Collect(maps.Keys(all))
}

func (b *Baseline) clone() *Baseline {
	copied := *b
	copied.current = entrySet{}
	for kind, byName := range b.current {
		copied.current.open(kind)
		for name, variants := range byName {
			copied.current[kind][name] = slices.Clone(variants)
		}
	}
	return &copied
}

// Has reports whether a kind has been learnt.
func (b *Baseline) Has(kind record.Kind) bool { return b.current[kind] != nil }

// Definitions returns the approved definitions of a kind, in order of name.
func (b *Baseline) Definitions(kind record.Kind) []Definition {
	var definitions []Definition
	for _, e := range b.current.entries(kind) {
		definitions = append(definitions, e.Definition)
	}
	return definitions
}

// RolloutEnds returns when the previous surface stops holding, or the zero time.
func (b *Baseline) RolloutEnds() time.Time { return b.rolloutEnds }

type fileEntry struct {
	Definition json.RawMessage `json:"definition"`
	Views      []View          `json:"views,omitempty"`
}

type fileLists struct {
	Server    []fileEntry `json:"server,omitzero"`
	Tools     []fileEntry `json:"tools,omitzero"`
	Prompts   []fileEntry `json:"prompts,omitzero"`
	Resources []fileEntry `json:"resources,omitzero"`
	Templates []fileEntry `json:"resourceTemplates,omitzero"`
}

type fileRollout struct {
	Until    time.Time `json:"until"`
	Previous fileLists `json:"previous"`
}

type file struct {
	Format   int       `json:"mcpvigil_baseline"`
	Reviewed time.Time `json:"reviewed,omitzero"`
	fileLists
	Rollout fileRollout `json:"rollout,omitzero"`
}

// lists returns the members in the order of Sections.
func (f *fileLists) lists() []*[]fileEntry {
	return []*[]fileEntry{&f.Server, &f.Tools, &f.Prompts, &f.Resources, &f.Templates}
}

func (s entrySet) toFile() (f fileLists) {
	for i, list := range f.lists() {
		if kind := Sections[i].Kind; s[kind] != nil {
			*list = toFileEntries(s.entries(kind))
		}
	}
	return f
}

func toFileEntries(entries []entry) []fileEntry {
	list := []fileEntry{}
	for _, e := range entries {
		list = append(list, fileEntry{e.JSON, e.views})
	}
	return list
}

func (f *fileLists) toEntries() (entrySet, error) {
	s := entrySet{}
	for i, list := range f.lists() {
		if *list != nil {
			s.open(Sections[i].Kind)
		}
		for at, stored := range *list {
			value, err := wire.Parse(stored.Definition)
			if err != nil {
				return nil, fmt.Errorf("entry %d of %q has no definition", at+1, Sections[i].Member)
			}
			s.add(entry{Define(Sections[i].Kind, value), unite(stored.Views, nil)})
		}
	}
	return s, nil
}

// Encode returns the file's bytes. Equal baselines have equal bytes.
func (b *Baseline) Encode() []byte {
	return encode(file{format, b.reviewed, b.current.toFile(), fileRollout{b.rolloutEnds, b.previous.toFile()}})
}

// Version is a hash of the content.
func (b *Baseline) Version() string { return fmt.Sprintf("%.6x", sha256.Sum256(b.Encode())) }

// Load reads a baseline file. The error for a missing one is fs.ErrNotExist.
func Load(path string) (*Baseline, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, saved)
}

// Decode is Load for a file's bytes. Errors begin with the name.
func Decode(name string, saved []byte) (*Baseline, error) {
	var f file
	if err := decode(name, saved, Marker, &f); err != nil {
		return nil, err
	}
	current, currentErr := f.toEntries()
	previous, previousErr := f.Rollout.Previous.toEntries()
	if err := cmp.Or(currentErr, previousErr); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Baseline{current, f.Reviewed, previous, f.Rollout.Until}, nil
}

func encode[F file | pendingFile | decisionsFile](content F) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(content); err != nil {
		panic(err) // every definition is JSON that this package wrote
	}
	return out.Bytes()
}

func decode[F file | pendingFile | decisionsFile](name string, saved []byte, marker string, into *F) error {
	text, err := textfile.Decode(saved)
	if err != nil {
		return fmt.Errorf("%s:%w", name, err)
	}
	root, err := wire.Parse(text)
	if broken, ok := errors.AsType[*wire.SyntaxError](err); ok {
		line, column := textfile.Position(text, broken.Offset)
		return fmt.Errorf("%s:%d:%d: %s", name, line, column, broken.Reason)
	}
	switch version, _ := root.Get(marker).Int(); {
	case version > format:
		return fmt.Errorf("%s: format %d was %w", name, version, ErrNewerFormat)
	case version != format && root.Get(marker).Exists():
		return fmt.Errorf("%s: %q must be the whole number %d", name, marker, format)
	case version != format:
		return fmt.Errorf("%s: not a file of this kind: it lacks \"%s\": %d", name, marker, format)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields() // a misspelt "tools" must not read as "not learnt yet"
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
