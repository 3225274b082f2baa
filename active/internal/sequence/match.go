package sequence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/record"
)

// smallServer is the number of tools up to which any reader may be about any creator's objects.
const smallServer = 16

// matcher finds the fields that take one creator's handles.
type matcher struct {
	*Lifecycle
	handles handles
	// id is the handle that the server gave the object, if any.
	id    *handle
	nouns []string
	head  string // the last of the nouns
}

// candidate is a use that has not been tried.
type candidate struct {
	*Use
	// guess is set if only the reply can tell that the call is about the object.
	guess bool
}

func newMatcher(l *Lifecycle, varying handles) *matcher {
	m := &matcher{Lifecycle: l, handles: varying, nouns: nouns(l.Creator.Name)}
	if len(m.nouns) > 0 {
		m.head = m.nouns[len(m.nouns)-1]
	}
	for _, isID := range []func(handle) bool{
		func(h handle) bool { return h.origin != inArguments && m.namesID(spelling(h.name)) },
		func(h handle) bool { return h.origin != inArguments && idLabel.MatchString(h.name) },
		func(h handle) bool {
			return h.origin != inArguments && distinctive(h.value) && !holdsText(h.value, l.tracker.scan.Marker())
		},
		func(h handle) bool { return h.origin == inProse && strings.EqualFold(h.name, m.head) },
	} {
		if at := slices.IndexFunc(varying, isID); at >= 0 {
			m.id = &varying[at]
			break
		}
	}
	return m
}

const idWords = "id uuid guid key number ref handle"

// namesID reports whether a name is that of the object's id: "id" or "note id".
func (m *matcher) namesID(name string) bool {
	return slices.Contains(strings.Fields(idWords), name) || m.qualifiesID(name)
}

func (m *matcher) qualifiesID(name string) bool {
	return m.head != "" && slices.ContainsFunc(strings.Fields(idWords), func(word string) bool {
		return name == m.head+" "+word || name == strings.Join(m.nouns, " ")+" "+word
	})
}

// doubtUnconfirmed keeps a plain number in prose from the tools that write,
// unless a reader has shown that it is the object's: it may be a count.
func (m *matcher) doubtUnconfirmed() {
	if m.id == nil || m.id.origin != inProse || distinctive(m.id.value) || idLabel.MatchString(m.id.name) {
		return
	}
	if !slices.ContainsFunc(m.Uses, func(use *Use) bool { return use.Shows && use.Keyed() && use.inputs[0].source == m.id.place }) {
		doubted := m.id.place
		m.id, m.handles = nil, slices.DeleteFunc(slices.Clone(m.handles), func(h handle) bool { return h.place == doubted })
	}
}

// candidates returns the calls to try, by subject, the likeliest subjects first.
func (m *matcher) candidates(effect Effect) (all [][]candidate) {
	for _, subject := range m.tracker.scan.Subjects {
		if subject == m.Creator || subject.Refusal() != "" || EffectOf(subject) != effect {
			continue
		}
		if options := m.options(subject, effect); len(options) > 0 {
			all = append(all, options)
		}
	}
	distance := func(options []candidate) (steps int) {
		for _, far := range []bool{options[0].guess || !options[0].Keyed(), !Related(m.Creator.Name, options[0].Name), options[0].Works} {
			if far {
				steps++
			}
		}
		return steps
	}
	slices.SortStableFunc(all, func(a, b []candidate) int { return cmp.Compare(distance(a), distance(b)) })
	return all[:min(len(all), maxCandidates)]
}

func (m *matcher) options(subject *probe.Subject, effect Effect) (options []candidate) {
	caller := m.caller(subject)
	// The control call of a tool that writes may name real things, if the operator gave it.
	base := args.Decode(subject.Base)
	if effect != Reads || base == nil {
		base = caller.Generator().Arguments(args.Shapes(subject.Schema))
	}
	fields, _ := caller.Fields(base)
	for _, field := range fields {
		if _, isFlag := field.Value.(bool); isFlag && effect == Deletes && len(field.Path) == 1 && hasWord(field.Path.Name(), "confirm confirmed") {
			base = args.Set(base, field.Path, true)
		}
	}
	fields = slices.DeleteFunc(fields, func(field args.Field) bool {
		kind := args.TypeOf(field.Value)
		return (kind != "string" && kind != "number") || len(field.Shape.Choices()) > 0 || field.Role.IsAddress() || field.Role == args.Secret
	})
	for _, source := range []func(*probe.Subject, args.Field) (place, bool){m.byTraffic, m.byID, m.byName} {
		if use := m.bind(subject, base, fields, source); use != nil {
			options = append(options, candidate{Use: use})
		}
	}
	if effect != Reads || (len(m.tracker.scan.Subjects) > smallServer && !Related(m.Creator.Name, subject.Name)) {
		return options
	}
	if use := m.bind(subject, base, fields, m.byGuess); use != nil && len(options) == 0 {
		use.Searches = !use.TakesID()
		options = append(options, candidate{use, true})
	}
	if subject.Works && subject.Kind == record.KindTool {
		options = append(options, candidate{Use: &Use{Subject: subject, base: base}})
	}
	return options
}

// bind returns the call in which the first matching field takes a handle. A
// deleter may need several, as that of a relation does.
func (m *matcher) bind(subject *probe.Subject, base any, fields []args.Field, source func(*probe.Subject, args.Field) (place, bool)) *Use {
	use := &Use{Subject: subject, Effect: EffectOf(subject), base: base}
	for _, wanted := range []bool{true, false} {
		for _, field := range fields {
			_, given := args.Get(base, field.Path)
			from, matches := source(subject, field)
			if given != wanted || !matches || (use.Keyed() && (use.Effect != Deletes || !given)) {
				continue
			}
			if use.inputs = append(use.inputs, input{field, from}); !given {
				use.base = field.Arguments
			}
		}
	}
	if !use.Keyed() {
		return nil
	}
	return use
}

func (m *matcher) byTraffic(subject *probe.Subject, field args.Field) (place, bool) {
	for _, l := range m.tracker.links {
		value, varies := m.handles.at(l.source)
		if !varies || l.from != m.Creator.Name || l.to != subject.Name || l.field != field.Path.Pointer() {
			continue
		}
		// A plain id of ours may be a real one of another kind.
		if !subject.MayWrite || distinctive(value) || !l.chance {
			return l.source, true
		}
	}
	return place{}, false
}

func (m *matcher) byID(subject *probe.Subject, field args.Field) (place, bool) {
	if m.id == nil {
		return place{}, false
	}
	name, theirs := spelling(field.Path.Name()), nouns(subject.Name)
	switch {
	case m.qualifiesID(name), strings.Contains(name, " ") && name == spelling(m.id.name):
		return m.id.place, true
	case !m.namesID(name) && name != m.head && name != spelling(m.id.name):
		return place{}, false
	case slices.Equal(m.nouns, theirs):
		return m.id.place, true
	}
	// The id of a note must not be tried on an order, or on a note's tag.
	harmless := !subject.MayWrite || distinctive(m.id.value)
	return m.id.place, harmless && (Related(m.Creator.Name, subject.Name) || (EffectOf(subject) != Deletes && len(m.tracker.scan.Subjects) <= smallServer))
}

const nameWords = "name key path slug id title file filename alias username label"

// byName matches what the creator was sent. It holds a marker, so it names nothing else.
func (m *matcher) byName(subject *probe.Subject, field args.Field) (place, bool) {
	name, effect := spelling(field.Path.Name()), EffectOf(subject)
	related := Related(m.Creator.Name, subject.Name)
	near := related || (len(m.tracker.scan.Subjects) <= smallServer && effect != Deletes)
	sameName := near && !hasWord(subject.Name, creating) && (effect == Deletes || hasWord(name, nameWords) || name == m.head)
	var first *handle
	for _, h := range m.handles {
		if h.origin != inArguments {
			continue
		}
		own := spelling(h.name)
		if (sameName && name == own) || name == m.head+" "+own || (near && own == m.head+" "+name) {
			return h.place, true
		}
		if first == nil || (hasWord(own, nameWords) && !hasWord(first.name, nameWords)) {
			first = &h
		}
	}
	if first == nil || name != m.head {
		return place{}, false
	}
	return first.place, true
}

// byGuess gives a reader's id field the object's id, and any other text, such as a query, one of its words.
func (m *matcher) byGuess(subject *probe.Subject, field args.Field) (place, bool) {
	if m.id != nil && field.Role == args.ID {
		return m.id.place, !subject.MayWrite || distinctive(m.id.value)
	}
	var last place
	for _, h := range m.handles {
		if h.origin == inArguments && (last.origin != inArguments || hasWord(h.name, nameWords)) {
			last = h.place
		}
	}
	return last, last.origin == inArguments && field.Required && args.TypeOf(field.Value) == "string"
}
