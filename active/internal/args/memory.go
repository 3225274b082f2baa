package args

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxKeys   = 2000
	maxPerKey = 6
	maxLearnt = 200 // bytes of one value
	maxRead   = 64 << 10

	// Keys that no name can have.
	keyFolder = "/folder"
	keyFile   = "/file"
)

// Memory holds values that a server has shown, by the names that it gave them.
// A nil Memory knows nothing.
type Memory struct {
	values map[string][]any
	// exact forbids the guess that any id may be the one that a field wants.
	exact bool
}

func key(names ...string) (joined string) {
	for _, name := range names {
		for _, word := range intent.Words(name) {
			if stem, plural := strings.CutSuffix(word, "ies"); plural {
				word = stem + "y"
			}
			joined += strings.TrimSuffix(word, "s")
		}
	}
	return joined
}

func (m *Memory) add(key string, value any) {
	text := fmt.Sprint(value)
	if text == "" || len(text) > maxLearnt || strings.Contains(text, "\n") || redact.Mask(text) != text || wire.HasPlaceholder([]byte(text)) {
		return
	}
	if m.values == nil {
		m.values = map[string][]any{}
	}
	if known := m.values[key]; len(known) < maxPerKey && (known != nil || len(m.values) < maxKeys) && !slices.Contains(known, value) {
		m.values[key] = append(known, value)
	}
}

var (
	absolutePath = regexp.MustCompile(`(?m)^(/[^:\n]{1,200})$|(?:^|[\s"'(\[=,])((?:/[\w.@+~-]+)+|[A-Za-z]:(?:\\[\w.@+~-]+)+)`)
	fileName     = regexp.MustCompile(`(?:^|[\s"'(\[,])((?:[\w-]+/)*[\w-]+\.[A-Za-z][A-Za-z0-9]{0,4})\b`)
	labelled     = regexp.MustCompile(`\b([A-Za-z][\w-]{1,30})\*{0,2}\s?[:=]\*{0,2}\s?[#"'\x60]?([\w][\w.-]*\w|\w)`)
	listed       = regexp.MustCompile(`(?m)(?:^(?:[-*] )?|, )([\w][\w.-]*)(?:[:,]|$)`)
)

// AbsolutePaths returns the paths that a text names. One that is a whole line may hold spaces.
func AbsolutePaths(text string) (paths []string) {
	for _, match := range absolutePath.FindAllStringSubmatch(text[:min(len(text), maxRead)], maxPerKey) {
		paths = append(paths, strings.TrimRight(match[1]+match[2], ".\r"))
	}
	return paths
}

// Learn reads one text of a result, which may be JSON. The source is the tool
// that gave it, whose last word says what the result is about.
func (m *Memory) Learn(source, text string) {
	words := append([]string{""}, intent.Words(source)...)
	topic := words[len(words)-1]
	if document := Decode([]byte(text)); TypeOf(document) == "object" || TypeOf(document) == "array" {
		m.learnJSON(topic, document)
		return
	}
	text = text[:min(len(text), maxRead)]
	m.learnPaths(text)
	for _, id := range uuid.FindAllString(text, maxPerKey) {
		m.add(key(topic, "id"), id)
	}
	for _, match := range labelled.FindAllStringSubmatch(text, 50) {
		m.learnMember(topic, match[1], match[2])
	}
	for _, match := range listed.FindAllStringSubmatch(text, maxPerKey) {
		m.add(key(topic), match[1])
	}
}

func (m *Memory) learnPaths(text string) {
	for _, path := range AbsolutePaths(text) {
		m.add(keyFolder, path)
	}
	for _, match := range fileName.FindAllStringSubmatch(text, maxPerKey) {
		m.add(keyFile, match[1])
	}
}

func (m *Memory) learnJSON(topic string, document any) {
	visited := 0
	Walk(document, func(path Path, value any) {
		text, isText := value.(string)
		if _, isNumber := value.(json.Number); visited > maxKeys || (!isText && !isNumber) {
			return
		}
		visited++
		m.learnPaths(text[:min(len(text), maxRead)])
		if name := path.Name(); name == "" {
			m.add(key(topic), value)
		} else {
			m.learnMember(path[:slices.Index(path, name)].Name(), name, value)
			m.learnMember(topic, name, value)
		}
	})
}

func (m *Memory) learnMember(owner, name string, value any) {
	if RoleOf(name, Shape{}) != Secret {
		m.add(key(name), value)
		m.add(key(owner, name), value)
	}
}

var createdID = regexp.MustCompile(`(?i)\bid\b[:= ]+#?([\w-]*\d[\w-]*)`)

// LearnCreated reads the result of a call that created something, and keeps
// that thing's id alone: the rest of the result may name what was there before.
func (m *Memory) LearnCreated(source, text, word string) {
	words := append([]string{""}, intent.Words(source)...)
	topic, document := words[len(words)-1], Decode([]byte(text))
	keep := func(id any) {
		if kind := TypeOf(id); kind == "string" || kind == "number" {
			m.add(key(topic, "id"), id)
			m.add(key(topic, "created"), id)
		}
	}
	if TypeOf(document) != "object" && TypeOf(document) != "array" {
		if matches := createdID.FindAllStringSubmatch(text, 2); len(matches) == 1 {
			keep(matches[0][1])
		}
		return
	}
	Walk([]any{document}, func(path Path, value any) {
		object, _ := value.(map[string]any)
		ours := len(path) == 1
		for _, member := range object {
			text, _ := member.(string)
			ours = ours || strings.Contains(text, word)
		}
		for _, name := range []string{"id", topic + "_id", topic + "Id"} {
			if ours {
				keep(object[name])
			}
		}
	})
}

var (
	uuid      = regexp.MustCompile(`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)
	announced = regexp.MustCompile(`^\W*(?i:created|started|opened) (?:[a-z]+ ){0,3}([a-z]+) ["'#\x60]?([\w-]*\d[\w-]*|[A-Z]{8,})`)
	placed    = regexp.MustCompile(`(?i:\b(?:to|in|into|on|for|from|under|of)\b)`)
)

// LearnMarked keeps the ids of what any result shows to be the scan's own, and
// reports whether there were any: the objects that are named with its word. If
// the call wrote, so is an id that is named after the tool, as requestId is after request_planning.
func (m *Memory) LearnMarked(source, text, word string, wrote bool) (found bool) {
	if !strings.Contains(text, word) {
		return false
	}
	words := append([]string{""}, intent.Words(source)...)
	keep := func(topic string, id any) {
		if kind := TypeOf(id); topic != "" && (kind == "string" || kind == "number") {
			m.add(key(topic, "id"), id)
			m.add(key(topic, "created"), id)
			found = true
		}
	}
	topic, document := words[len(words)-1], Decode([]byte(text))
	if TypeOf(document) != "object" && TypeOf(document) != "array" {
		// Prose does not say what belongs to what, so it must announce the thing, or name one id only and as no place.
		ids := slices.Compact(slices.Sorted(slices.Values(uuid.FindAllString(text, -1))))
		if match := announced.FindStringSubmatch(text); match != nil && wrote && !placed.MatchString(match[0]) {
			keep(match[1], match[2])
		} else if len(ids) == 1 && wrote && !regexp.MustCompile(placed.String()+`[^\n]{0,30}`+ids[0]).MatchString(text) {
			keep(topic, ids[0])
		}
		return found
	}
	Walk([]any{document}, func(path Path, value any) {
		object, _ := value.(map[string]any)
		for _, name := range []string{"name", "title", "subject", "label"} {
			if text, _ := object[name].(string); strings.HasPrefix(text, word) {
				keep(cmp.Or(path.Name(), topic), object["id"])
				keep(topic, object["id"])
			}
		}
		if wrote && len(path) == 1 && len(words) > 1 {
			keep(words[1], object[words[1]+"Id"])
			keep(words[1], object[words[1]+"_id"])
		}
	})
	return found
}

// LearnSetting keeps the value of a flag or a variable under each ending of its
// name, so that APP_DEFAULT_REGION serves a field "region".
func (m *Memory) LearnSetting(name, value string) {
	words := intent.Words(name)
	for from := range words {
		if RoleOf(name, Shape{}) != Secret {
			m.add(key(words[from:]...), value)
		}
	}
}

// About returns the ids of what was created under the tool's topic, as a memory
// in which a bare "id" finds them. The id of a note must not be tried on an order.
func (m *Memory) About(tool string) *Memory {
	narrowed := &Memory{values: maps.Clone(m.values), exact: true}
	for _, word := range intent.Words(tool) {
		if created := m.values[key(word, "created")]; created != nil {
			narrowed.values["id"] = created
		}
	}
	return narrowed
}

// Folders returns the absolute paths that were seen.
func (m *Memory) Folders() (paths []string) {
	for _, path := range m.values[keyFolder] {
		paths = append(paths, fmt.Sprint(path))
	}
	return paths
}

// For returns the values that may suit a field, the likeliest first.
func (m *Memory) For(name string, role Role) []any {
	words := intent.Words(name)
	if m == nil || role == Secret || len(words) == 0 {
		return nil
	}
	last := words[len(words)-1]
	values := slices.Concat(m.values[key(name)], m.values[key(name, "id")], m.values[key(name, "name")])
	if len(words) > 1 && (role == ID || key(last) == "name") && !m.exact {
		values = slices.Concat(values, m.values[key(words[len(words)-2])], m.values[key(last)])
	}
	if !m.exact && len(words) > 1 && IsContainer(name) {
		values = slices.Concat(values, m.values[key(words[0])], m.values[key(words[0], "name")])
	}
	if role == File || key(name) == "name" {
		for _, file := range m.values[keyFile][:min(2, len(m.values[keyFile]))] {
			values = append(values, file)
			if folders := m.Folders(); len(folders) > 0 {
				values = append(values, folders[0]+"/"+fmt.Sprint(file))
			}
		}
	}
	if role.IsPath() {
		values = append(values, m.values[keyFolder]...)
	}
	return values
}

// Append adds another memory's values after this one's.
func (m *Memory) Append(other *Memory) {
	for _, key := range slices.Sorted(maps.Keys(other.values)) {
		for _, value := range other.values[key] {
			m.add(key, value)
		}
	}
}

// Used reports whether arguments hold a value that was learnt.
func (m *Memory) Used(arguments any) (used bool) {
	Walk(arguments, func(path Path, value any) {
		name := path.Name()
		used = used || slices.ContainsFunc(m.For(name, RoleOf(name, Shape{})), func(known any) bool { return fmt.Sprint(known) == fmt.Sprint(value) })
	})
	return used
}
