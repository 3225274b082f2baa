package sequence

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxHandles = 32
	maxHandle  = 300 // bytes
	maxProse   = 8 << 10
	maxNesting = 5
)

// origin is where in a call a handle stands.
type origin int

const (
	inJSON origin = iota
	inProse
	inArguments
)

// handle is a value by which a later call may name what an earlier one made.
type handle struct {
	place
	// name is the member that holds it, or in prose the word before it.
	name  string
	value any
}

// place is the same for the handles of two calls of one tool.
type place struct {
	origin origin
	path   string
}

// handles are in order of origin, the shallowest first.
type handles []handle

func (h handles) at(wanted place) (value any, found bool) {
	for _, candidate := range h {
		if candidate.place == wanted {
			return candidate.value, true
		}
	}
	return nil, false
}

func (h *handles) add(next handle) {
	text := fmt.Sprint(next.value)
	if _, known := h.at(next.place); !known && len(*h) < maxHandles && text != "" && len(text) <= maxHandle && !timestamp.MatchString(text) {
		*h = append(*h, next)
	}
}

var (
	timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:$|[T ])|^\d\d:\d\d`)
	proseWord = regexp.MustCompile(`#?\w(?:[\w./:-]*\w)?`)
	idLabel   = regexp.MustCompile(`(?:^|[_-])(?i:id|uuid)$|[a-z]I[dD]$`)
	longToken = regexp.MustCompile(`^[\w./:-]{8,}$`)
)

// distinctive reports whether a value is too unusual to be the id of two things, as 7 may be.
func distinctive(value any) bool {
	text, _ := value.(string)
	return longToken.MatchString(text) && strings.Trim(text, "0123456789.") != ""
}

// handlesOf reads one call. Of the arguments it keeps the texts that hold the marker.
func handlesOf(arguments any, result wire.Value, marker string) (found handles) {
	var sent handles
	args.Walk(arguments, func(path args.Path, value any) {
		if text, isText := value.(string); isText && strings.Contains(text, marker) {
			sent.add(handle{place{inArguments, path.Pointer()}, path.Name(), text})
		}
	})
	texts := []string{string(result.Get("structuredContent").Raw())}
	for item := range result.Get("content").Items() {
		texts = append(texts, item.Get("text").Text(), item.Get("uri").Text())
	}
	var prose []string
	for _, text := range texts {
		if document := args.Decode([]byte(text)); args.TypeOf(document) == "object" || args.TypeOf(document) == "array" {
			found.readJSON(document, sent)
			members, _ := document.(map[string]any)
			text, _ = members["message"].(string)
		}
		prose = append(prose, text)
	}
	text := strings.Join(prose, "\n")
	found.readProse(text[:min(len(text), maxProse)], marker)
	return append(found, sent...)
}

// readJSON goes level by level. Of a list it reads only the item that the call
// made: the others were there before.
func (h *handles) readJSON(document any, sent handles) {
	type node struct {
		path  args.Path
		value any
	}
	for queue := []node{{nil, document}}; len(queue) > 0 && len(*h) < maxHandles; queue = queue[1:] {
		at := queue[0]
		switch value := at.value.(type) {
		case string, json.Number:
			h.add(handle{place{inJSON, at.path.Pointer()}, at.path.Name(), value})
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				if len(at.path) < maxNesting {
					queue = append(queue, node{append(slices.Clip(at.path), name), value[name]})
				}
			}
		case []any:
			if item, found := ownItem(value, sent); found {
				queue = append(queue, node{at.path, item})
			}
		}
	}
}

func ownItem(list []any, sent handles) (item any, found bool) {
	if len(list) == 1 {
		return list[0], true
	}
	for _, item := range slices.Backward(list) {
		if len(sent) > 0 && !slices.ContainsFunc(sent, func(h handle) bool { return !holdsText(item, fmt.Sprint(h.value)) }) {
			return item, true
		}
	}
	return nil, false
}

// readProse keeps the words that look like ids, under the word before them. A
// label that stands before several is left out, as they belong to a list.
func (h *handles) readProse(text, marker string) {
	var found handles
	ambiguous, label := map[place]bool{}, ""
	for _, word := range proseWord.FindAllString(text, 8*maxHandles) {
		if name, value, joined := strings.Cut(word, ":"); joined && idLabel.MatchString(name) {
			label, word = name, value
		}
		value, numbered := strings.CutPrefix(word, "#")
		if numbered {
			label = "id"
		}
		if idLabel.MatchString(label) || strings.ContainsAny(value, "0123456789") {
			next := handle{place{inProse, strings.ToLower(label)}, label, value}
			if known, again := found.at(next.place); again && known != next.value {
				ambiguous[next.place] = true
			}
			found.add(next)
		}
		// What was echoed, and the id itself, differ from call to call.
		if !strings.ContainsAny(word, "0123456789") && (marker == "" || !strings.Contains(word, marker)) {
			label = word
		} else if idLabel.MatchString(label) {
			label = ""
		}
	}
	for _, next := range found {
		if !ambiguous[next.place] {
			h.add(next)
		}
	}
}

func holdsText(value any, part string) (holds bool) {
	args.Walk([]any{value}, func(_ args.Path, member any) {
		text, isText := member.(string)
		holds = holds || (isText && strings.Contains(text, part))
	})
	return holds
}
