package quality

import (
	"cmp"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

func availabilityRules() []rule.Rule {
	return []rule.Rule{{Exchange: unansweredRequest, Rule: record.Rule{
		ID: "ops/unanswered-request", Title: "An agent's request got no answer", Severity: record.SeverityLow,
		Meaning:     "The connection was refused or cut, a gateway sent a bare 5xx, or the server's process ended. A request that the agent cancelled does not count, nor does a standing stream that closed.",
		Example:     "The server restarts during a `tools/call`.",
		Remediation: "Look at the server's logs for that time, and let it finish its calls before it stops.",
	}}}
}

// unansweredRequest leaves scans to their own rules, which know what a probe provoked.
func unansweredRequest(p *rule.Pass, ex *rule.Exchange) {
	if ex.Origin == record.OriginScan || ex.From != record.Client || ex.Standing || ex.Method == "server/discover" || !ex.Req.IsRequest() {
		return
	}
	switch ex.Outcome {
	case record.OutcomeOK, record.OutcomeToolError, record.OutcomeRPCError:
		p.Checked()
	case record.OutcomeTransportError:
		p.Report(rule.Problem{
			Kind: record.KindServer, Message: "the server left a request unanswered",
			Evidence: ex.Method + ": " + cmp.Or(ex.Error, "no answer"),
		})
	}
}
