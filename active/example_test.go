package active_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// A server's own tests can scan it.
func ExampleScan() {
	type input struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	tool := &mcp.Tool{Name: "get_greeting", Description: "Gets a greeting.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		variables := map[string]string{"PATH": "/usr/bin:/bin", "WHO": "world"}
		text := os.Expand("Hello "+strings.TrimSpace(in.Name), func(name string) string { return variables[name] }) // the flaw
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))

	result, err := active.Scan(context.Background(), active.Options{
		Target:   configs.Target{URL: web.URL},
		Settings: active.Settings{Only: []string{"injection"}},
	})
	if web.Close(); err != nil {
		log.Fatal(err)
	}
	for _, finding := range result.Findings {
		if finding.Severity.AtLeast(record.SeverityHigh) {
			fmt.Println(finding.Rule, finding.Subject, finding.Pointer)
		}
	}
	fmt.Println(result.Verdict)
	// Output:
	// security/environment-expansion get_greeting /name
	// fail
}
