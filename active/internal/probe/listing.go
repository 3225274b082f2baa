package probe

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const listingProbe = "listing"

// The bounds of one list.
const (
	MaxPages     = 200
	MaxItems     = 10_000
	maxListBytes = 64 << 20
)

// EndlessList is the rule for a list that was cut.
var EndlessList = record.Rule{
	ID: "robustness/endless-list", Title: "A list never ends", Severity: record.SeverityHigh,
	Meaning:     "A list repeated a cursor, or ran past 200 pages, 10,000 items or 64 MiB. A client that follows it hangs, and what lies beyond the cut was not scanned.",
	Example:     `Every page of tools/list carries "nextCursor":"1".`,
	Remediation: "Leave nextCursor out of the last page, and advance it on every other.",
}

// List is every page of one list.
type List struct {
	Items []wire.Value
	// Incomplete says why items may be missing.
	Incomplete string
}

// Listing is what a server lists.
type Listing struct {
	Tools, Prompts, Resources, Templates List
}

// ListAll lists everything that the server declares.
func (s *Scan) ListAll(ctx context.Context) *Listing {
	return &Listing{
		Tools:     s.awaitTools(ctx),
		Prompts:   s.List(ctx, "prompts", "prompts/list", "prompts"),
		Resources: s.List(ctx, "resources", "resources/list", "resources"),
		Templates: s.List(ctx, "resources", "resources/templates/list", "resourceTemplates"),
	}
}

// awaitTools lists the tools, and again for a while if there are none: a server
// may register them once its backend answers. It asks, as the notification has
// no way to come where no stream stands open.
func (s *Scan) awaitTools(ctx context.Context) List {
	const interval = 500 * time.Millisecond
	capability, tries := s.Shared().Handshake().Get("capabilities").Get("tools"), 0
	if capability.Get("listChanged").True() {
		tries = 10
	} else if capability.Given() {
		tries = 2
	}
	for ; ; tries-- {
		tools := s.List(ctx, "tools", "tools/list", "tools")
		if len(tools.Items) > 0 || tools.Incomplete != "" || tries == 0 || clock.Sleep(ctx, interval) != nil {
			return tools
		}
	}
}

// List reads every page of a list. Tools are asked for even if undeclared, as clients do.
func (s *Scan) List(ctx context.Context, capability, method, member string) (list List) {
	declared := s.Shared().Handshake().Get("capabilities").Get(capability).Given()
	if !declared && capability != "tools" {
		return list
	}
	request, seen, size := client.Request{Probe: listingProbe, Method: method, Timeout: s.Client.Timeout}, map[string]bool{}, 0
	for page := 1; ; page++ {
		reply := s.Send(ctx, &request)
		if !reply.OK() {
			optional := !declared || (member == "resourceTemplates" && reply.Code() == wire.CodeMethodNotFound)
			if page > 1 || !optional {
				list.Incomplete = fmt.Sprintf("%s failed: %s", method, s.Scrub(FailureReason(reply), maxReason))
			}
			return list
		}
		for item := range reply.Result.Get(member).Items() {
			if len(list.Items) <= MaxItems {
				list.Items = append(list.Items, item)
			}
		}
		next := reply.Result.Get("nextCursor")
		size += len(reply.Body)
		switch {
		case len(list.Items) > MaxItems || size > maxListBytes:
			list.Incomplete = fmt.Sprintf("%s was cut at the limit of %d items or 64 MiB", method, MaxItems)
		// Only the stateless revision says that an empty cursor is one.
		case next.Kind() != wire.String || (next.Is("") && !s.Shared().Revision().Stateless()):
			s.Pass(EndlessList, Server)
			return list
		case seen[next.Text()]:
			list.Incomplete = fmt.Sprintf("%s was cut at page %d, which repeats a cursor", method, page)
		case page == MaxPages:
			list.Incomplete = fmt.Sprintf("%s was cut at the limit of %d pages", method, MaxPages)
		default:
			seen[next.Text()], request.Params = true, fmt.Appendf(nil, `{"cursor":%s}`, next.Raw())
			continue
		}
		s.Fail(EndlessList, Server, Problem{Key: method, Message: list.Incomplete, Evidence: "nextCursor: " + string(next.Raw())})
		return list
	}
}
