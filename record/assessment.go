package record

// Assessment is the part of a Result that is worked out from its checks and findings.
type Assessment struct {
	Policy  string  `json:"policy,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
}
