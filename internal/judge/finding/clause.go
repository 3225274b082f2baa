package finding

import (
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// statelessPages holds the pages that the stateless revision moved.
var statelessPages = map[string]string{
	"basic/lifecycle":                  "basic/versioning",
	"basic/transports#stdio":           "basic/transports/stdio",
	"basic/transports#streamable-http": "basic/transports/streamable-http",
	"basic/utilities/cancellation":     "basic/patterns/cancellation",
	"basic/utilities/progress":         "basic/patterns/progress",
}

// statelessOnly lists the pages that the stateless revision added.
var statelessOnly = []string{"basic/patterns/", "basic/versioning", "basic/transports/", "server/discover", "server/utilities/caching"}

// ClauseURL links to a page of the specification in the given revision, or in
// the nearest one that has the page. Pages go by their names in 2025-11-25.
func ClauseURL(page string, revision record.Revision) string {
	if page == "" {
		return ""
	}
	for _, prefix := range statelessOnly {
		if strings.HasPrefix(page, prefix) {
			revision = record.Revision20260728
		}
	}
	switch {
	case !revision.Known(), page == "basic/utilities/tasks", page == "basic/utilities/ping" && revision.Stateless():
		revision = record.Revision20251125
	case revision.Stateless() && statelessPages[page] != "":
		page = statelessPages[page]
	case revision == record.Revision20241105 && page == "basic":
		page = "basic/messages"
	case revision < record.Revision20250618 && (page == "schema" || page == "client/elicitation"):
		revision = record.Revision20250618
	case revision == record.Revision20241105 && (page == "basic/authorization" || page == "basic/transports#streamable-http"):
		revision = record.Revision20250326
	}
	return "https://modelcontextprotocol.io/specification/" + string(revision) + "/" + page
}
