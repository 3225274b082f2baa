package record

import "time"

// FailingTool is a tool whose live calls fail far more often than they used to.
type FailingTool struct {
	Name    string    `json:"name"`
	Symptom string    `json:"symptom"` // how the latest call failed, in words
	Since   time.Time `json:"since,omitzero"`
	// Calls and Failures count from Since, without the failures that agents caused.
	Calls    int `json:"calls"`
	Failures int `json:"failures"`
	// UsualRate is the share of its calls that failed before, from 0 to 1.
	UsualRate float64 `json:"usual_rate"`
}

// Standing is a verdict for people. It tells apart the cases in which the
// verdict is pass only because no finding fails the policy.
type Standing string

// The standings.
const (
	StandingPass      Standing = "pass"
	StandingFail      Standing = "fail"
	StandingFailing   Standing = "failing"    // live calls or canaries fail
	StandingPartial   Standing = "partial"    // the run ended early
	StandingNotTested Standing = "not-tested" // no check passed or failed
)
