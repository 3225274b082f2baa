package protocol

import (
	"bytes"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var idRules = []rule.Rule{
	{Exchange: reusedID, Rule: record.Rule{
		ID: "protocol/id-reused", Title: "A request id is used again",
		Meaning:     "An id is used once in a session; from 2026-07-28, once among the requests in flight. Otherwise a response can reach the wrong caller.",
		Example:     `two requests of one session both have "id":1`,
		Remediation: "Number requests with a counter.",
		Severity:    low, Level: must, Clause: "basic", Requirements: []int{3},
	}},
	{Exchange: mismatchedID, Rule: record.Rule{
		ID: "protocol/response-id-mismatch", Title: "A response does not carry its request's id",
		Meaning:     "A response repeats the id exactly, with its type and every digit. A caller that cannot match it waits forever.",
		Example:     `a request with "id":0 is answered with "id":"0"`,
		Remediation: "Copy the id as it came. Do not pass it through a string or a floating-point number.",
		Severity:    medium, Level: must, Clause: "basic", Requirements: []int{4},
	}},
	{Exchange: unsolicitedResponse, Rule: record.Rule{
		ID: "protocol/unsolicited-response", Title: "A response answers nothing",
		Meaning:     "Each request gets one response, and a notification none. A second or a stray response can be taken for the answer to another call.",
		Example:     `{"jsonrpc":"2.0","id":null,"result":{}} after notifications/initialized`,
		Remediation: "Answer each request once, and never a notification.",
		Severity:    low, Level: must, Clause: "basic", Requirements: []int{4, 34, 35},
	}},
}

type usedIDs struct{ recent[struct{}] }

func reusedID(p *rule.Pass, ex *rule.Exchange) {
	if !ex.Req.IsRequest() || !isID(ex.Req.ID) {
		return
	}
	if ex.From == record.Server {
		p.Checked()
	}
	if ex.IDInFlight {
		blameGeneral(p, ex, ex.From, rule.Problem{At: ex.Req.ID, Message: "The " + string(ex.From) + " used the id of a request that was still unanswered."})
		return
	}
	used := inSession[usedIDs](ex)
	if used == nil || !ex.Revision.Known() || ex.Revision.Stateless() || rejectedBeforeMCP(ex) {
		return
	}
	key := hashID(string(ex.From), ex.Req.ID)
	if _, again := used.find(key); again {
		blameGeneral(p, ex, ex.From, rule.Problem{At: ex.Req.ID, Message: "The " + string(ex.From) + " used an id again within a session."})
	}
	used.put(key, struct{}{})
}

func sameID(a, b wire.Value) bool {
	if bytes.Equal(a.Raw(), b.Raw()) || wire.IDKey(a) == wire.IDKey(b) || wire.HasPlaceholder(a.Raw()) {
		return true
	}
	// 1.0 and 1 are one number, while a rounded id has no such spelling.
	x, _ := a.Float()
	y, _ := b.Float()
	return a.Kind() == wire.Number && b.Kind() == wire.Number && x == y && max(x, -x) < 1<<53
}

func mismatchedID(p *rule.Pass, ex *rule.Exchange) {
	if negotiating(p, ex) || !ex.Req.IsRequest() || !isID(ex.Req.ID) || !answered(ex) || !ex.Resp.IsResponse() {
		return
	}
	// Whoever refuses a message without reading it cannot know its id.
	if code, _ := errorCode(ex); ex.Resp.Error.Exists() && (code == wire.CodeParse || code == wire.CodeInvalidRequest || (ex.HTTP != nil && ex.HTTP.Status >= 400)) {
		return
	}
	p.Checked()
	if !sameID(ex.Req.ID, ex.Resp.ID) {
		given := "no id"
		if ex.Resp.ID.Exists() {
			given = "the id " + string(ex.Resp.ID.Raw())
		}
		blameGeneral(p, ex, ex.From.Other(), rule.Problem{At: ex.Resp.ID,
			Message: "The request with the id " + string(ex.Req.ID.Raw()) + " was answered with " + given + "."})
	}
}

// sentMalformed is set once a session's client has sent what may draw an error without an id.
type sentMalformed bool

func unsolicitedResponse(p *rule.Pass, ex *rule.Exchange) {
	if ex.Request != nil {
		if fault, _ := envelopeFault(&ex.Req.Envelope); ex.Conversation != nil && ex.From == record.Client && (fault != "" || ex.Request.Batched) {
			*inSession[sentMalformed](ex) = true
		}
		if ex.Response != nil && seenWhole(ex) {
			p.Checked()
		}
		// Only a scan, which waits for it, can pair a response with a notification on a stream.
		if ex.Req.IsNotification() && ex.Resp.IsResponse() && ex.Transport != record.TransportHTTP && answered(ex) {
			blameGeneral(p, ex, record.Server, rule.Problem{Key: "no-id", Message: "The server answered a notification."})
		}
		return
	}
	if !ex.Resp.IsResponse() || isNoise(ex) || !answered(ex) || ex.Outcome == record.OutcomeCancelled {
		return
	}
	sender := ex.From.Other()
	problem := rule.Problem{At: ex.Resp.Root}
	switch {
	case ex.Parent != nil && ex.Parent.Answered:
		problem.Key, problem.Message = "twice", "The "+string(sender)+" answered "+methodKey(ex.Parent.Method)+" twice."
	case ex.Parent != nil || !seenWhole(ex) || bool(*inSession[sentMalformed](ex)):
		return
	case !ex.Resp.ID.Given() && ex.HTTP != nil && ex.HTTP.Status >= 400:
		return
	case !ex.Resp.ID.Given():
		problem.Key, problem.Message = "no-id", "The "+string(sender)+" sent a response without an id, as if to a notification."
	default:
		problem.Key, problem.Message = "unknown", "The "+string(sender)+" answered a request that was never sent."
	}
	blameGeneral(p, ex, sender, problem)
}
