// Package args builds a tool's arguments from its schema, finds their fields,
// and changes and shrinks them. A value is a JSON tree: nil, bool, string,
// json.Number, []any or map[string]any. No function changes the tree that it is given.
package args

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Decode reads JSON and keeps every digit. What cannot be read is nil.
func Decode(raw []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

// Encode writes a value with its members in order of name.
func Encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return []byte("{}")
	}
	return bytes.TrimSpace(out.Bytes())
}

// Path leads to a place in a value, by member names and positions.
type Path []string

// Pointer returns the path as a JSON pointer.
func (p Path) Pointer() string { return wire.JoinPointer(p...) }

// Name returns the last step that is no position.
func (p Path) Name() string {
	for _, step := range slices.Backward(p) {
		if _, err := strconv.Atoi(step); err != nil {
			return step
		}
	}
	return ""
}

func (p Path) child(step string) Path { return append(slices.Clip(p), step) }

// Get returns the value at the path.
func Get(value any, path Path) (found any, exists bool) {
	if len(path) == 0 {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		found, exists = value[path[0]]
	case []any:
		if at, err := strconv.Atoi(path[0]); err == nil && at >= 0 && at < len(value) {
			found, exists = value[at], true
		}
	}
	if !exists {
		return nil, false
	}
	return Get(found, path[1:])
}

type removal struct{}

// Set returns a copy with another value at the path. A position past the end appends.
func Set(value any, path Path, to any) any {
	if len(path) == 0 {
		return to
	}
	old, exists := Get(value, path[:1])
	next := Set(old, path[1:], to)
	_, remove := next.(removal)
	if list, isList := value.([]any); isList {
		list = slices.Clone(list)
		switch at, _ := strconv.Atoi(path[0]); {
		case exists && remove:
			list = slices.Delete(list, at, at+1)
		case exists:
			list[at] = next
		case !remove:
			list = append(list, next)
		}
		return list
	}
	members, _ := value.(map[string]any)
	object := make(map[string]any, len(members)+1)
	maps.Copy(object, members)
	if object[path[0]] = next; remove {
		delete(object, path[0])
	}
	return object
}

// Remove returns a copy without the value at the path.
func Remove(value any, path Path) any { return Set(value, path, removal{}) }

// Walk visits every place below the root, parents first.
func Walk(value any, visit func(Path, any)) { walk(value, nil, visit) }

func walk(value any, path Path, visit func(Path, any)) {
	if len(path) > 0 {
		visit(path, value)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			walk(value[name], path.child(name), visit)
		}
	case []any:
		for at, item := range value {
			walk(item, path.child(strconv.Itoa(at)), visit)
		}
	}
}

// TypeOf returns a value's JSON Schema type. Every number is "number".
func TypeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

// Shrink returns the smallest value that it finds to still fail, in at most
// tries calls of fails. Removable says which places may be left out.
func Shrink(value any, tries int, removable func(Path) bool, fails func(any) bool) any {
	tried := map[string]bool{}
	for shrunk := true; shrunk && tries > 0; {
		shrunk = false
		for _, candidate := range smaller(value, removable) {
			encoded := string(Encode(candidate))
			if tried[encoded] || tries == 0 {
				continue
			}
			tried[encoded], tries = true, tries-1
			if shrunk = fails(candidate); shrunk {
				value = candidate
				break
			}
		}
	}
	return value
}

func smaller(root any, removable func(Path) bool) (candidates []any) {
	const shortEnough, most = 16, 200
	Walk(root, func(path Path, value any) {
		if len(candidates) >= most {
			return
		}
		if removable(path) {
			candidates = append(candidates, Remove(root, path))
		}
		if text, isText := value.(string); isText && len(text) > shortEnough && removable(path) {
			runes := []rune(text)
			candidates = append(candidates, Set(root, path, string(runes[:len(runes)/2])), Set(root, path, string(runes[len(runes)/2:])))
		}
	})
	return candidates
}
