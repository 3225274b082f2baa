package rule

import (
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Definition is one listed tool, prompt, resource or template, or for the
// server the result of initialize or server/discover. It may be kept.
type Definition struct {
	Kind   record.Kind
	Name   string     // the name; a resource's URI; a template's URI template; empty for the server
	Value  wire.Value // the root of its own document; need not be an object
	Memory Memory     // what rules derive from it, such as a compiled schema
}

// Listing is the pages of one list that have been seen so far, in order.
type Listing = listing.Listing[*Definition]

// View is who a list was made for.
type View = listing.View
