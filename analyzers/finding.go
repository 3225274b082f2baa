package analyzers

import (
	"cmp"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxEvidence = 1200
	maxDiff     = 6000
	maxMessage  = 400
	maxSubject  = 256
)

// finding turns what a rule reported into a redacted, bounded Finding.
func (e *Engine) finding(r *activeRule, p rule.Problem, about subject, lifetime record.Lifetime) record.Finding {
	if p.Kind != "" {
		about = subject{p.Kind, p.Subject}
	}
	evidence := p.Evidence
	if evidence == "" {
		evidence = string(p.At.Raw())
		if p.At.Kind() == wire.String {
			evidence = p.At.Text()
		}
	}
	limit := maxEvidence
	if p.LongEvidence {
		limit = maxDiff
	}
	return record.Finding{
		ID:          record.FindingID(r.ID, e.options.Target, e.options.Origin, about.kind, e.scrubForID(about.name), e.scrubForID(p.Key)),
		Rule:        r.ID,
		Target:      e.options.Target,
		Origin:      e.options.Origin,
		Kind:        about.kind,
		Subject:     e.subjectName(about.name),
		Severity:    cmp.Or(r.severity, p.Severity, r.Severity),
		Confidence:  cmp.Or(p.Confidence, record.ConfidenceConfirmed),
		Level:       cmp.Or(p.Level, r.Level),
		Fault:       cmp.Or(p.Fault, record.Server),
		Message:     excerpt(e.scrub(p.Message), "", maxMessage),
		Evidence:    excerpt(e.scrub(evidence), p.Focus, limit),
		Remediation: r.Remediation,
		Pointer:     excerpt(e.scrub(cmp.Or(p.Pointer, p.At.Pointer())), "", maxSubject),
		Clause:      rule.ClauseURL(r.Clause, e.pass.Revision),
		Lifetime:    lifetime,
		Count:       1,
	}
}

// subjectName is a name as findings and rechecks carry it.
func (e *Engine) subjectName(name string) string { return excerpt(e.scrub(name), "", maxSubject) }

// excerpt cuts text to about limit bytes, keeping the start of focus in view.
func excerpt(text, focus string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := max(0, strings.Index(text, focus)-limit/4)
	end := min(len(text), start+limit)
	cut := strings.Clone(strings.ToValidUTF8(text[start:end], ""))
	if start > 0 {
		cut = "…" + cut
	}
	if end < len(text) {
		cut += "…"
	}
	return cut
}
