package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/internal/judge/resultdiff"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	// The results that a call may depend on are the latest, within these bounds.
	windowCalls = 128
	windowBytes = 1 << 20
	maxChain    = 8 // calls, each depending on the last
	maxIDs      = 8 // of one call
)

// dependency is an argument that an earlier call's result gave.
type dependency struct {
	id     string
	source *recorded
	// replayable is set if the source may be sent.
	replayable bool
	needs      []dependency
}

type windowEntry struct {
	*recorded
	replayable bool
}

// window holds the latest calls that worked.
type window struct {
	entries []windowEntry
	bytes   int
}

func (w *window) add(r *recorded, replayable bool) {
	w.entries, w.bytes = append(w.entries, windowEntry{r, replayable}), w.bytes+r.size()
	for len(w.entries) > windowCalls || (w.bytes > windowBytes && len(w.entries) > 1) {
		w.bytes -= w.entries[0].size()
		w.entries[0], w.entries = windowEntry{}, w.entries[1:]
	}
}

var idName = regexp.MustCompile(`(?:(?i:(?:^|[_-])(?:id|uuid|ref|key)s?|cursor|token|handle|ticket)|[a-z](?:Id|ID|Ref)s?)$`)

// eachID visits the arguments that may name an object which the server made.
func eachID(value wire.Value, name string, visit func(wire.Value)) {
	switch value.Kind() {
	case wire.Object:
		for key, member := range value.Members() {
			eachID(member, key.Text(), visit)
		}
	case wire.Array:
		for item := range value.Items() {
			eachID(item, name, visit)
		}
	case wire.Number:
		if idName.MatchString(name) {
			visit(value)
		}
	case wire.String:
		text := value.Bytes()
		if len(text) > 0 && !bytes.ContainsAny(text, " \n") && ((len(text) >= 4 && bytes.ContainsAny(text, "0123456789")) || idName.MatchString(name)) {
			visit(value)
		}
	default:
	}
}

func textOf(value wire.Value) string { return cmp.Or(value.Text(), string(value.Raw())) }

// holds reports whether id occurs in text, other than as a part of a longer word or number.
func holds(text []byte, id string) bool {
	inWord := func(c byte) bool { return unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }
	for offset := 0; ; {
		at := bytes.Index(text[offset:], []byte(id))
		if at < 0 {
			return false
		}
		start, end := offset+at, offset+at+len(id)
		afterEscape := start > 1 && text[start-2] == '\\'
		if (start == 0 || !inWord(text[start-1]) || afterEscape) && (end == len(text) || !inWord(text[end])) {
			return true
		}
		offset = start + 1
	}
}

// dependencies finds, for each id among a call's arguments, the call that gave it without being told it.
func (w *window) dependencies(r *recorded, depth int) (needs []dependency) {
	arguments, _ := wire.Parse(r.arguments) // they were parsed before
	eachID(arguments, "", func(value wire.Value) {
		if len(needs) == maxIDs || (depth > 0 && len(needs) > 0) || depth == maxChain {
			return
		}
		id := textOf(value)
		if source := w.sourceOf(id, r); source != nil {
			needs = append(needs, dependency{id, source.recorded, source.replayable, w.dependencies(source.recorded, depth+1)})
		}
	})
	return needs
}

// sourceOf prefers a write, which made the object, and then the latest call of the same caller.
func (w *window) sourceOf(id string, r *recorded) (best *windowEntry) {
	merit := func(e *windowEntry) (points int) {
		if e.tool.Writes {
			points += 2
		}
		if e.session == r.session {
			points++
		}
		return points
	}
	for i := range slices.Backward(w.entries) {
		e := &w.entries[i]
		if e.position < r.position && (best == nil || merit(e) > merit(best)) && holds(e.response, id) && !holds(e.arguments, id) &&
			holds(e.result().Value.Raw(), id) {
			best = e
		}
	}
	return best
}

func (r *recorded) result() resultdiff.Result {
	root, _ := wire.Parse(r.response) // a broken one has no result
	return resultdiff.Result{Value: root.Get("result"), At: r.at}
}

// counterpart returns what stands in a new result where id stood in the recorded one.
func counterpart(id string, before, after resultdiff.Result) string {
	const distinctive = 4 // a shorter id may occur by chance
	if len(id) >= distinctive && holds(after.Value.Raw(), id) {
		return id
	}
	differences := resultdiff.Compare(before, after)
	differences = slices.DeleteFunc(differences, func(d resultdiff.Difference) bool { return d.Kind != resultdiff.Changed || d.Before == "" })
	named := func(d resultdiff.Difference) bool {
		return idName.MatchString(d.Path[strings.LastIndexByte(d.Path, '/')+1:]) || idName.MatchString(d.Word)
	}
	for _, fits := range []func(resultdiff.Difference) bool{
		func(d resultdiff.Difference) bool { return d.Before == id && named(d) },
		func(d resultdiff.Difference) bool {
			return d.Before == id && (len(id) >= distinctive || !holds(after.Value.Raw(), id))
		},
	} {
		if at := slices.IndexFunc(differences, fits); at >= 0 {
			return differences[at].After
		}
	}
	// An id such as a URI is several words.
	mapped := id
	for _, d := range differences {
		if d.BeforeLine == id {
			return d.AfterLine
		} else if strings.Contains(d.BeforeLine, id) && holds([]byte(id), d.Before) {
			mapped = strings.Replace(mapped, d.Before, d.After, 1)
		}
	}
	return mapped
}

// substitute puts new ids in the place of the old among arguments, and keeps every other byte.
func substitute(arguments []byte, ids map[string]string) []byte {
	if len(ids) == 0 {
		return arguments
	}
	root, _ := wire.Parse(arguments) // they were parsed before
	var out []byte
	copied := 0
	eachID(root, "", func(value wire.Value) {
		id, found := ids[textOf(value)]
		if !found {
			return
		}
		replacement, _ := json.Marshal(id) // a string always can be
		if parsed, err := wire.Parse([]byte(id)); err == nil && value.Kind() == wire.Number && parsed.Kind() == wire.Number {
			replacement = parsed.Raw()
		}
		out, copied = append(append(out, arguments[copied:value.Offset()]...), replacement...), value.Offset()+len(value.Raw())
	})
	return append(out, arguments[copied:]...)
}
