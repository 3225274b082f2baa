package record

import (
	"time"
)

// Instance is one distinct secret or passage that a finding about content has
// shown. Like a finding, it is redacted and may be hostile.
type Instance struct {
	ID string `json:"id"`
	// Content is the secret's placeholder, or the start of the passage.
	Content  string   `json:"content"`
	Message  string   `json:"message"`
	Severity Severity `json:"severity"`
	Pointer  string   `json:"pointer,omitempty"`

	// Exchange is the id of the first exchange that showed it, and 0 if that was not recorded.
	Exchange uint64 `json:"exchange,omitempty"`
	// Caller is that exchange's identity, or without one its session.
	Caller  string `json:"caller,omitempty"`
	Replica string `json:"replica,omitempty"`

	// Flow is set for a finding about a value that went from a result into a call.
	Flow *Flow `json:"flow,omitempty"`

	State     State     `json:"state,omitempty"`
	Count     int64     `json:"count"`
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Waiver    *Waiver   `json:"waiver,omitempty"` // set while one covers it
}

// Instances lists a finding's instances, oldest first. Copies of a finding
// share the list, so replace it rather than write to it.
type Instances []Instance

// All returns the instances. A nil list has none.
func (list *Instances) All() []Instance {
	if list == nil {
		return nil
	}
	return *list
}
