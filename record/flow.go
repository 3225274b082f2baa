package record

import "time"

// Flow is the story behind an instance: which results led to which call.
type Flow struct {
	// Destination is the result that supplied the address, link or command.
	Destination FlowStep `json:"destination"`
	// Data is the result that the data which was sent came from, if there is one.
	Data *FlowStep `json:"data,omitempty"`
	Call FlowStep  `json:"call"`
}

// FlowStep is one exchange of a Flow.
type FlowStep struct {
	Target   string    `json:"target"`
	Name     string    `json:"name"`               // the tool, prompt or resource
	Exchange uint64    `json:"exchange,omitempty"` // 0 if it was not recorded
	Time     time.Time `json:"time,omitzero"`
}
