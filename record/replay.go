package record

import "time"

// Replay is what a replay of recorded calls did. Every count is of tool calls.
type Replay struct {
	// Control is the address of the release that was compared with. Without one, the recording was.
	Control string `json:"control,omitempty"`
	// From and To are the times of the first and the last recorded call.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	Recorded int `json:"recorded"`
	// Checked were held against the candidate's schemas. Of those that had worked, it rejects Rejected, from Callers callers.
	Checked  int `json:"checked"`
	Rejected int `json:"rejected"`
	Callers  int `json:"callers"`
	// Sampled are the distinct calls that were chosen, and Compared those whose results could be compared.
	Sampled  int `json:"sampled"`
	Compared int `json:"compared"`

	// Causes go with the findings, the most used first.
	Causes []ReplayCause `json:"causes,omitempty"`
	// Mended failed before, and now work.
	Mended      []ReplayNote `json:"mended,omitempty"`
	NotReplayed []ReplayNote `json:"not_replayed,omitempty"`
	// Noise is the differences that were not held against the candidate.
	Noise []ReplayNote `json:"noise,omitempty"`
}

// ReplayCause is how much one finding of a replay matters, and its smallest example.
type ReplayCause struct {
	Finding string `json:"finding"` // its id
	Tool    string `json:"tool"`
	// Cause is a few words, such as "now fails" or "another shape".
	Cause string `json:"cause"`
	Calls int    `json:"calls"`
	// Share is the part of all recorded calls that it affects, from 0 to 1, as estimated from the sample.
	Share       float64            `json:"share"`
	Arguments   string             `json:"arguments,omitempty"`
	Differences []ReplayDifference `json:"differences,omitempty"`
}

// ReplayDifference is one place at which an example differs, redacted and cut.
type ReplayDifference struct {
	Place  string `json:"place"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// ReplayNote counts the calls of a tool that one remark holds for.
type ReplayNote struct {
	Tool   string `json:"tool"`
	Place  string `json:"place,omitempty"`
	Reason string `json:"reason"`
	Calls  int    `json:"calls"`
}
