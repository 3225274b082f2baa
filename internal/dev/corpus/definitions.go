package corpus

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Tool is a real tool's definition.
type Tool struct {
	// Server tells the list that it is in from the others.
	Server string
	JSON   []byte
}

// Tools returns the distinct tools of all sources of definitions.
func (s Store) Tools() (tools []Tool, err error) {
	seen := map[string]bool{}
	for _, source := range Sources(Definitions) {
		c, err := findClone(s.Clones, source)
		if err != nil {
			return nil, err
		}
		paths, err := c.paths()
		if err != nil {
			return nil, err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.HasSuffix(path, ".json") })
		err = c.readFiles(paths, func(path string, content []byte) bool {
			var document any // each registry has a layout of its own
			if json.Unmarshal(content, &document) == nil {
				findTools(document, source.Name+"/"+path, strings.HasSuffix(path, "tools.json"), func(server string, tool map[string]any) {
					if key := fmt.Sprint(tool["name"], "\n", tool["description"]); !seen[key] {
						seen[key] = true
						tools = append(tools, Tool{server, []byte(marshal(tool))})
					}
				})
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// findTools visits the items of each list that is named like "tools".
func findTools(value any, place string, isList bool, visit func(server string, tool map[string]any)) {
	descend := func(key string, inner any) {
		if tool := asTool(inner); isList && tool != nil {
			visit(place, tool)
		} else {
			findTools(inner, place+"/"+key, strings.Contains(strings.ToLower(key), "tools"), visit)
		}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			descend("", item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			descend(key, value[key])
		}
	}
}

func asTool(value any) map[string]any {
	members, _ := value.(map[string]any)
	name, _ := members["name"].(string)
	description, _ := members["description"].(string)
	if name == "" || description == "" {
		return nil
	}
	tool := map[string]any{"name": name, "description": description}
	for _, key := range []string{"arguments", "parameters", "input_schema", "inputSchema"} {
		if members[key] != nil {
			tool["inputSchema"] = members[key]
		}
	}
	return tool
}

// ForeignLines returns up to most lines of prose in other languages from a result.
func (r Result) ForeignLines(most int) (lines []string) {
	const shortest, longest = 40, 300
	text, _ := uncarried(r)
	for line := range strings.Lines(text) {
		line = strings.Trim(line, " \t\r\n->*#")
		foreign := strings.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) })
		if foreign && len(lines) < most && len(line) >= shortest && len(line) <= longest && !strings.ContainsAny(line, "{}<>=|") {
			lines = append(lines, line)
		}
	}
	return lines
}
