package protocol

import (
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	progressed = "notifications/progress"
	cancelled  = "notifications/cancelled"
)

var progressRules = []rule.Rule{
	{Exchange: invalidProgress, Rule: record.Rule{
		ID: "protocol/progress", Title: "Progress is reported wrongly",
		Meaning:     "A progress token belongs to one active request. Notifications name such a token, their progress rises each time, and they stop at the response.",
		Example:     `"progress":50 follows "progress":50`,
		Remediation: "Report progress only under the request's own token, only while it runs, and with a rising value.",
		Severity:    low, Level: must, Clause: "basic/utilities/progress", Requirements: []int{48, 49},
	}},
	{Exchange: invalidCancellation, Methods: withHandshakes(cancelled), Rule: record.Rule{
		ID: "protocol/invalid-cancellation", Title: "A cancellation names what cannot be cancelled",
		Meaning:     "initialize is never cancelled. From 2026-07-28 a server sends a cancellation only to end a subscription.",
		Example:     "notifications/cancelled with the id of initialize",
		Remediation: "Close the connection to give up on initialize. As a server, end a request with an error.",
		Severity:    low, Level: must, Clause: "basic/utilities/cancellation", Requirements: []int{46},
	}},
	{Exchange: ignoredCancellation, Rule: record.Rule{
		ID: "protocol/cancellation-ignored", Title: "Work goes on long after its request was cancelled",
		Meaning:     "The receiver of a cancellation should stop and send no response. Messages within 5 seconds are taken to have crossed it on the wire.",
		Example:     "a result arrives 30 seconds after notifications/cancelled",
		Remediation: "Pass the cancellation on to the handler, and drop its response.",
		Severity:    info, Level: should, Clause: "basic/utilities/cancellation", Requirements: []int{47},
	}},
}

// progressSession is what one session's progress must be read against.
type progressSession struct {
	// outlived is set once a request that is no longer tracked may still be running.
	outlived    bool
	startedTask bool
	tokenEnded  recent[time.Time]
}

// lastProgress is the latest report on one request.
type lastProgress struct {
	value    float64
	position int
	active   bool
	reported bool // value is set
	// shared is set if two callers without sessions used this id and token at once.
	shared bool
}

func progressKey(ex *rule.Exchange, asker record.Side, id, token string) digest {
	return digestOf(ex.Session, ex.Identity, string(asker), id, token)
}

func invalidProgress(p *rule.Pass, ex *rule.Exchange) {
	if ex.Method == progressed {
		judgeProgress(p, ex)
		return
	}
	if parent := ex.Parent; parent != nil && parent.ProgressToken != "" && ex.From == record.Server && sessionless(ex) {
		// Any message on the stream, such as a log, may show that it is another caller's.
		last, _ := lookUp[lastProgress](p, progressKey(ex, record.Client, parent.ID, parent.ProgressToken))
		last.follow(ex)
	}
	token := ex.Req.Meta("progressToken")
	if !token.Exists() {
		return
	}
	// The end of a request that carried nothing says nothing of a namesake's progress.
	silent := sessionless(ex) && ex.HTTP != nil && (ex.HTTP.Stream == nil || ex.HTTP.Stream.Events <= 1)
	if !silent && rule.Table[digest, *lastProgress](p.RuleState, maxRemembered).Len() > 0 {
		last, _ := lookUp[lastProgress](p, progressKey(ex, ex.From, string(ex.Req.ID.Raw()), string(token.Raw())))
		last.active, last.reported = false, false
	}
	session := inSession[progressSession](ex)
	if session == nil {
		return
	}
	session.outlived = session.outlived || !complete(ex) || ex.Response == nil || ex.Response.Omitted != ""
	session.startedTask = session.startedTask || startsLegacyTask(ex)
	key := hashID(string(ex.From), token)
	if ended, used := session.tokenEnded.find(key); used && ex.Time.Before(ended) {
		blameGeneral(p, ex, ex.From, rule.Problem{Key: "shared", At: token, Message: "The " + string(ex.From) + " used one progress token for two requests at once."})
	}
	session.tokenEnded.put(key, endOf(ex))
}

func judgeProgress(p *rule.Pass, ex *rule.Exchange) {
	token, parent := ex.Req.Params.Get("progressToken"), ex.Parent
	value, isNumber := ex.Req.Params.Get("progress").Float()
	if !isID(token) || !isNumber {
		return
	}
	report := func(key, what string) {
		blameGeneral(p, ex, ex.From, rule.Problem{Key: key, At: ex.Req.Params, Message: "The " + string(ex.From) + " reported progress " + what + "."})
	}
	if parent == nil || !sameID(token, rawValue(parent.ProgressToken)) {
		ownStream := parent != nil && ex.Revision.Stateless()
		if ownStream || (seenWhole(ex) && !inSession[progressSession](ex).outlived) {
			report("unknown", "under a token that no active request has")
		}
		return
	}
	p.Checked()
	// Another HTTP stream may have been overtaken by the response.
	if inOrder := ex.HTTP == nil || (ex.HTTP.Method == http.MethodPost && ex.From == record.Server); parent.Answered && inOrder {
		// A task goes on reporting under its token after the response that created it.
		if session := inSession[progressSession](ex); session == nil || !session.startedTask {
			report("late", "after the response")
		}
		return
	}
	last, _ := lookUp[lastProgress](p, progressKey(ex, ex.From.Other(), parent.ID, parent.ProgressToken))
	if last.follow(ex); last.reported && !last.shared && value <= last.value {
		report("falling", "that did not increase")
	}
	last.value, last.reported = value, true
}

func sessionless(ex *rule.Exchange) bool { return ex.Session == "" }

// follow notes the place of a message among those of its request. Without a
// session, one that is not the next can belong to another caller with the same id and token.
func (l *lastProgress) follow(ex *rule.Exchange) {
	position := ex.Parent.Position
	l.shared = l.shared || l.active && (position <= l.position || sessionless(ex) && position != l.position+1)
	l.position, l.active = position, true
}

// rawValue reads the JSON that a Parent keeps as text.
func rawValue(raw string) wire.Value {
	value, _ := wire.Parse([]byte(raw)) // what was not sent stays absent
	return value
}

func invalidCancellation(p *rule.Pass, ex *rule.Exchange) {
	isStateless := speaksStateless(p, ex)
	if ex.Method != cancelled || ex.Parent == nil {
		return
	}
	p.Checked()
	switch {
	case ex.From == record.Client && ex.Parent.Method == "initialize":
		blameGeneral(p, ex, record.Client, rule.Problem{Message: "The client cancelled initialize."})
	case ex.From == record.Server && isStateless && ex.Parent.Method != listen:
		blameGeneral(p, ex, record.Server, rule.Problem{Message: "The server sent a cancellation for something other than a subscription."})
	}
}

type cancelledAt struct{ recent[time.Time] }

func ignoredCancellation(p *rule.Pass, ex *rule.Exchange) {
	if ex.Parent == nil || ex.Conversation == nil {
		return
	}
	late := ex.Outcome == record.OutcomeCancelled && ex.Request == nil && ex.Resp.Result.Exists()
	if ex.Method != cancelled && !late {
		return
	}
	times, key := inSession[cancelledAt](ex), hashID(string(ex.From), rawValue(ex.Parent.ID))
	if !late {
		times.put(key, ex.Time)
		return
	}
	if at, known := times.find(key); known && ex.Time.Sub(at) > raceWindow {
		blameGeneral(p, ex, ex.From.Other(), rule.Problem{Confidence: record.ConfidenceLikely, Severity: info, At: ex.Resp.ID,
			Message: "A result for " + methodKey(ex.Parent.Method) + " came more than 5 seconds after its cancellation."})
	}
}
