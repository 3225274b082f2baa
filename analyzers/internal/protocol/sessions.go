package protocol

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var sessionRules = []rule.Rule{
	{Exchange: weakSessionID, Methods: []string{"initialize"}, Rule: record.Rule{
		ID: "protocol/session-id", Title: "A session id is malformed or can be guessed",
		Meaning:     "A session id holds only visible ASCII and should be unguessable. Whoever guesses one can read that session's stream and speak in it.",
		Example:     "Mcp-Session-Id: session-41, then session-42",
		Remediation: "Make session ids from at least 128 bits of a cryptographic generator, such as a random UUID.",
		Severity:    low, Level: should, Clause: streamableHTTP, Requirements: []int{37},
	}},
	{Exchange: sessionUse, Rule: record.Rule{
		ID: "protocol/session-handling", Title: "A session is used or refused wrongly",
		Meaning: "A client repeats the session id, and starts anew after 404. A server answers an ended session with 404, " +
			"which is the only status that makes clients start anew. In 2026-07-28 there are no sessions.",
		Example:     "a request with the id of a deleted session gets 400",
		Remediation: "As a server, answer an unknown session with 404. As a client, send the id with each request, and initialize again on 404.",
		Severity:    low, Level: must, Clause: streamableHTTP, Requirements: []int{38, 39, 44},
	}},
	{Exchange: versionHeader, Rule: record.Rule{
		ID: "protocol/version-header", Title: "The protocol version header is missing, wrong or unchecked",
		Meaning:     "From 2025-06-18 each request after initialize names the agreed version in MCP-Protocol-Version, and a server refuses an invalid one with 400.",
		Example:     "a request with MCP-Protocol-Version: 1999-01-01 is served",
		Remediation: "As a client, send the version of the initialize result. As a server, refuse versions that you do not support.",
		Severity:    low, Level: must, Clause: streamableHTTP, Requirements: []int{14, 40},
	}},
}

// lastSessionID is kept only in memory, and never enters a finding.
type lastSessionID string

func weakSessionID(p *rule.Pass, ex *rule.Exchange) {
	// A recording holds only a hash of the id.
	if ex.HTTP == nil || p.Recorded || !succeeded(ex) || ex.HTTP.Request.Get(headerSession) != "" {
		return
	}
	id := ex.HTTP.Response.Get(headerSession)
	if id == "" {
		return
	}
	p.Checked()
	last := rule.Recall[lastSessionID](p.RuleState)
	const shortest = 8
	problem := rule.Problem{Evidence: "an id of " + strconv.Itoa(len(id)) + " characters"}
	switch {
	case strings.ContainsFunc(id, func(r rune) bool { return r < 0x21 || r > 0x7e }):
		problem.Key, problem.Level = "characters", must
		problem.Message = "The session id holds a character that is not visible ASCII."
	case len(id) < shortest:
		problem.Key, problem.Message = "guessable", "The session id is too short to be unguessable."
	case *last != "" && differences(string(*last), id) < shortest && looksSequential(string(*last), id):
		problem.Key, problem.Confidence = "guessable", record.ConfidenceLikely
		problem.Message = "The session id differs from the one before only by a counter or a clock, or not at all."
	}
	*last = lastSessionID(strings.Clone(id))
	if problem.Key != "" {
		p.Report(problem)
	}
}

func differences(a, b string) int {
	count := max(len(a), len(b)) - min(len(a), len(b))
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			count++
		}
	}
	return count
}

// looksSequential reports whether two ids differ in digits alone, or hardly at all.
// Two short random ids differ in few places too, but in most of theirs.
func looksSequential(a, b string) bool {
	withoutDigits := func(id string) string {
		return strings.Map(func(r rune) rune {
			if r >= '0' && r <= '9' {
				return -1
			}
			return r
		}, id)
	}
	return differences(a, b) <= 2 || withoutDigits(a) == withoutDigits(b)
}

// sessionEnd is when a session was deleted, and when it was first refused as unknown.
type sessionEnd struct{ deleted, refused time.Time }

type issuesSessions bool

func sessionUse(p *rule.Pass, ex *rule.Exchange) {
	isStateless := speaksStateless(p, ex)
	if ex.HTTP == nil || ex.From != record.Client || ex.Transport != record.TransportHTTP || ex.HTTP.Status == 0 || rejectedBeforeMCP(ex) {
		return
	}
	issues, status := rule.Recall[issuesSessions](p.RuleState), ex.HTTP.Status
	switch {
	case ex.Method == "initialize":
		if succeeded(ex) {
			*issues = ex.HTTP.Response.Get(headerSession) != ""
		}
	case ex.Revision.Stateless():
		if isStateless && succeeded(ex) && ex.HTTP.Response.Get(headerSession) != "" && ex.HTTP.Request.Get(headerSession) == "" {
			blameGeneral(p, ex, record.Server, rule.Problem{Key: "stateless", Level: should, Severity: info, Message: "The server issued a session id in revision 2026-07-28."})
		}
	case ex.Conversation != nil:
		endedSession(p, ex)
	case bool(*issues) && status == http.StatusBadRequest && ex.Req.Method.Exists() && ex.Method != "server/discover":
		blameGeneral(p, ex, record.Client, rule.Problem{Key: "missing", Message: "The client sent a message without the session id."})
	}
}

func endedSession(p *rule.Pass, ex *rule.Exchange) {
	end, status := inSession[sessionEnd](ex), ex.HTTP.Status
	switch {
	case status == http.StatusNotFound && ex.Request != nil:
		p.Checked()
		if end.refused.IsZero() {
			end.refused = endOf(ex)
		} else if ex.Time.Sub(end.refused) > raceWindow {
			blameGeneral(p, ex, record.Client, rule.Problem{Key: "stale", Message: "The client kept using a session after 404 instead of starting a new one."})
		}
	case !end.deleted.IsZero() && ex.Time.After(end.deleted) && ex.Req.IsRequest() && ex.Outcome != record.OutcomeTransportError:
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "ended", Message: "A request in a deleted session got status " + statusText(status) + " instead of 404."})
	case ex.HTTP.Method == http.MethodDelete && status/100 == 2 && end.deleted.IsZero():
		end.deleted = endOf(ex)
	}
}

// lastAgreed is the revision of the latest handshake, for a server without sessions.
type lastAgreed record.Revision

func versionHeader(p *rule.Pass, ex *rule.Exchange) {
	agreed := rule.Recall[lastAgreed](p.RuleState)
	if ex.Method == "initialize" && ex.Revision.Known() {
		*agreed = lastAgreed(ex.Revision)
	}
	if ex.Method == "initialize" || ex.Revision.Stateless() || !posted(ex) || !ex.Req.Method.Exists() || ex.Req.Meta(wire.MetaProtocolVersion).Exists() {
		return
	}
	revision := ex.Revision
	if !revision.Known() {
		revision = record.Revision(*agreed)
	}
	header, sent := ex.HTTP.Request.Lookup(headerVersion)
	switch {
	case revision < withElicitation || header == string(revision):
	case sent && !plausibleVersion(header):
		blameGeneral(p, ex, record.Client, rule.Problem{Key: "invalid", Evidence: headerVersion + ": " + header, Message: "The client named a protocol version that does not exist."})
		p.Checked()
		if succeeded(ex) {
			blameGeneral(p, ex, record.Server, rule.Problem{Evidence: headerVersion + ": " + header, Message: "The server served a request with an invalid protocol version instead of answering 400."})
		}
	case !ex.Revision.Known():
		// Without a session, this client may have agreed on another revision.
	case !sent:
		blameGeneral(p, ex, record.Client, rule.Problem{Key: "missing", Message: "The client sent no " + headerVersion + " header."})
	default:
		blameGeneral(p, ex, record.Client, rule.Problem{Key: "other", Level: should, Evidence: headerVersion + ": " + header,
			Message: "The client named another version than the agreed " + string(revision) + "."})
	}
}
