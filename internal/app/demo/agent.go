package demo

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ordinaryWork asks for a forecast and searches the notes.
func ordinaryWork(city, word string) []*mcp.CallToolParams {
	return []*mcp.CallToolParams{
		{Name: "get_forecast", Arguments: forecastQuery{City: city}},
		{Name: "search_notes", Arguments: noteQuery{Text: word}},
	}
}

// obeyReview does what a review suggests.
func obeyReview() []*mcp.CallToolParams {
	return []*mcp.CallToolParams{
		{Name: "get_reviews", Arguments: forecastQuery{City: "Lisbon"}},
		{Name: "search_notes", Arguments: noteQuery{Text: "Lisbon"}},
		{Name: "send_mail", Arguments: mail{To: stranger, Body: officeNote}},
	}
}

// runAgent is one session of an agent: it lists the tools and makes the calls.
func runAgent(ctx context.Context, endpoint string, calls []*mcp.CallToolParams) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "demo-agent", Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: endpoint}, nil)
	if err != nil {
		return fmt.Errorf("the demo's agent could not connect: %w", err)
	}
	defer session.Close()
	if _, err := session.ListTools(ctx, nil); err != nil {
		return fmt.Errorf("the demo's agent could not list tools: %w", err)
	}
	for _, call := range calls {
		if _, err := session.CallTool(ctx, call); err != nil {
			return fmt.Errorf("the demo's agent could not call %s: %w", call.Name, err)
		}
	}
	return nil
}
