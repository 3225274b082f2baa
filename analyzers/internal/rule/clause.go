package rule

import "github.com/mcpvigil/mcpvigil/record"

// ClauseURL links to a page of the specification in the given revision.
func ClauseURL(page string, revision record.Revision) string {
	if page == "" {
		return ""
	}
	if !revision.Known() {
		revision = record.Revision20251125
	}
	return "https://modelcontextprotocol.io/specification/" + string(revision) + "/" + page
}
