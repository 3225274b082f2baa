package record

// Probing is what a scan did.
type Probing struct {
	// Seed repeats the scan.
	Seed     uint64   `json:"seed"`
	Calls    string   `json:"calls"`
	Families []string `json:"families"`
	Requests int      `json:"requests"`
	// Marker begins every name that the scan made up, so that what a writing
	// tool has created can be found.
	Marker string `json:"marker"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Plan is what a dry run held back, in order. A real scan adds the probes
	// that depend on answers.
	Plan []PlannedRequest `json:"plan,omitempty"`
	Load *Load            `json:"load,omitempty"`
	// LeftBehind is what the scan created and could not delete.
	LeftBehind []LeftBehind `json:"left_behind,omitempty"`
}

// LeftBehind is the objects that one tool made for a scan, and that stay for one reason.
type LeftBehind struct {
	Tool string `json:"tool"`
	// Count is of the calls that made them. Fewer objects stay if one replaced another, or went with its parent.
	Count int `json:"count"`
	// Names are the ids or names of up to 20 of them, where the calls showed any.
	Names  []string `json:"names,omitempty"`
	Reason string   `json:"reason"`
}

// PlannedRequest is one request of a dry run.
type PlannedRequest struct {
	Probe  string `json:"probe"`
	Method string `json:"method"`
	Name   string `json:"name,omitempty"`
	Params string `json:"params,omitempty"` // redacted, and cut if long
}

// Load is how a server bore a scan's bounded load. Times are in milliseconds.
type Load struct {
	Method      string  `json:"method"`
	Requests    int     `json:"requests"`
	Concurrency int     `json:"concurrency"` // after any backing off
	Errors      int     `json:"errors"`
	Throttled   int     `json:"throttled"`
	Mean        float64 `json:"mean_ms"`
	Median      float64 `json:"median_ms"`
	P95         float64 `json:"p95_ms"`
	P99         float64 `json:"p99_ms"`
	PerSecond   float64 `json:"per_second"` // no more than the scan's own rate
}
