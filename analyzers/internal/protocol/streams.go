package protocol

import (
	"hash/maphash"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

var streamRules = []rule.Rule{
	{Exchange: unansweredStream, Rule: record.Rule{
		ID: "protocol/stream-without-response", Title: "The server ends a stream without the response",
		Meaning:     "The stream of a POST should carry its response. One that is closed early should have event ids and a retry field, so that the client can resume it.",
		Example:     "the reply to tools/call has one progress event and then ends",
		Remediation: "Send a result or an error before closing the stream, also when the handler fails.",
		Severity:    low, Level: should, Clause: streamableHTTP, Requirements: []int{32, 36, 73},
	}},
	{Exchange: reusedEventID, Rule: record.Rule{
		ID: "protocol/event-id-reused", Title: "Two events of a session share an id",
		Meaning:     "Event ids are unique across all streams of a session. Otherwise a client that resumes is sent another stream's messages.",
		Example:     "the replies to two POSTs both begin with id: 1",
		Remediation: "Build event ids from the stream's id and a counter.",
		Severity:    low, Level: must, Revisions: sessionEra, Clause: streamableHTTP, Requirements: []int{35},
	}},
	{Exchange: unprimedStream, Rule: record.Rule{
		ID: "protocol/stream-not-primed", Title: "A resumable stream does not open with a priming event",
		Meaning:     "In 2025-11-25 a stream should open with an event that has an id and no data. Until the first id, a client cannot resume. Streams without any ids are not judged.",
		Example:     "the first event of a POST's stream is the response, with an id",
		Remediation: "Send an event with an id and empty data as soon as the stream opens.",
		Severity:    info, Level: should, Revisions: between(withTasks, withTasks), Clause: streamableHTTP, Requirements: []int{36},
	}},
	{Exchange: bufferedStream, Rule: record.Rule{
		ID: "protocol/stream-buffering", Title: "An event stream does not tell proxies not to buffer it",
		Meaning:     "From 2026-07-28 a stream should have X-Accel-Buffering: no. Without it nginx holds events back.",
		Example:     "Content-Type: text/event-stream with no X-Accel-Buffering",
		Remediation: "Add X-Accel-Buffering: no to event streams. If nginx already stands in front of the server, it has removed the header: switch this rule off.",
		Severity:    info, Level: should, Clause: "basic/transports/streamable-http", Requirements: []int{45},
	}},
}

func postedStream(ex *rule.Exchange) *record.Stream {
	if !posted(ex) || !ex.Req.IsRequest() || ex.HTTP.Status/100 != 2 {
		return nil
	}
	return ex.HTTP.Stream
}

func unansweredStream(p *rule.Pass, ex *rule.Exchange) {
	stream := postedStream(ex)
	if negotiating(p, ex) || stream == nil {
		return
	}
	switch {
	case ex.Response != nil:
		p.Checked()
	case !stream.Ended || ex.Outcome != record.OutcomeTransportError:
	case !stream.HadID || ex.Revision.Stateless():
		blameGeneral(p, ex, record.Server, rule.Problem{Key: methodKey(ex.Method), Message: "The server ended the stream of " + methodKey(ex.Method) + " without a response."})
	case !stream.Retry && ex.Revision == withTasks:
		blameGeneral(p, ex, record.Server, rule.Problem{Key: "retry", Message: "The server closed a stream before its response without sending a retry field."})
	}
}

type usedEventIDs struct{ recent[struct{}] }

func reusedEventID(p *rule.Pass, ex *rule.Exchange) {
	message := ex.Response
	if ex.From == record.Server {
		message = ex.Request
	}
	if message == nil || message.EventID == "" || message.Batched || ex.Conversation == nil || ex.HTTP == nil || ex.Transport != record.TransportHTTP {
		return
	}
	if _, replays := ex.HTTP.Request.Lookup(headerResume); replays {
		return
	}
	p.Checked()
	used, key := inSession[usedEventIDs](ex), maphash.String(hashSeed, message.EventID)
	if _, again := used.find(key); again {
		blameGeneral(p, ex, record.Server, rule.Problem{Message: "The server gave two events of one session the same id."})
	}
	used.put(key, struct{}{})
}

func unprimedStream(p *rule.Pass, ex *rule.Exchange) {
	// The server cannot know the revision when it opens the stream of initialize.
	if stream := postedStream(ex); stream != nil && stream.HadID && ex.Method != "initialize" {
		p.Checked()
		if !stream.Primed {
			blameGeneral(p, ex, record.Server, rule.Problem{Message: "A stream with event ids did not open with a priming event."})
		}
	}
}

func bufferedStream(p *rule.Pass, ex *rule.Exchange) {
	if !speaksStateless(p, ex) || postedStream(ex) == nil {
		return
	}
	p.Checked()
	if !strings.EqualFold(ex.HTTP.Response.Get("X-Accel-Buffering"), "no") {
		blameGeneral(p, ex, record.Server, rule.Problem{Evidence: "Content-Type: " + ex.HTTP.Response.Get("Content-Type"), Message: "An event stream has no X-Accel-Buffering: no."})
	}
}
