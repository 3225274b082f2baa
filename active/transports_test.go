package active_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

func zoneServer(*http.Request) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "zones", Version: "1"}, nil)
	schema := map[string]any{
		"type": "object", "required": []string{"zone"},
		"properties": map[string]any{"zone": map[string]any{"type": "string", "x-mcp-header": "Zone"}},
	}
	mcp.AddTool(server, &mcp.Tool{Name: "get_zone", Description: "Gets a zone.", InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "fine"}}}, nil, nil
		})
	return server
}

func TestEveryTransportAndEraIsFound(t *testing.T) {
	t.Parallel()
	stateless := mcp.NewStreamableHTTPHandler(zoneServer, &mcp.StreamableHTTPOptions{Stateless: true})
	for name, test := range map[string]struct {
		handler      http.Handler
		pinned, want record.Revision
		transport    record.Transport
	}{
		"stateless": {stateless, "", record.Revision20260728, record.TransportHTTP},
		"pinned":    {stateless, record.Revision20250326, record.Revision20250326, record.TransportHTTP},
		"sessions":  {mcp.NewStreamableHTTPHandler(zoneServer, nil), "", record.Revision20251125, record.TransportHTTP},
		"HTTP+SSE":  {mcp.NewSSEHandler(zoneServer, nil), "", record.Revision20251125, record.TransportSSE},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(test.handler)
			defer server.Close()
			result := mustScan(t, active.Options{Target: configs.Target{URL: server.URL}, Settings: active.Settings{Revision: test.pinned, Only: callingFamilies}})
			if got := result.Server; got.Revision != test.want || got.Transport != test.transport || got.Name != "zones" {
				t.Errorf("%+v", got)
			}
			if entry := coverageOf(result, "get_zone"); entry.Status != record.Reached || len(serious(result)) > 0 || result.Partial != "" {
				t.Errorf("%+v %v %q", entry, serious(result), result.Partial)
			}
		})
	}
}

func TestAServerThatCannotBeOpenedGivesAHint(t *testing.T) {
	t.Parallel()
	answering := func(status int) configs.Target {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		return configs.Target{URL: server.URL}
	}
	for hint, target := range map[string]configs.Target{
		"--token":        answering(http.StatusUnauthorized),
		"the URL's path": answering(http.StatusNotFound),
		"overloaded":     answering(http.StatusBadGateway),
		"spelling":       {Command: []string{"mcpvigil-no-such-program"}},
	} {
		if _, err := active.Scan(t.Context(), active.Options{Target: target}); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("got %v, want %q", err, hint)
		}
	}
}

func TestHealthWalksOAuthDiscovery(t *testing.T) {
	t.Parallel()
	for methods, want := range map[string]string{`["S256"]`: "false true true true", `["plain"]`: "false true true false"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch origin := "http://" + r.Host; r.URL.Path {
			case "/.well-known/oauth-protected-resource/mcp":
				fmt.Fprintf(w, `{"resource":"%[1]s/mcp","authorization_servers":["%[1]s/as"]}`, origin)
			case "/.well-known/oauth-authorization-server/as":
				fmt.Fprintf(w, `{"issuer":"%[1]s/as","authorization_endpoint":"%[1]s/in","token_endpoint":"%[1]s/token","code_challenge_methods_supported":%s}`, origin, methods)
			default:
				w.Header().Set("WWW-Authenticate", `Bearer scope="read"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		t.Cleanup(server.Close)
		health, err := active.CheckHealth(t.Context(), active.Options{Target: configs.Target{URL: server.URL + "/mcp"}})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, step := range health.Steps {
			got = append(got, fmt.Sprint(step.OK))
		}
		if health.Healthy || strings.Join(got, " ") != want {
			t.Errorf("%+v", health)
		}
	}
}
