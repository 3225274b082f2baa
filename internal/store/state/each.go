package state

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// EachOpen visits the open findings, in no order. The pointer is valid only during the call.
func (f *File) EachOpen(visit func(*record.Finding)) {
	f.Findings(func(finding *record.Finding) bool {
		if finding.State == record.StateOpen {
			visit(finding)
		}
		return false
	})
}

// AllFindings returns the findings in every state, in no order and with one allocation.
func (f *File) AllFindings() []record.Finding {
	f.reading.RLock()
	defer f.reading.RUnlock()
	findings, now := make([]record.Finding, 0, len(f.findings)), time.Now()
	for _, e := range f.findings {
		findings = append(findings, e.shown(now))
	}
	return findings
}
