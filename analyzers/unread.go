package analyzers

import (
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

// notAnalysed has no hook: the engine raises it. Live traffic keeps no checks,
// so without a finding a server could pad an attack out of sight.
var notAnalysed = rule.Rule{Rule: record.Rule{
	ID:    "security/not-analysed",
	Title: "Part of a definition or message was not analysed",
	Meaning: "A rule that looks for hostile instructions or for leaks reached its limit of size or work, or failed. " +
		"What lies past that point is not known to be safe, and padding is one way to hide an attack.",
	Example:     "a tool whose description is 600 KB long",
	Remediation: "Read the text yourself. If you run the server, shorten the definition, or return large results in pages.",
	Severity:    record.SeverityLow,
}}

// unread returns the finding for a security or leak rule that had to skip something.
func (e *Engine) unread(r *activeRule, pass *rule.Pass, about subject, lifetime record.Lifetime) (finding record.Finding, found bool) {
	if len(pass.Skips) == 0 || e.notAnalysed == nil || (r.Family() != "security" && r.Family() != "leak") {
		return finding, false
	}
	reason := pass.Skips[0].Reason
	problem := rule.Problem{Key: r.ID + " " + string(lifetime), Message: "This was not analysed in full by " + r.ID + ": " + reason + ".", Evidence: reason}
	return e.finding(e.notAnalysed, problem, about, lifetime), true
}
