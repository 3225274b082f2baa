package protocol

import (
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	listen       = "subscriptions/listen"
	acknowledged = "notifications/subscriptions/acknowledged"
)

var roundRules = []rule.Rule{
	{Exchange: invalidInterim, Rule: record.Rule{
		ID: "protocol/input-required", Title: "An input_required result is out of place or empty",
		Meaning:     "Only tools/call, prompts/get and resources/read may ask for input, and the result needs inputRequests or a requestState for the client to act on.",
		Example:     `{"resultType":"input_required"}`,
		Remediation: "Say what is needed in inputRequests, and answer other methods at once.",
		Severity:    medium, Level: must, Revisions: statelessEra, Clause: "basic/patterns/mrtr", Requirements: []int{70},
	}},
	{Exchange: invalidRetry, Methods: contentMethods, Rule: record.Rule{
		ID: "protocol/invalid-retry", Title: "A retry after input_required does not follow on from it",
		Meaning:     "The retry has a new id, the answers that were asked for, and exactly the requestState that the server gave, or none.",
		Example:     `"requestState":"s1" is retried with "requestState":"s2"`,
		Remediation: "Treat requestState as opaque, and send it back unchanged in a new request.",
		Severity:    low, Level: must, Revisions: statelessEra, Clause: "basic/patterns/mrtr", Requirements: []int{71},
	}},
	{Exchange: invalidSubscription, Rule: record.Rule{
		ID: "protocol/subscription", Title: "A notification breaks the terms of a subscription",
		Meaning: "A subscription opens with an acknowledgement and carries only the kinds of change that were asked for, each tagged with its id. " +
			"Changes travel nowhere else, and progress and logs never travel here.",
		Example:     "notifications/prompts/list_changed on a subscription to toolsListChanged",
		Remediation: "Acknowledge first, filter by the subscription, and put io.modelcontextprotocol/subscriptionId in each _meta.",
		Severity:    low, Level: must, Clause: "basic/patterns/subscriptions", Requirements: []int{33, 68, 73},
	}},
}

func isRetry(ex *rule.Exchange) bool {
	return ex.Req.Params.Get("requestState").Exists() || ex.Req.Params.Get("inputResponses").Exists()
}

func invalidInterim(p *rule.Pass, ex *rule.Exchange) {
	if ex.Outcome != record.OutcomeInputRequired || ex.Request == nil || !ex.Resp.Result.Exists() {
		return
	}
	p.Checked()
	switch result := ex.Resp.Result; {
	case !slices.Contains(contentMethods, ex.Method) && methodKey(ex.Method) == ex.Method:
		p.Report(rule.Problem{Key: ex.Method, At: result, Message: "The server answered " + ex.Method + " with input_required."})
	case result.Get("inputRequests").Len() == 0 && !result.Get("requestState").Exists():
		p.Report(rule.Problem{Key: "empty", At: result, Message: "An input_required result has neither inputRequests nor a requestState."})
	}
}

// round is the latest input_required result of one operation.
type round struct {
	open      bool
	id, state digest
	asked     bool
}

func stateOf(holder wire.Value) digest {
	state := holder.Get("requestState")
	return digestOf(state.Kind().String(), state.Text())
}

func invalidRetry(p *rule.Pass, ex *rule.Exchange) {
	if ex.Operation == "" || ex.Origin == record.OriginScan || !ex.Req.Params.Exists() {
		return
	}
	last, _ := lookUp[round](p, digestOf(ex.Operation))
	id := digestOf(wire.IDKey(ex.Req.ID))
	report := func(key, what string) {
		blame(p, ex, record.Client, rule.Problem{Key: key, Evidence: ex.Method, Confidence: record.ConfidenceLikely, Message: "The client retried after input_required " + what + "."})
	}
	switch {
	case !last.open:
	case last.state != stateOf(ex.Req.Params):
		report("state", "with another requestState than it was given")
	case last.id == id:
		report("id", "under the same id")
	case last.asked && !ex.Req.Params.Get("inputResponses").Exists():
		report("inputs", "without inputResponses")
	}
	*last = round{ex.Outcome == record.OutcomeInputRequired, id, stateOf(ex.Resp.Result), ex.Resp.Result.Get("inputRequests").Len() > 0}
}

// filters names the member of a subscription that asks for each notification.
var filters = map[string]string{
	"notifications/tools/list_changed":     "toolsListChanged",
	"notifications/prompts/list_changed":   "promptsListChanged",
	"notifications/resources/list_changed": "resourcesListChanged",
	"notifications/resources/updated":      "resourceSubscriptions",
	"notifications/tasks":                  "taskIds",
}

func wanted(filter wire.Value) bool { return filter.True() || filter.Len() > 0 }

func invalidSubscription(p *rule.Pass, ex *rule.Exchange) {
	isStateless := speaksStateless(p, ex)
	if ex.From != record.Server || !ex.Revision.Stateless() || !ex.Req.IsNotification() || ex.Method == cancelled {
		return
	}
	report := func(key, what string) {
		blameGeneral(p, ex, record.Server, rule.Problem{Key: key, At: ex.Req.Root, Message: "The server sent " + methodKey(ex.Method) + " " + what + "."})
	}
	filter, tag := filters[ex.Method], ex.Req.Meta(wire.MetaSubscriptionID)
	if ex.Parent == nil || ex.Parent.Method != listen {
		// A tag that names nothing may belong to a subscription that has just ended.
		if isStateless && filter != "" && (ex.Parent != nil || !tag.Exists()) {
			report("outside", "outside a subscription")
		}
		return
	}
	p.Checked()
	asked := rawValue(ex.Parent.Subscribed)
	switch {
	case ex.Method == progressed || ex.Method == "notifications/message":
		report("misplaced", "on a subscription")
	case !sameID(rawValue(ex.Parent.ID), tag):
		report("untagged", "without the id of its subscription")
	case ex.Parent.Position == 0 && ex.Method != acknowledged:
		report("unacknowledged", "before acknowledging the subscription")
	case !asked.Exists():
	case filter != "" && !wanted(asked.Get(filter)):
		report("unasked", "on a subscription that did not ask for it")
	case ex.Method == acknowledged:
		for name, granted := range ex.Req.Params.Get("notifications").Members() {
			if wanted(granted) && !wanted(asked.Get(name.Text())) {
				report("unasked", "with more than was asked for")
				return
			}
		}
	}
}
