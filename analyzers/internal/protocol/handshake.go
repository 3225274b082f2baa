package protocol

import (
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var handshakeRules = []rule.Rule{
	{Exchange: handshakeOrder, Rule: record.Rule{
		ID: "protocol/handshake-order", Title: "Messages are sent before the handshake is over",
		Meaning: "A session opens with initialize, its result, and notifications/initialized. Until then both sides send no request but ping. " +
			"A refused server/discover may come first.",
		Example:     "the server asks for roots/list before notifications/initialized",
		Remediation: "Wait for the step of the handshake that the finding names.",
		Severity:    low, Level: should, Clause: "basic/lifecycle", Requirements: []int{10, 11},
	}},
	{Exchange: versionNegotiation, Methods: []string{"initialize"}, Rule: record.Rule{
		ID: "protocol/version-negotiation", Title: "The server agrees on a version that it cannot speak",
		Meaning:     "A server repeats the requested version if it supports it, and otherwise offers one that it does. One that repeats anything will claim revisions that it has never heard of.",
		Example:     `initialize with "protocolVersion":"1999-01-01" is answered with the same`,
		Remediation: "Keep a list of supported revisions, and answer with the latest when the requested one is not on it.",
		Severity:    low, Level: must, Clause: "basic/lifecycle#version-negotiation", Requirements: []int{12},
	}},
	{Exchange: pingReply, Methods: []string{"ping"}, Rule: record.Rule{
		ID: "protocol/ping-reply", Title: "A ping does not get an empty result",
		Meaning:     "Either side must answer ping promptly with an empty result. Peers that use it to check the connection otherwise drop it.",
		Example:     `ping is answered with {"code":-32601,"message":"Method not found"}`,
		Remediation: `Answer ping with "result":{}.`,
		Severity:    low, Level: must, Revisions: handshakeEra, Clause: "basic/utilities/ping", Requirements: []int{15},
	}},
}

// handshake is when the steps of one session's handshake were sent. Exchanges
// arrive as they end, so only these times give their order.
type handshake struct {
	answered, initialized        time.Time
	firstOfClient, firstOfServer time.Time
}

func handshakeOrder(p *rule.Pass, ex *rule.Exchange) {
	h := inSession[handshake](ex)
	if h == nil || ex.Method == "ping" || ex.Method == "server/discover" || ex.Revision.Stateless() {
		return
	}
	report := func(side record.Side, key string, level record.Level, message string) {
		blameGeneral(p, ex, side, rule.Problem{Key: key, Level: level, Message: message})
	}
	const serverTooEarly = "The server sent a request before the client's notifications/initialized."
	switch {
	case ex.Method == "initialize" && succeeded(ex) && h.answered.IsZero():
		h.answered = endOf(ex)
		if !h.firstOfClient.IsZero() && h.firstOfClient.Before(ex.Time) {
			report(record.Client, "first", must, "The client sent a request before initialize.")
		}
	case ex.Method == "notifications/initialized" && h.initialized.IsZero():
		h.initialized = ex.Time
		p.Checked()
		if !h.firstOfServer.IsZero() && h.firstOfServer.Before(ex.Time) {
			report(record.Server, "early", should, serverTooEarly)
		}
	case !ex.Req.IsRequest() || ex.Method == "initialize":
	case ex.From == record.Server:
		if h.firstOfServer.IsZero() {
			h.firstOfServer = ex.Time
		}
		if ex.Time.Before(h.initialized) {
			report(record.Server, "early", should, serverTooEarly)
		}
	case h.answered.IsZero():
		h.firstOfClient = ex.Time
	case ex.Time.Before(h.answered):
		report(record.Client, "early", should, "The client sent a request before initialize was answered.")
	case h.initialized.IsZero() && seenWhole(ex) && (ex.HTTP == nil || ex.Time.Sub(h.answered) > raceWindow):
		report(record.Client, "initialized", must, "The client went on without sending notifications/initialized.")
	}
}

// plausibleVersion reports whether a version could be a revision, if a future one.
func plausibleVersion(version string) bool {
	// 2024-10-07 was a draft that SDKs still accept.
	if _, err := time.Parse(time.DateOnly, version); err == nil {
		return version >= "2024-10-07" && version < "2090"
	}
	return strings.HasPrefix(version, "DRAFT-") && version != "DRAFT-"
}

// offered holds the known revisions that a server has agreed on during a scan.
type offered map[record.Revision]bool

func versionNegotiation(p *rule.Pass, ex *rule.Exchange) {
	asked, given := ex.Req.Params.Get("protocolVersion").Text(), ex.Resp.Result.Get("protocolVersion")
	if given.Kind() != wire.String {
		return
	}
	p.Checked()
	known := rule.Recall[offered](p.RuleState)
	switch {
	case !plausibleVersion(given.Text()):
		p.Report(rule.Problem{Key: "unknown", At: given, Message: "The server agreed on a protocol version that does not exist."})
	case (*known)[record.Revision(asked)] && !given.Is(asked):
		p.Report(rule.Problem{Key: "not-echoed", At: given, Message: "The server supports " + asked + ", yet answered a request for it with another version."})
	case ex.Origin == record.OriginScan && record.Revision(given.Text()).Known():
		// Outside a scan, a deploy may have come in between.
		if *known == nil {
			*known = offered{}
		}
		(*known)[record.Revision(given.Text())] = true
	}
}

func pingReply(p *rule.Pass, ex *rule.Exchange) {
	code, _ := errorCode(ex)
	if code == wire.CodeMethodNotFound {
		blameGeneral(p, ex, ex.From.Other(), rule.Problem{Key: "refused", At: ex.Resp.Error, Message: "The " + string(ex.From.Other()) + " does not implement ping."})
	}
	if !succeeded(ex) {
		return
	}
	p.Checked()
	for name := range ex.Resp.Result.Members() {
		if !name.Is("_meta") && !name.Is("resultType") {
			blameGeneral(p, ex, ex.From.Other(), rule.Problem{Key: "content", At: ex.Resp.Result, Message: "The result of ping is not empty."})
			return
		}
	}
}
