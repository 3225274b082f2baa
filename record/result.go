package record

import "time"

// SchemaVersion is the version of the JSON that commands print.
const SchemaVersion = 1

// Status is how a check came out. Missing evidence is never a pass.
type Status string

// The statuses of a check.
const (
	StatusPassed        Status = "passed"
	StatusFailed        Status = "failed"
	StatusNotApplicable Status = "not-applicable"
	StatusNotReached    Status = "not-reached"
)

// Check is one rule on one subject.
type Check struct {
	Rule    string `json:"rule"`
	Target  string `json:"target"`
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
	Status  Status `json:"status"`
	Reason  string `json:"reason,omitempty"` // why it was not applicable or not reached
}

// Reach says whether a tool's own code was seen to run.
type Reach string

// How far a tool was reached.
const (
	Reached    Reach = "reached" // a call succeeded
	NotReached Reach = "not-reached"
	NotAllowed Reach = "not-allowed"
)

// ToolCoverage is how far one tool was tested.
type ToolCoverage struct {
	Name   string `json:"name"`
	Status Reach  `json:"status"`
	Reason string `json:"reason"`
	Calls  int    `json:"calls"`
	// Target is set in a result that covers several.
	Target string `json:"target,omitempty"`
}

// Coverage says what a result is based on.
type Coverage struct {
	Tools []ToolCoverage `json:"tools"`
}

// Loss counts a target's live exchanges, and those among them that were relayed but not kept whole.
type Loss struct {
	Exchanges int64 `json:"exchanges"`
	// Unjudged were too large or undecodable, or were shed from a full queue.
	Unjudged int64 `json:"unjudged"`
	// Unrecorded were judged, but the disk did not take them.
	Unrecorded int64 `json:"unrecorded"`
}

// ServerInfo is what a server says of itself.
type ServerInfo struct {
	Name      string    `json:"name"`
	Version   string    `json:"version"`
	Address   string    `json:"address,omitempty"` // the URL or command, with secrets masked
	Revision  Revision  `json:"revision,omitempty"`
	Transport Transport `json:"transport,omitempty"`
}

// Verdict is whether findings pass a policy.
type Verdict string

// The verdicts.
const (
	VerdictPass Verdict = "pass"
	VerdictFail Verdict = "fail"
)

// Result is what a scan, a check, a diff or a report found. Every report
// format is written from one Result.
type Result struct {
	SchemaVersion int       `json:"schema_version"`
	Command       string    `json:"command"` // scan, replay, check, diff or report
	Target        string    `json:"target,omitempty"`
	Started       time.Time `json:"started,omitzero"`
	Finished      time.Time `json:"finished,omitzero"`
	// Partial says why the run ended early. It is empty for a whole run.
	Partial string `json:"partial,omitempty"`
	// Outages say what of a monitored target does not work now.
	Outages []string `json:"outages,omitempty"`
	// Loss is set if some of a monitored target's traffic was lost in the last day.
	Loss *Loss `json:"loss,omitempty"`

	Assessment

	Server   *ServerInfo `json:"server,omitempty"`
	Coverage *Coverage   `json:"coverage,omitempty"`
	Probing  *Probing    `json:"probing,omitempty"`
	Replay   *Replay     `json:"replay,omitempty"`
	Surface  *Surface    `json:"surface,omitempty"`
	Findings []Finding   `json:"findings"`
	Checks   []Check     `json:"checks,omitempty"`
}
