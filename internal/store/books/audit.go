package books

import "time"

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
}
