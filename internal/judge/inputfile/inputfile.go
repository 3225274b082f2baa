// Package inputfile reads what users hand to check, diff and scan: tool lists in
// the forms in which people save them, baselines, and traffic exports.
package inputfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// File is a saved surface or, if IsTraffic, a traffic export.
type File struct {
	Path string
	// Traffic is an export's exchanges, oldest first.
	Traffic []Exchange
	// Flattened is set if something was nested too deeply to read, and was left out.
	Flattened bool

	text     []byte
	newlines []int // offsets
	refused  bool  // it holds a JSON-RPC error
	lists    map[record.Kind]*list
	baseline *baseline.Baseline // if the file is one
	view     baseline.View      // that made the file, if it says
}

// IsTraffic reports whether the file is a traffic export.
func (f *File) IsTraffic() bool { return len(f.lists) == 0 && f.baseline == nil }

// Stem is the file's name without its folder and extension.
func (f *File) Stem() string {
	name := filepath.Base(f.Path)
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); stem != "" {
		return stem
	}
	return name
}

var errEmpty = errors.New("the file is empty")

// Read reads a file of any of the forms, or standard input for "-". Errors
// begin with the path and, where there is one, the position.
func Read(path string) (*File, error) {
	name, content, err := textfile.ReadInput(path)
	if err != nil {
		return nil, err
	}
	return Decode(name, content)
}

// ReadSurface is Read for a tool list or a baseline.
func ReadSurface(path string) (*File, error) {
	f, err := Read(path)
	if err == nil && f.IsTraffic() {
		return nil, fmt.Errorf("%s: this is a traffic export; give a tool list or a baseline", path)
	}
	return f, err
}

// ReadTraffic reads a traffic export, oldest first. An empty file holds no exchange.
func ReadTraffic(path string) ([]*record.Exchange, error) {
	f, err := Read(path)
	switch {
	case errors.Is(err, errEmpty):
		return nil, nil
	case err != nil:
		return nil, err
	case !f.IsTraffic():
		return nil, fmt.Errorf("%s: this is not a traffic export; make one with `mcpvigil traffic --format jsonl --limit 0`", path)
	}
	exchanges := make([]*record.Exchange, len(f.Traffic))
	for i, ex := range f.Traffic {
		exchanges[i] = ex.Exchange
	}
	return exchanges, nil
}

// Decode is Read for a file's bytes.
func Decode(path string, content []byte) (*File, error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	f := &File{Path: path, text: slices.Clone(text), lists: map[record.Kind]*list{}}
	for offset, c := range f.text {
		if c == '\n' {
			f.newlines = append(f.newlines, offset)
		}
	}
	blankFraming(f.text)
	start, found := skipSpace(f.text, 0), false
	for start < len(f.text) {
		end, flattened := valueEnd(f.text, start)
		value, err := wire.Parse(f.text[start:end])
		if broken, ok := errors.AsType[*wire.SyntaxError](err); ok {
			return nil, f.errorAt(start+broken.Offset, "broken JSON: %s", explain(f.text, start+broken.Offset, broken.Reason))
		}
		if err := f.add(located{value, start}); err != nil {
			return nil, err
		}
		start, found, f.Flattened = skipSpace(f.text, end), true, f.Flattened || flattened
	}
	switch {
	case !found:
		return nil, fmt.Errorf("%s: %w", path, errEmpty)
	case len(f.Traffic) > 0 && !f.IsTraffic():
		return nil, fmt.Errorf("%s:%d: a line of a traffic export stands beside a list; keep them in separate files", path, f.Traffic[0].Line)
	case len(f.Traffic) == 0 && f.refused && f.lists[record.KindTool] == nil:
		return nil, fmt.Errorf("%s: it holds a JSON-RPC error, not a tool list; ask the server again", path)
	case len(f.Traffic) == 0 && f.IsTraffic():
		return nil, fmt.Errorf("%s: %s", path, expectedForms)
	}
	sortTraffic(f.Traffic)
	applyHandshakes(f.Traffic)
	return f, nil
}

const expectedForms = `it holds no tool list; give an array of tools, {"tools":[…]}, a JSON-RPC reply, a baseline or a traffic export`

// located is a value and where its document starts in the file.
type located struct {
	wire.Value
	base int
}

func (l located) with(value wire.Value) located { return located{value, l.base} }

func (l located) offset() int { return l.base + l.Offset() }

// add reads one of the file's top-level values.
func (f *File) add(value located) error {
	switch {
	case value.Kind() == wire.Array:
		return f.addArray(value)
	case value.Kind() != wire.Object:
		return f.errorAt(value.offset(), expectedForms)
	case isNewer(value.Value):
		return f.errorAt(value.offset(), "schema_version %s is from a newer mcpvigil; upgrade this one", value.Get("schema_version").Raw())
	case value.Get(baseline.Marker).Exists():
		return f.addBaseline(value)
	case isExchange(value.Value):
		return f.addExchange(value)
	case value.Get("error").Given() && value.Get("jsonrpc").Exists():
		f.refused = true // in a capture, other replies may hold a list
		return nil
	case value.Get("result").Kind() == wire.Object:
		return f.addResult(value.with(value.Get("result")))
	case value.Get("jsonrpc").Exists() && value.Get("method").Exists():
		return nil // a capture's requests and notifications
	case isTool(value.Value):
		f.list(record.KindTool, value).add(value)
		return nil
	case len(f.Traffic) > 0:
		return f.errorAt(value.offset(), `this line is no exchange: it has no "request", "response" or "outcome"`)
	}
	return f.addResult(value)
}

// isNewer is for what discover prints, and for a line of an export, which states
// no version while that is 1. What a server wrote may use the name as it likes.
func isNewer(v wire.Value) bool {
	version, _ := v.Get("schema_version").Int()
	return version > record.SchemaVersion && !isTool(v) && !v.Get("jsonrpc").Exists()
}

func isTool(v wire.Value) bool {
	return v.Get("name").Exists() && v.Get("inputSchema").Exists() && !v.Get("tools").Exists()
}

// addArray tells a list of tools from a batch of replies, pages or exchanges.
// One tool is enough, so that an odd item cannot make the rest pass for something else.
func (f *File) addArray(array located) error {
	wrapped := false
	for item := range array.Items() {
		if isTool(item) {
			return f.addList(record.KindTool, array)
		}
		wrapped = wrapped || isExchange(item) || item.Get("jsonrpc").Exists() || item.Get("tools").Kind() == wire.Array
	}
	if !wrapped {
		return f.addList(record.KindTool, array)
	}
	for item := range array.Items() {
		if err := f.add(array.with(item)); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) errorAt(offset int, format string, args ...any) error {
	line, column := textfile.Position(f.text, offset)
	return fmt.Errorf("%s:%d:%d: %s", f.Path, line, column, fmt.Sprintf(format, args...))
}

func (f *File) lineAt(offset int) int {
	before, _ := slices.BinarySearch(f.newlines, offset)
	return before + 1
}
