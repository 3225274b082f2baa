package health

import (
	"hash/maphash"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// failure is what a call that did not succeed says of its tool.
type failure int

const (
	// excused is the caller's doing, or enforcement's.
	excused failure = iota
	// vagueRefusal sounds like the caller's doing, but names none of its arguments. So does a lost database file.
	vagueRefusal
	// errorReply may be the caller's doing or the tool's.
	errorReply
	// fault is the tool's: no answer, a 5xx, or an error for arguments that have worked.
	fault
)

const (
	// shortestHang is the least wait after which giving up says anything of the tool.
	shortestHang = 200 * time.Millisecond
	// shortestQuote is the least length of an argument that an error does not hold by chance.
	shortestQuote = 3
	// maxParsed bounds the messages that are read, and maxErrorText the text that is searched.
	maxParsed    = 64 << 10
	maxErrorText = 500
)

var (
	blamesCaller = regexp.MustCompile(`(?i)invalid|validat|not found|no such|unknown|no \w+ (?:found|with|named)|` +
		`(?:does not|doesn't|already) exists?|required|missing|must |malformed|out of range|not allowed|denied|syntax error|bad (?:argument|request|input)|ENOENT|EEXIST|EISDIR|ENOTDIR`)
	// blamesBackend overrides blamesCaller, as in "invalid API key" and "no such host".
	blamesBackend = regexp.MustCompile(`(?i)\b(?:unknown error|api.key|credentials?|token|certificate|quota|rate.limit\w*|connect\w*|timed out|unavailable|` +
		`upstream|backend|database|host|module|internal (?:server )?error)\b`)
)

// call is a tools/call that has ended.
type call struct {
	*record.Exchange
	arguments wire.Value
	// digest stands for the arguments. It is 0 if they were not kept.
	digest uint64
}

var seed = maphash.MakeSeed()

func readCall(ex *record.Exchange) call {
	c := call{Exchange: ex}
	if params := parse(ex.Request).Get("params"); params.Exists() {
		c.arguments = wire.Arguments(params)
		c.digest = maphash.Bytes(seed, c.arguments.Raw())
	}
	return c
}

func parse(message *record.Message) wire.Value {
	if message == nil || len(message.Raw) > maxParsed {
		return wire.Value{}
	}
	root, _ := wire.Parse(message.Raw) // a broken message says nothing
	return root
}

func (c call) status() int {
	if c.HTTP == nil {
		return 0
	}
	return c.HTTP.Status
}

// classify judges a call that did not succeed, and names the way in which it failed.
func (t *tool) classify(c call) (_ failure, symptom string) {
	switch c.Outcome {
	case record.OutcomeCancelled:
		if c.Duration < max(shortestHang, 2*t.typical) {
			return excused, ""
		}
		return fault, "clients give up waiting"
	case record.OutcomeTransportError, record.OutcomeMalformed:
		if c.status() >= http.StatusInternalServerError {
			return fault, "calls get HTTP 5xx or no answer"
		}
		return fault, "calls get no valid answer"
	case record.OutcomeToolError:
		return t.classifyError(c), "results have isError"
	case record.OutcomeRPCError:
		return t.classifyError(c), "calls get JSON-RPC errors"
	case record.OutcomeHTTPError:
		if c.status() == http.StatusNotFound && c.Session != "" {
			return excused, "" // the session has ended, and the client opens another
		}
		return t.classifyError(c), "calls get HTTP 3xx or 4xx"
	}
	return excused, ""
}

func (t *tool) classifyError(c call) failure {
	worked := c.digest != 0 && t.worked.Contains(c.digest)
	switch refusal := refusalOf(c); {
	case refusal != errorReply && worked:
		return errorReply // what it names may have been deleted since
	case worked:
		return fault
	case refusal == excused || t.breaksSchema(c.arguments):
		return excused
	case refusal == vagueRefusal:
		return vagueRefusal
	case c.status() >= http.StatusInternalServerError:
		return fault
	}
	return errorReply
}

// refusalOf tells how clearly a reply lays the blame on the call. It is errorReply if it does not.
func refusalOf(c call) failure {
	if status := c.status(); c.Outcome == record.OutcomeHTTPError {
		if status < http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusTooManyRequests {
			return errorReply
		}
		return excused
	}
	reply := parse(c.Response)
	switch code, _ := reply.Get("error").Get("code").Int(); code {
	case wire.CodeInvalidParams, wire.CodeInvalidRequest, wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion, wire.CodeURLElicitation:
		return excused
	}
	message := reply.Get("error").Get("message").Text()
	for block := range reply.Get("result").Get("content").Items() {
		message = block.Get("text").Text()
		break
	}
	message = text.Clip(message, maxErrorText)
	if !blamesCaller.MatchString(message) {
		return errorReply
	}
	for argument := range c.arguments.Strings() {
		if value := argument.Text(); len(value) >= shortestQuote && strings.Contains(message, value) && !c.arguments.Get(value).Exists() {
			return excused
		}
	}
	if blamesBackend.MatchString(message) {
		return errorReply
	}
	return vagueRefusal
}
