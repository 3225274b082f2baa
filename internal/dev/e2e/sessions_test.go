package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// toolsetServer lists one more tool to a session that has made a call.
type toolsetServer struct {
	sessions atomic.Int64
	switched sync.Map
	shrunk   atomic.Bool
}

func (s *toolsetServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	root, _ := wire.Parse(body)
	request, session, result := wire.Open(root), r.Header.Get(header.Session), `{"content":[]}`
	switch request.Method.Text() {
	case "initialize":
		w.Header().Set(header.Session, fmt.Sprint("session-", s.sessions.Add(1)))
		result = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"toolsets","version":"1"}}`
	case "tools/call":
		s.switched.Store(session, true)
	case "tools/list":
		tools := `{"name":"enable","inputSchema":{"type":"object"}}`
		if !s.shrunk.Load() {
			tools += `,{"name":"search","inputSchema":{"type":"object"}}`
		}
		if _, on := s.switched.Load(session); on {
			tools += `,{"name":"export","inputSchema":{"type":"object"}}`
		}
		result = `{"tools":[` + tools + `]}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID.Raw(), result)
}

// openSession returns a function that sends a request in a new 2025-11-25 session.
func openSession(t *testing.T, url string) func(method string) string {
	session, id := "", 0
	send := func(method string) string {
		params := map[string]string{
			"initialize": `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}`, "tools/call": `"name":"enable"`,
		}[method]
		id++
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url,
			strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, params)))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if session != "" {
			request.Header.Set(header.Session, session)
			request.Header.Set("Mcp-Protocol-Version", "2025-11-25")
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if session == "" {
			session = response.Header.Get(header.Session)
		}
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	send("initialize")
	return send
}

func TestToolsThatASessionSwitchesOnNeedOneApproval(t *testing.T) {
	t.Parallel()
	folder, toolsets := product.NewFolder(t), new(toolsetServer)
	server := httptest.NewServer(toolsets)
	defer server.Close()
	daemon := folder.Serve("--enforce", "--upstream", server.URL+"/mcp")
	switchOn := func(listFirst bool) string {
		send := openSession(t, daemon.URL("default"))
		if listFirst {
			send("tools/list")
		}
		send("tools/call")
		return send("tools/list")
	}
	mustEqual(t, "offered before the approval", strings.Contains(switchOn(true), "export"), false)
	openSession(t, daemon.URL("default"))("tools/list")
	mustContain(t, folder.Must("baseline", "approve", "default"), "export", "partway through a session")
	for i := range 6 {
		mustContain(t, switchOn(i%2 == 0), "export")
	}
	mustContain(t, folder.Must("baseline", "diff", "default"), "Nothing awaits review")

	toolsets.shrunk.Store(true)
	openSession(t, daemon.URL("default"))("tools/list")
	daemon.Stop()
	findings := folder.Findings("--rule=drift/*")
	mustEqual(t, "drift", len(findings), 1)
	mustContain(t, findings[0].Message, `"search" is no longer listed`, "seen by a 2025-11-25 client")
}
