package bridge

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxMirroringTools = 10_000
	maxMirrorDepth    = 16
)

// mirrors knows which arguments travel in Mcp-Param headers too, from the
// tool lists that have passed. Gateways route by those headers, and rely on
// the HTTP server to refuse one that differs from the body.
type mirrors struct {
	mu     sync.Mutex
	byTool map[string][]mirror
}

type mirror struct {
	header string
	path   []string
}

func (m *mirrors) learn(tools wire.Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byTool == nil {
		m.byTool = map[string][]mirror{}
	}
	for tool := range tools.Items() {
		name := tool.Get("name").Text()
		delete(m.byTool, name)
		if found := findMirrors(tool.Get("inputSchema"), nil); len(found) > 0 && len(m.byTool) < maxMirroringTools {
			m.byTool[name] = found
		}
	}
}

func findMirrors(schema wire.Value, parent []string) (found []mirror) {
	if len(parent) == maxMirrorDepth {
		return nil
	}
	for name, property := range schema.Get("properties").Members() {
		path := append(slices.Clip(parent), name.Text())
		if header := property.Get("x-mcp-header").Text(); header != "" {
			found = append(found, mirror{"Mcp-Param-" + header, path})
		}
		found = append(found, findMirrors(property, path)...)
	}
	return found
}

// mismatch names a header that does not say what the body says.
func (m *mirrors) mismatch(header http.Header, message *wire.Envelope) string {
	if !slices.Equal(header.Values(headerVersion), []string{message.Meta(wire.MetaProtocolVersion).Text()}) {
		return "MCP-Protocol-Version"
	}
	method := message.Method.Text()
	if !slices.Equal(header.Values("Mcp-Method"), []string{method}) {
		return "Mcp-Method"
	}
	if name := message.Params.Get(nameMembers[method]); nameMembers[method] != "" && name.Kind() == wire.String && !says(header, "Mcp-Name", name) {
		return "Mcp-Name"
	}
	if method != "tools/call" {
		return ""
	}
	m.mu.Lock()
	mirrored := m.byTool[message.Name()]
	m.mu.Unlock()
	for _, mirror := range mirrored {
		argument := message.Params.Get("arguments")
		for _, step := range mirror.path {
			argument = argument.Get(step)
		}
		if !says(header, mirror.header, argument) {
			return mirror.header
		}
	}
	return ""
}

// nameMembers says which member of params Mcp-Name repeats.
var nameMembers = map[string]string{
	"tools/call": "name", "prompts/get": "name", "resources/read": "uri",
	"tasks/get": "taskId", "tasks/update": "taskId", "tasks/cancel": "taskId",
}

// says reports whether a header carries a value, or is absent along with it.
func says(header http.Header, name string, value wire.Value) bool {
	lines := header.Values(name)
	switch {
	case value.Kind() == wire.Object || value.Kind() == wire.Array:
		return true // It has no header form; the child will refuse the argument.
	case !value.Given():
		return len(lines) == 0
	case len(lines) != 1:
		return false
	}
	text, ok := decodeHeader(lines[0])
	switch value.Kind() {
	case wire.String:
		return ok && value.Is(text)
	case wire.Number:
		sent, err := strconv.ParseFloat(text, 64)
		number, _ := value.Float()
		return err == nil && sent == number
	}
	return text == string(value.Raw())
}

func decodeHeader(line string) (text string, ok bool) {
	encoded, opens := strings.CutPrefix(line, "=?base64?")
	if encoded, closes := strings.CutSuffix(encoded, "?="); opens && closes {
		decoded, err := base64.StdEncoding.Strict().DecodeString(encoded)
		return string(decoded), err == nil
	}
	return line, true
}
