package protocol

import (
	"net/http"
	"regexp"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol/shape"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// blame reports a fault of one side. In a scan the client is mcpvigil, whose
// faults are the probes.
func blame(p *rule.Pass, ex *rule.Exchange, side record.Side, problem rule.Problem) {
	if side == record.Client {
		if ex.Origin == record.OriginScan {
			return
		}
		problem.Key = "client " + problem.Key
		if problem.Severity != info {
			problem.Severity = low
		}
	}
	problem.Fault = side
	if problem.Evidence == "" && !problem.At.Exists() {
		problem.Evidence = summary(ex)
	}
	// A client can ask for any name, and must not create a finding with each.
	if problem.Kind == "" && ex.Tool == nil && ex.Outcome != record.OutcomeOK {
		problem.Kind = record.KindServer
	}
	p.Report(problem)
}

// blameGeneral is blame for a fault that has nothing to do with the tool,
// prompt or resource that was asked for, so that it is shown once.
func blameGeneral(p *rule.Pass, ex *rule.Exchange, side record.Side, problem rule.Problem) {
	problem.Kind = record.KindServer
	blame(p, ex, side, problem)
}

// summary is the evidence of a fault that lies in no one value.
func summary(ex *rule.Exchange) string {
	var text []byte
	line := func(prefix string, rest []byte) {
		if len(rest) > 0 {
			text = append(append(append(text, prefix...), rest...), '\n')
		}
	}
	if ex.HTTP != nil {
		line("", []byte(ex.HTTP.Method+" "+ex.HTTP.Path+" answered "+statusText(ex.HTTP.Status)))
	}
	line("< ", ex.Resp.Raw)
	line("> ", ex.Req.Raw)
	if len(text) == 0 {
		return ex.Method
	}
	return string(text[:len(text)-1])
}

// methodKey bounds the methods that enter a finding's id.
func methodKey(method string) string {
	if shape.Defined(method) {
		return method
	}
	return "other"
}

// answered reports whether the response is the peer's own JSON-RPC, rather
// than missing, an error page, or mcpvigil's refusal.
func answered(ex *rule.Exchange) bool {
	switch ex.Outcome {
	case record.OutcomeHTTPError, record.OutcomeTransportError, record.OutcomeBlocked:
		return false
	}
	// A gateway's JSON may have an error with a code too.
	page := ex.HTTP != nil && ex.HTTP.Status >= http.StatusBadRequest && !ex.Resp.Version.Exists() && !ex.Resp.ID.Exists()
	return ex.Response != nil && ex.Response.Omitted == "" && !page && !rejectedBeforeMCP(ex)
}

// rejectedBeforeMCP reports whether a status says that the request never reached
// MCP: authorization, a limit, a redirect or a gateway came first.
func rejectedBeforeMCP(ex *rule.Exchange) bool {
	if ex.HTTP == nil {
		return false
	}
	switch status := ex.HTTP.Status; status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusRequestTimeout,
		http.StatusRequestEntityTooLarge, http.StatusMisdirectedRequest, http.StatusTooManyRequests:
		return true
	default:
		return status/100 == 3 || status > http.StatusNotImplemented
	}
}

func succeeded(ex *rule.Exchange) bool { return ex.Resp.Result.Exists() && answered(ex) }

// errorCode returns the code of the JSON-RPC error that ex was answered with.
func errorCode(ex *rule.Exchange) (int64, bool) {
	if !ex.Resp.Error.Exists() || !answered(ex) {
		return 0, false
	}
	return ex.Resp.Error.Get("code").Int()
}

// maxErrorText keeps patterns off long messages, which are about other things.
const maxErrorText = 300

func messageMatches(text wire.Value, pattern *regexp.Regexp) bool {
	return len(text.Raw()) <= maxErrorText && pattern.Match(text.Bytes())
}

// complete reports whether a result is final: no interim round and no task.
func complete(ex *rule.Exchange) bool {
	kind := ex.Resp.Result.Get("resultType")
	return (!kind.Exists() || kind.Is("complete")) && !startsLegacyTask(ex)
}

func startsLegacyTask(ex *rule.Exchange) bool {
	return ex.Revision != stateless && ex.Req.Params.Get("task").Exists() && ex.Resp.Result.Get("task").Exists()
}
