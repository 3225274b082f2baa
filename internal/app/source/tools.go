package source

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// maxToolBytes bounds the definitions that are taken from a tree. Each counts
// for at least a kilobyte.
const maxToolBytes = 8 << 20

// tool is a definition as code writes it.
type tool struct {
	file              *file
	at                int
	name, description string
	hints             map[string]bool // by their names on the wire
	// annotated is also set if annotations may come from elsewhere.
	annotated bool
}

var (
	// Each match ends with the bracket that opens the definition.
	toolCall = newPattern("tool", `(?:\.tool|\.(?:register|add)Tool|\bdefineTool|\b(?:New|Must)Tool(?:WithRawSchema)?|\bTool)\(|\b(?:mcp|api)\.Tool\{`)
	// A low-level server lists its tools as plain objects.
	toolSchema    = newPattern("inputschema", `["']?\binputSchema["']?\s*:`)
	toolDecorator = newPattern("tool", `@(?:\w+\.)*tool\b\(?`)

	definedFunction = regexp.MustCompile(`^(?:\s*@.*\n)*\s*(?:async\s+)?def\s+(\w+)[^(\n]*\(`)
	toolName        = regexp.MustCompile(`^[\w./-]{1,128}$`)
	plainString     = regexp.MustCompile("^[\"'`] *[\"'`](?: as const)?$")
	hint            = regexp.MustCompile(`(?i)(read_?only|destructive)_?hint\w*["']?\s*[:=(]\s*(?:[\w.&]+\()?(true|false)\b`)
)

func (t *tree) findTools() (tools []tool) {
	size := 0
	for _, f := range t.code {
		seen := map[string]bool{}
		f.eachTool(func(found tool) bool {
			if size += max(len(found.description), 1<<10); size > maxToolBytes {
				f.truncated = true
				return false
			}
			if toolName.MatchString(found.name) && !seen[found.name] {
				seen[found.name], tools = true, append(tools, found)
			}
			return true
		})
	}
	return tools
}

func (f *file) eachTool(yield func(tool) bool) {
	for m := range f.find(toolDecorator) {
		if f.language == python && !yield(f.decoratedTool(m)) {
			return
		}
	}
	for m := range f.find(toolCall) {
		if !yield(f.calledTool(m)) {
			return
		}
	}
	last := -1
	for m := range f.find(toolSchema) {
		open := f.openerBefore(m.start)
		if open >= 0 && open != last && !yield(f.listedTool(open)) {
			return
		}
		last = open
	}
}

func (f *file) listedTool(open int) tool {
	fields := f.fields(f.items(open))
	return f.toolOf(fields["name"].start, fields)
}

// openerBefore returns the brace of the object that holds an offset, or -1.
func (f *file) openerBefore(at int) int {
	for open := at; open >= max(0, at-maxExpression); open-- {
		if f.bare[open] == '{' && f.closers[open] > at {
			return open
		}
	}
	return -1
}

func (f *file) toolOf(at int, fields map[string]span) tool {
	found := tool{file: f, at: at, name: f.nameOf(fields["name"]), description: f.textOf(fields["description"])}
	found.annotated = !cmp.Or(fields["annotations"], fields[spread]).empty()
	found.readHints(f.resolve(fields["annotations"]))
	return found
}

// nameOf takes no name that is put together at run time.
func (f *file) nameOf(s span) string {
	if plainString.MatchString(f.resolve(s).in(f.bare)) {
		return f.textOf(s)
	}
	return ""
}

func (t *tool) readHints(s span) {
	for _, found := range hint.FindAllStringSubmatch(s.in(t.file.code), 4) {
		name := "destructiveHint"
		if strings.EqualFold(found[1][:1], "r") {
			name = "readOnlyHint"
		}
		if t.hints == nil {
			t.hints = map[string]bool{}
		}
		t.hints[name], t.annotated = strings.EqualFold(found[2], "true"), true
	}
}

// calledTool reads the forms Tool(name=...), tool({name: ...}), tool("name",
// {...}) and tool("name", "description", ...).
func (f *file) calledTool(m match) tool {
	arguments := f.items(m.end - 1)
	if len(arguments) == 0 {
		return tool{}
	}
	name := f.nameOf(arguments[0])
	if name == "" {
		if first := f.resolve(arguments[0]); f.bare[first.start] == '{' {
			arguments = f.items(first.start)
		}
		return f.toolOf(m.start, f.fields(arguments))
	}
	if len(arguments) == 1 && f.language != golang {
		return tool{}
	}
	found := tool{file: f, at: m.start, name: name}
	for i, argument := range arguments[1:] {
		argument = f.resolve(argument)
		switch code := argument.in(f.code); {
		case i == 0 && code[0] == '{':
			found = f.toolOf(m.start, f.fields(f.items(argument.start)))
			found.name = name
		case i == 0 && strings.ContainsRune("\"'`", rune(code[0])), strings.Contains(code[:min(len(code), 30)], "WithDescription("):
			found.description = f.textOf(argument)
		}
		found.readHints(argument)
	}
	return found
}

func (f *file) decoratedTool(m match) tool {
	var arguments []span
	end := m.end
	if closer, called := f.closers[m.end-1]; called {
		arguments, end = f.items(m.end-1), closer+1
	}
	found := f.toolOf(m.start, f.fields(arguments))
	if len(arguments) > 0 {
		found.name = cmp.Or(found.name, f.nameOf(arguments[0]))
	}
	function := definedFunction.FindStringSubmatch(f.bare[end:min(len(f.bare), end+1000)])
	if function == nil {
		return found
	}
	found.name = cmp.Or(found.name, function[1])
	parameters, closed := f.closers[end+len(function[0])-1]
	following := f.literalsIn(span{parameters, parameters + 300})
	if at := slices.IndexFunc(following, func(l literal) bool { return l.doc }); closed && at >= 0 && found.description == "" &&
		!strings.Contains(f.bare[min(parameters, following[at].start):following[at].start], "def ") {
		found.description = f.textOf(span{following[at].start, following[at].start + 1})
	}
	return found
}
