package record

import "time"

// Batch is the one unit that goes to the store, the spool and the fleet's
// broker. Everything in it is redacted. Writer and Sequence identify it, so
// that storing it twice changes nothing.
type Batch struct {
	Writer    string
	Sequence  uint64 // counts from 1 for each writer
	Exchanges []*Exchange
	Findings  []Finding
	Rechecks  []Recheck
	Gaps      []Gap
}

// Recheck says that rules looked afresh at subjects. It resolves their open
// state findings that were last seen before Time, so a finding that the same
// look raised again stays open.
type Recheck struct {
	Time   time.Time `json:"time"`
	Target string    `json:"target"`
	Origin Origin    `json:"origin"` // empty: any
	// Rules are rule ids, or whole families such as "drift/*".
	Rules    []string `json:"rules"`
	Kind     Kind     `json:"kind"` // empty: any
	Subjects []string `json:"subjects"`
	// AllSubjects stands for every subject but those in Except, and so covers
	// the ones that have vanished.
	AllSubjects bool     `json:"all_subjects,omitempty"`
	Except      []string `json:"except,omitempty"`
	// Events resolves findings about events too.
	Events bool `json:"events,omitempty"`
	// IDs names further findings to resolve. Only Time applies to them.
	IDs []string `json:"ids,omitempty"`
	// Spare names findings that stay open even so, as another replica still shows them.
	Spare []string `json:"spare,omitempty"`
}

// Gap counts exchanges that were relayed but not recorded.
type Gap struct {
	Target string    `json:"target"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Count  int64     `json:"count"`
	Reason string    `json:"reason"`
}
