package record

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"
)

// Kind is the sort of thing that a subject names.
type Kind string

// The kinds of subject.
const (
	KindServer   Kind = "server"
	KindTool     Kind = "tool"
	KindPrompt   Kind = "prompt"
	KindResource Kind = "resource"
	KindTemplate Kind = "template"
	KindFile     Kind = "file"
)

// Lifetime says how a finding ends.
type Lifetime string

// A finding about state resolves on a passing re-check; one about an event
// expires when it has been quiet. Both can reopen.
const (
	LifetimeState Lifetime = "state"
	LifetimeEvent Lifetime = "event"
)

// State is where a stored finding is in its life.
type State string

// The states of a finding.
const (
	StateOpen     State = "open"
	StateResolved State = "resolved"
	StateExpired  State = "expired"
)

// Finding is a failed check. All its text is redacted, but it quotes what a
// server sent, so treat it as hostile.
type Finding struct {
	ID          string     `json:"id"`
	Rule        string     `json:"rule"`
	Target      string     `json:"target"`
	Origin      Origin     `json:"origin"`
	Kind        Kind       `json:"kind"`
	Subject     string     `json:"subject"` // the bare name; empty for the server
	Severity    Severity   `json:"severity"`
	Confidence  Confidence `json:"confidence"`
	Level       Level      `json:"level,omitempty"`
	Fault       Side       `json:"fault"` // a client's fault never counts against the server
	Message     string     `json:"message"`
	Evidence    string     `json:"evidence"`
	Remediation string     `json:"remediation"`
	Pointer     string     `json:"pointer,omitempty"`   // JSON pointer into the message or definition
	Clause      string     `json:"clause,omitempty"`    // link to the specification
	Reproduce   string     `json:"reproduce,omitempty"` // a command that shows it again
	File        string     `json:"file,omitempty"`
	Line        int        `json:"line,omitempty"`

	Lifetime  Lifetime  `json:"lifetime"`
	State     State     `json:"state,omitempty"`
	Count     int64     `json:"count"`
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Waiver    *Waiver   `json:"waiver,omitempty"` // set while waivers cover all that is open

	// Instances are the distinct secrets or passages of a finding about content.
	// It is a pointer so that findings stay comparable.
	Instances *Instances `json:"instances,omitempty"`
	// InstancesOmitted counts the sightings of further instances, for which there
	// was no room. Only a waiver of all instances covers them.
	InstancesOmitted int64 `json:"instances_omitted,omitempty"`
}

// FindingID derives a finding's id. The key is chosen by the rule to tell
// several findings on one subject apart. No prose enters it, so it is the same
// on every machine and in every release.
func FindingID(rule, target string, origin Origin, kind Kind, subject, key string) string {
	var input []byte
	for _, part := range []string{rule, target, string(origin), string(kind), subject, key} {
		input = strconv.AppendInt(input, int64(len(part)), 10)
		input = append(append(input, ':'), part...)
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:8])
}

// Waiver keeps a finding from paging or failing a policy until it expires.
type Waiver struct {
	Owner   string    `json:"owner"`
	Reason  string    `json:"reason"`
	Expires time.Time `json:"expires"`
	// AllInstances makes it cover instances that are yet to be seen, too.
	AllInstances bool `json:"all_instances,omitempty"`
}
