package product

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Stub is a well-behaved 2026-07-28 server with one read-only tool, echo,
// which returns its argument "text".
type Stub struct {
	*httptest.Server
	// Endpoint is the URL of its MCP endpoint.
	Endpoint    string
	Calls       atomic.Int64
	description atomic.Pointer[string]
}

// NewStub starts a Stub that ends with the test.
func NewStub(t testing.TB) *Stub {
	s := &Stub{}
	s.Describe("Returns the text that it is given.")
	s.Server = httptest.NewServer(s)
	s.Endpoint = s.URL + "/mcp"
	t.Cleanup(s.Close)
	return s
}

// Describe changes the tool's description.
func (s *Stub) Describe(description string) { s.description.Store(&description) }

// Quote writes text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

func (s *Stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut body is no JSON
	root, err := wire.Parse(body)
	request := wire.Open(root)
	w.Header().Set("Content-Type", "application/json")
	refuse := func(status, code int, message string) {
		w.WriteHeader(status)
		id := ""
		if request.ID.Given() {
			id = `"id":` + string(request.ID.Raw()) + ","
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0",%s"error":{"code":%d,"message":%s}}`, id, code, Quote(message))
	}
	answer := func(members string) {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete",%s,"_meta":{%q:{"name":"stub","version":"1.0.0"}}}}`,
			request.ID.Raw(), members, wire.MetaServerInfo)
	}
	text := request.Params.Get("arguments").Get("text")
	switch method := request.Method.Text(); {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case err != nil:
		refuse(http.StatusBadRequest, -32700, "the body is not JSON")
	case request.IsNotification():
		w.WriteHeader(http.StatusAccepted)
	case method == "server/discover":
		answer(`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"public"`)
	case method == "tools/list":
		answer(`"ttlMs":0,"cacheScope":"public","tools":[{"name":"echo","title":"Echo","description":` + Quote(*s.description.Load()) +
			`,"annotations":{"readOnlyHint":true,"openWorldHint":false},"inputSchema":{"type":"object","required":["text"],` +
			`"properties":{"text":{"type":"string","description":"The text to return."}}}}]`)
	case method != "tools/call":
		refuse(http.StatusNotFound, -32601, "the method is not known")
	case request.Name() != "echo":
		refuse(http.StatusBadRequest, -32602, "the tool is not known; call echo")
	case text.Kind() != wire.String:
		answer(`"isError":true,"content":[{"type":"text","text":"The argument text must be a string."}]`)
	default:
		s.Calls.Add(1)
		answer(`"content":[{"type":"text","text":` + string(text.Raw()) + `}]`)
	}
}

var lastID atomic.Int64

// NewRequest builds a 2026-07-28 request. A tool's name and its arguments, as JSON, may follow.
func NewRequest(t testing.TB, url, method string, toolAndArguments ...string) *http.Request {
	t.Helper()
	params := fmt.Sprintf(`"_meta":{%q:%q,%q:{},%q:{"name":"test","version":"1"}}`,
		wire.MetaProtocolVersion, record.Revision20260728, wire.MetaClientCapabilities, wire.MetaClientInfo)
	header := http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {string(record.Revision20260728)}, "Mcp-Method": {method},
	}
	if len(toolAndArguments) == 2 {
		params += `,"name":` + Quote(toolAndArguments[0]) + `,"arguments":` + toolAndArguments[1]
		header.Set("Mcp-Name", toolAndArguments[0])
	}
	body := `{"jsonrpc":"2.0","id":` + strconv.FormatInt(lastID.Add(1), 10) + `,"method":"` + method + `","params":{` + params + `}}`
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = header
	return request
}

// Send sends NewRequest's request and returns the reply's body.
func Send(t testing.TB, url, method string, toolAndArguments ...string) string {
	t.Helper()
	response, err := http.DefaultClient.Do(NewRequest(t, url, method, toolAndArguments...))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

// Echo calls a Stub's tool at url.
func Echo(t testing.TB, url, text string) string {
	t.Helper()
	return Send(t, url, "tools/call", "echo", `{"text":`+Quote(text)+`}`)
}
