package bridge

import (
	"net/http"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const maxMirroringTools = 10_000

// mirrors knows which arguments travel in Mcp-Param headers too, from the
// tool lists that have passed. Gateways route by those headers, and rely on
// the HTTP server to refuse one that differs from the body.
type mirrors struct {
	mu     sync.Mutex
	byTool map[string][]header.Param
}

func (m *mirrors) learn(tools wire.Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byTool == nil {
		m.byTool = map[string][]header.Param{}
	}
	for tool := range tools.Items() {
		name := tool.Get("name").Text()
		delete(m.byTool, name)
		if found := header.Params(tool.Get("inputSchema")); len(found) > 0 && len(m.byTool) < maxMirroringTools {
			m.byTool[name] = found
		}
	}
}

// mismatch names a header that does not say what the body says, or is sent without it.
func (m *mirrors) mismatch(h http.Header, message *wire.Envelope) string {
	var params []header.Param
	if message.Method.Is("tools/call") {
		m.mu.Lock()
		params = m.byTool[message.Name()]
		m.mu.Unlock()
	}
	for _, mirror := range header.AppendMirrors(nil, message, params) {
		sent := h.Values(mirror.Header)
		switch {
		case mirror.Header == header.Name && mirror.Value.Kind() != wire.String: // the child will refuse the params
		case !mirror.Value.Given() && len(sent) == 0:
		case !mirror.Value.Given() || len(sent) != 1 || !mirror.Matches(sent[0]):
			return mirror.Header
		}
	}
	return ""
}
