package record

import "time"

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
	Result   *Result    `json:"result,omitempty"`
}

// Rechecks resolves what earlier scans found and this one saw pass. What it
// did not reach stays open.
func (s Scan) Rechecks() []Recheck {
	if s.Result == nil {
		return nil
	}
	type group struct {
		rule string
		kind Kind
	}
	var rechecks []Recheck
	positions := map[group]int{}
	for _, check := range s.Result.Checks {
		if check.Status != StatusPassed {
			continue
		}
		key := group{check.Rule, check.Kind}
		at, known := positions[key]
		if !known {
			at = len(rechecks)
			positions[key] = at
			rechecks = append(rechecks, Recheck{
				Time: s.Started, Target: s.Target, Origin: OriginScan, Rules: []string{check.Rule}, Kind: check.Kind, Events: true,
			})
		}
		rechecks[at].Subjects = append(rechecks[at].Subjects, check.Subject)
	}
	return rechecks
}
