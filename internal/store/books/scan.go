package books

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
}

// Whole reports whether the scan sent its probes and ran to its end.
func (s Scan) Whole() bool { return s.Status == ScanDone && s.Partial == "" && !s.DryRun }
