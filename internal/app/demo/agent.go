package demo

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// runAgent is one session of an agent: it lists the tools and calls each.
func runAgent(ctx context.Context, endpoint, city, word string) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "demo-agent", Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: endpoint}, nil)
	if err != nil {
		return fmt.Errorf("the demo's agent could not connect: %w", err)
	}
	defer session.Close()
	if _, err := session.ListTools(ctx, nil); err != nil {
		return fmt.Errorf("the demo's agent could not list tools: %w", err)
	}
	for _, call := range []*mcp.CallToolParams{
		{Name: "get_forecast", Arguments: forecastQuery{City: city}},
		{Name: "search_notes", Arguments: noteQuery{Text: word}},
	} {
		if _, err := session.CallTool(ctx, call); err != nil {
			return fmt.Errorf("the demo's agent could not call %s: %w", call.Name, err)
		}
	}
	return nil
}
