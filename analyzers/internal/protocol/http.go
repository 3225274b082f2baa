package protocol

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	streamableHTTP = "basic/transports#streamable-http"

	headerSession = header.Session
	headerVersion = header.VersionInSpec
	headerResume  = "Last-Event-ID"
)

var httpRules = []rule.Rule{
	{Exchange: acceptHeader, Rule: record.Rule{
		ID: "protocol/accept-header", Title: "The client does not accept both kinds of reply",
		Meaning:     "A POST accepts application/json and text/event-stream, and a GET the latter, because the server chooses.",
		Example:     "Accept: application/json",
		Remediation: "Send Accept: application/json, text/event-stream.",
		Severity:    low, Level: must, Clause: streamableHTTP, Requirements: []int{29},
	}},
	{Exchange: notificationStatus, Rule: record.Rule{
		ID: "protocol/notification-status", Title: "A notification is not accepted with an empty 202",
		Meaning:     "A POST that holds a notification gets 202 and no body, or an error status. Clients try to parse any other success as a message.",
		Example:     "notifications/initialized is answered with 200 and {}",
		Remediation: "Answer with status 202 and no body.",
		Severity:    low, Level: must, Clause: streamableHTTP, Requirements: []int{4, 30},
	}},
	{Exchange: contentType, Rule: record.Rule{
		ID: "protocol/content-type", Title: "A request is answered as neither JSON nor an event stream",
		Meaning:     "Clients pick their parser by Content-Type, and fail the call on any but application/json and text/event-stream.",
		Example:     "tools/list is answered with Content-Type: text/plain",
		Remediation: "Set the Content-Type, and answer a request in the reply to its own POST.",
		Severity:    medium, Level: must, Clause: streamableHTTP, Requirements: []int{31},
	}},
	{Exchange: getReply, Rule: record.Rule{
		ID: "protocol/get-reply", Title: "A GET gets neither an event stream nor 405",
		Meaning:     "A server without a standing stream answers GET with 405. Clients report any other refusal as an error, and may keep retrying.",
		Example:     "GET /mcp is answered with 200 and an HTML page",
		Remediation: "Answer GET on the MCP endpoint with text/event-stream or with status 405.",
		Severity:    low, Level: must, Revisions: sessionEra, Clause: streamableHTTP, Requirements: []int{34},
	}},
	{Exchange: errorStatus, Rule: record.Rule{
		ID: "protocol/error-status", Title: "A stateless error has the wrong HTTP status",
		Meaning:     "From 2026-07-28 errors -32020, -32021 and -32022 come with status 400, and -32601 with 404. Clients and gateways tell a server's era by them.",
		Example:     "error -32601 comes with status 200",
		Remediation: "Set the status that the finding names.",
		Severity:    low, Level: must, Clause: "basic/transports/streamable-http", Requirements: []int{18, 22, 42, 43},
	}},
	{Exchange: tokenInQuery, Rule: record.Rule{
		ID: "protocol/token-in-query", Title: "An access token is sent in the address",
		Meaning:     "Addresses end up in logs and histories, so a token goes only in the Authorization header.",
		Example:     "POST /mcp?access_token=…",
		Remediation: "Send the token as Authorization: Bearer, and revoke the one that was exposed.",
		Severity:    low, Level: must, Clause: "basic/authorization", Requirements: []int{83},
	}},
	{Exchange: bearerChallenge, Rule: record.Rule{
		ID: "protocol/bearer-challenge", Title: "An OAuth challenge contradicts its status or misleads the client",
		Meaning: "A bad token gets 401, on which clients sign in again. Too little scope gets 403 with the scope that is needed, on which they ask for more. " +
			"A challenge by itself is no fault.",
		Example:     `403 with WWW-Authenticate: Bearer error="invalid_token"`,
		Remediation: "Use 401 for invalid_token and 403 for insufficient_scope, name the scope, and leave offline_access out of it.",
		Severity:    low, Level: must, Clause: "basic/authorization", Requirements: []int{84, 91},
	}},
}

func statusText(status int) string {
	if status == 0 {
		return "nothing"
	}
	return strconv.Itoa(status)
}

// overStreamable reports whether the client made ex over Streamable HTTP with the given method.
func overStreamable(ex *rule.Exchange, method string) bool {
	return ex.HTTP != nil && ex.HTTP.Method == method && ex.Transport == record.TransportHTTP && ex.From == record.Client &&
		ex.Outcome != record.OutcomeBlocked
}

func posted(ex *rule.Exchange) bool { return ex.Request != nil && overStreamable(ex, http.MethodPost) }

func accepts(headers record.Headers, want string) bool {
	for _, line := range headers {
		if len(line.Name) != len("Accept") || !strings.EqualFold(line.Name, "Accept") {
			continue
		}
		for offered := range strings.SplitSeq(line.Value, ",") {
			if header.MediaType(offered) == want {
				return true
			}
		}
	}
	return false
}

func acceptHeader(p *rule.Pass, ex *rule.Exchange) {
	var valid bool
	switch {
	case posted(ex) && ex.Req.Method.Exists():
		valid = accepts(ex.HTTP.Request, header.JSON) && accepts(ex.HTTP.Request, header.EventStream)
	case overStreamable(ex, http.MethodGet) && ex.Session != "":
		valid = accepts(ex.HTTP.Request, header.EventStream)
	default:
		return
	}
	if !valid {
		blameGeneral(p, ex, record.Client, rule.Problem{Key: ex.HTTP.Method, Evidence: "Accept: " + ex.HTTP.Request.Get("Accept"),
			Message: "The Accept header of the client's " + ex.HTTP.Method + " does not list every type that it must."})
	}
}

func notificationStatus(p *rule.Pass, ex *rule.Exchange) {
	if !ex.Req.IsNotification() || !posted(ex) || ex.Request.Batched || ex.HTTP.Status/100 != 2 {
		return
	}
	if fault, _ := envelopeFault(&ex.Req.Envelope); fault != "" {
		return
	}
	p.Checked()
	if ex.HTTP.Status != http.StatusAccepted {
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "status", Message: "The server accepted a notification with status " + statusText(ex.HTTP.Status) + " instead of 202."})
	} else if ex.Resp.IsResponse() {
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "body", Message: "The server answered a notification with a JSON-RPC response."})
	}
}

func contentType(p *rule.Pass, ex *rule.Exchange) {
	if negotiating(p, ex) || !posted(ex) || !ex.Req.IsRequest() || ex.HTTP.Status/100 != 2 || ex.Outcome == record.OutcomeCancelled {
		return
	}
	if fault, _ := envelopeFault(&ex.Req.Envelope); fault != "" {
		return
	}
	given := ex.HTTP.Response.Get("Content-Type")
	switch {
	case header.MediaType(given) == header.JSON || header.MediaType(given) == header.EventStream:
		p.Checked()
	case ex.HTTP.Status == http.StatusAccepted && ex.HTTP.Request.Get(headerSession) == "":
		// It may be an HTTP+SSE server whose stream opened before we were there.
	default:
		blameGeneral(p, ex, record.Server, rule.Problem{Message: fmt.Sprintf("The server answered a request with status %d and the Content-Type %q.", ex.HTTP.Status, given)})
	}
}

func getReply(p *rule.Pass, ex *rule.Exchange) {
	if !overStreamable(ex, http.MethodGet) || ex.Response != nil && ex.HTTP.Stream != nil || !accepts(ex.HTTP.Request, header.EventStream) {
		return
	}
	status, given := ex.HTTP.Status, ex.HTTP.Response.Get("Content-Type")
	_, resumes := ex.HTTP.Request.Lookup(headerResume)
	switch {
	case status == http.StatusMethodNotAllowed, status/100 == 2 && header.MediaType(given) == header.EventStream:
		p.Checked()
	case status/100 == 2 && !resumes:
		blameGeneral(p, ex, record.Server, rule.Problem{Message: fmt.Sprintf("The server answered GET with status %d and the Content-Type %q.", status, given)})
	case status == http.StatusNotFound && ex.HTTP.Request.Get(headerSession) == "" && !resumes:
		blameGeneral(p, ex, record.Server, rule.Problem{Confidence: record.ConfidenceLikely, Message: "The server refused GET with status 404 instead of 405."})
	}
}

func errorStatus(p *rule.Pass, ex *rule.Exchange) {
	known := eraOf(p, ex)
	code, _ := errorCode(ex)
	want := http.StatusBadRequest
	switch {
	case code == wire.CodeUnsupportedVersion && ex.Method != "initialize" && (ex.Revision.Stateless() || ex.Req.Meta(wire.MetaProtocolVersion).Exists()):
		// In the older revisions a server may use this code for an error of its own.
	case known != eraStateless || !ex.Revision.Stateless():
		return
	case code == wire.CodeMethodNotFound && lacksSubject(ex):
		return // the method exists, so it is the code that is wrong
	case code == wire.CodeMethodNotFound:
		want = http.StatusNotFound
	case code != wire.CodeHeaderMismatch && code != wire.CodeMissingCapability:
		return
	}
	// Once a stream has carried something, its status is given.
	if !posted(ex) || (ex.HTTP.Stream != nil && ex.HTTP.Stream.Events > 1) {
		return
	}
	p.Checked()
	if ex.HTTP.Status != want {
		blameGeneral(p, ex, record.Server, rule.Problem{Key: strconv.FormatInt(code, 10),
			Message: fmt.Sprintf("The server sent error %d with status %d instead of %d.", code, ex.HTTP.Status, want)})
	}
}

func tokenInQuery(p *rule.Pass, ex *rule.Exchange) {
	if ex.HTTP != nil && ex.From == record.Client && (strings.Contains(ex.HTTP.Path, "?access_token=") || strings.Contains(ex.HTTP.Path, "&access_token=")) {
		blameGeneral(p, ex, record.Client, rule.Problem{Evidence: ex.HTTP.Method + " " + ex.HTTP.Path, Message: "The client sent an access token in the query string."})
	}
}

func bearerChallenge(p *rule.Pass, ex *rule.Exchange) {
	if ex.HTTP == nil || ex.HTTP.Status/100 != 4 {
		return
	}
	challenge := ex.HTTP.Response.Get("WWW-Authenticate")
	text := strings.ToLower(strings.ReplaceAll(challenge, `"`, ""))
	if !strings.HasPrefix(text, "bearer") {
		return
	}
	p.Checked()
	problem := rule.Problem{Evidence: statusText(ex.HTTP.Status) + " WWW-Authenticate: " + challenge}
	narrow := strings.Contains(text, "error=insufficient_scope")
	switch {
	case strings.Contains(text, "error=invalid_token") && ex.HTTP.Status != http.StatusUnauthorized:
		problem.Key, problem.Message = "invalid-token", "The server refused an invalid token with another status than 401."
	case narrow && ex.HTTP.Status != http.StatusForbidden:
		problem.Key, problem.Message = "insufficient-scope", "The server refused too narrow a token with another status than 403."
	case narrow && ex.Revision.Known() && ex.Revision >= withTasks && !strings.Contains(text, " scope=") && !strings.Contains(text, ",scope="):
		problem.Key, problem.Level, problem.Message = "scope", should, "The challenge says that the scope is too narrow, but not which is needed."
	case ex.Revision.Stateless() && strings.Contains(text, "offline_access"):
		problem.Key, problem.Level, problem.Message = "offline-access", should, "The challenge asks for offline_access, which no resource needs."
	default:
		return
	}
	blameGeneral(p, ex, record.Server, problem)
}
