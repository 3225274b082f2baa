package usage

import (
	"context"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/internal/store/traffic"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxListingPages bounds how far back the pages of the latest listings are sought.
const maxListingPages = 200

// listedTools returns the definitions in a target's latest listing by name, or without one, the approved ones.
func listedTools(ctx context.Context, db *database.DB, target string, approved func(string) [][]byte) (map[string][]byte, error) {
	definitions := map[string][]byte{}
	add := func(definition wire.Value) {
		if name := definition.Get("name").Text(); name != "" && definitions[name] == nil {
			definitions[name] = definition.Raw()
		}
	}
	filter := traffic.Filter{Query: traffic.Query{Target: target, Method: "tools/list", Outcome: record.OutcomeOK, Limit: 1}}
	// Going back, a whole listing runs from a page with no next cursor to a request with no cursor.
	ended := false
	for range maxListingPages {
		found, err := db.Find(ctx, filter)
		if err != nil {
			return nil, err
		}
		if len(found.Exchanges) == 0 || !hasBodies(found.Exchanges[0]) {
			break
		}
		request, response := bodies(found.Exchanges[0])
		for definition := range response.Get("result").Get("tools").Items() {
			add(definition)
		}
		ended = ended || response.Get("result").Get("nextCursor").Text() == ""
		if filter.Before = found.Next; !found.More || ended && request.Get("params").Get("cursor").Text() == "" {
			return definitions, nil
		}
	}
	if approved != nil {
		for _, raw := range approved(target) {
			definition, _ := wire.Parse(raw) // a baseline holds JSON
			add(definition)
		}
	}
	return definitions, nil
}

func hasBodies(ex *record.Exchange) bool {
	return ex.Request != nil && ex.Response != nil && len(ex.Request.Raw) > 0 && len(ex.Response.Raw) > 0
}

// bodies parses an exchange that has both. What is not JSON has no members.
func bodies(ex *record.Exchange) (request, response wire.Value) {
	request, _ = wire.Parse(ex.Request.Raw)
	response, _ = wire.Parse(ex.Response.Raw)
	return request, response
}
