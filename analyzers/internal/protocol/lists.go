package protocol

import (
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var listRules = []rule.Rule{
	{Exchange: unannouncedChange, Methods: []string{
		"tools/list", "prompts/list", "notifications/tools/list_changed", "notifications/prompts/list_changed",
	}, Rule: record.Rule{
		ID: "protocol/list-change-unannounced", Title: "A list changes without the promised notification",
		Meaning: "A server that declares listChanged should say when its tools or prompts change, since clients then do not ask again. " +
			"It is judged only where the server always has a way to tell: on stdio and HTTP+SSE.",
		Example:     "a second tools/list shows a new tool, and no notifications/tools/list_changed came",
		Remediation: "Send the notification whenever the list changes, or do not declare listChanged.",
		Severity:    low, Level: should, Revisions: handshakeEra, Clause: "server/tools", Requirements: []int{51},
	}},
	{Listing: unstableOrder, Kinds: onlyTools, Rule: record.Rule{
		ID: "protocol/tool-order", Title: "The same tools are listed in changing order",
		Meaning:     "From 2026-07-28 the order should be stable. Each new order spoils the model's prompt cache.",
		Example:     "tools/list gives a, b, then b, a, then a, b",
		Remediation: "Sort the list, instead of ranging over a hash map.",
		Severity:    info, Level: should, Revisions: statelessEra, Clause: "server/tools", Requirements: []int{52},
	}},
	{Exchange: cursorLoop, Methods: []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"}, Rule: record.Rule{
		ID: "protocol/cursor-loop", Title: "A page leads back to itself",
		Meaning:     "A page whose nextCursor is the cursor that asked for it, and that comes again unchanged, keeps a client listing forever.",
		Example:     `{"cursor":"2"} is answered twice with the same page and "nextCursor":"2"`,
		Remediation: "Advance the cursor, and leave nextCursor out of the last page.",
		Severity:    medium, Level: should, Clause: "server/utilities/pagination",
	}},
}

// listedNames is one session's latest single-page list of each feature.
type listedNames map[string]digest

func unannouncedChange(p *rule.Pass, ex *rule.Exchange) {
	if !seenWhole(ex) || ex.Transport == record.TransportHTTP {
		return
	}
	lists := inSession[listedNames](ex)
	feature, _, _ := strings.Cut(strings.TrimPrefix(ex.Method, "notifications/"), "/")
	items := ex.Resp.Result.Get(feature)
	if items.Kind() != wire.Array || ex.Req.Params.Get("cursor").Given() || ex.Resp.Result.Get("nextCursor").Given() ||
		!declares(ex.Conversation.ServerCapabilities, feature+".listChanged") {
		delete(*lists, feature)
		return
	}
	var names []string
	for item := range items.Items() {
		names = append(names, item.Get("name").Text())
	}
	slices.Sort(names)
	now := digestOf(names...)
	before, listed := (*lists)[feature]
	if *lists == nil {
		*lists = listedNames{}
	}
	(*lists)[feature] = now
	switch {
	case !listed:
	case before == now:
		p.Checked()
	default:
		p.Report(rule.Problem{Key: feature, Confidence: record.ConfidencePossible, Evidence: strings.Join(names, ", "),
			Message: "The server's " + feature + " changed within a session, and no notification came before the new list."})
	}
}

// toolOrder counts the reorderings of one set of tools. One may be a deploy.
type toolOrder struct {
	order   digest
	changes int
}

func unstableOrder(p *rule.Pass, listing *rule.Listing) {
	if !listing.Complete {
		return
	}
	names := make([]string, len(listing.Definitions))
	for i, def := range listing.Definitions {
		names[i] = def.Name
	}
	order := digestOf(names...)
	last, known := lookUp[toolOrder](p, digestOf(append(slices.Sorted(slices.Values(names)), listing.View.Identity, listing.View.Capabilities)...))
	const threshold = 2
	if known && last.order != order {
		last.changes = min(last.changes+1, 2*threshold)
	} else {
		last.changes = max(last.changes-1, 0)
	}
	last.order = order
	if last.changes >= threshold {
		p.Report(rule.Problem{Kind: record.KindServer, Evidence: strings.Join(names, ", "), Message: "The server keeps listing the same tools in another order."})
	}
}

func cursorLoop(p *rule.Pass, ex *rule.Exchange) {
	cursor, next := ex.Req.Params.Get("cursor"), ex.Resp.Result.Get("nextCursor")
	if cursor.Kind() != wire.String || !succeeded(ex) {
		return
	}
	p.Checked()
	if !next.Is(cursor.Text()) || (next.Is("") && !ex.Revision.Stateless()) {
		return
	}
	// A cursor may be a handle that stays the same while the server moves on.
	if _, again := lookUp[struct{}](p, digestOf(ex.Method, ex.Session, string(ex.Resp.Result.Raw()))); again {
		p.Report(rule.Problem{Key: ex.Method, At: next, Message: "A page of " + ex.Method + " names itself as the next one."})
	}
}
