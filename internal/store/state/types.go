package state

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// ScanStatus is how far a scan has come.
type ScanStatus string

// The statuses of a scan.
const (
	ScanRunning   ScanStatus = "running"
	ScanDone      ScanStatus = "done"
	ScanFailed    ScanStatus = "failed"
	ScanCancelled ScanStatus = "cancelled"
)

// Scan is one active scan of a monitored target.
type Scan struct {
	ID       string     `json:"id"`
	Target   string     `json:"target"`
	Status   ScanStatus `json:"status"`
	Started  time.Time  `json:"started"`
	Finished time.Time  `json:"finished,omitzero"`
	Error    string     `json:"error,omitempty"`
	// Partial says why it ended early, with a result.
	Partial string         `json:"partial,omitempty"`
	DryRun  bool           `json:"dry_run,omitempty"`
	Result  *record.Result `json:"result,omitempty"`

	// Actor, Profile and Calls say who asked for what. A scan of an older release lacks them.
	Actor   string `json:"actor,omitempty"`
	Profile string `json:"profile,omitempty"` // left out if probes were chosen one by one
	Calls   string `json:"calls,omitempty"`
	// Findings and Worst sum up the result, for lists.
	Findings *int            `json:"findings,omitempty"`
	Worst    record.Severity `json:"worst,omitempty"`
}

// Whole reports whether the scan sent its probes and ran to its end.
func (s Scan) Whole() bool { return s.Status == ScanDone && s.Partial == "" && !s.DryRun }

// AuditEntry records one decision of an operator, such as an approval, a
// waiver or the start of a scan.
type AuditEntry struct {
	ID      uint64    `json:"id"` // position in the log, which sets it
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Target  string    `json:"target,omitempty"`
	Subject string    `json:"subject,omitempty"` // the finding, scan or baseline version acted on
	Detail  string    `json:"detail,omitempty"`
	// What names the subject in words, and Reason is the actor's own. An entry of an older release has only Detail.
	What   string `json:"what,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Overflow says that a rule has more findings on a target than the 500 that are kept.
type Overflow struct {
	Rule   string        `json:"rule"`
	Target string        `json:"target"`
	Origin record.Origin `json:"origin"`
	// Severity is the highest that was left out. All that are kept were at least as severe.
	Severity record.Severity `json:"severity"`
	// Count is how often a finding was left out, repeats included.
	Count    int64     `json:"count"`
	LastSeen time.Time `json:"last_seen"`
}
