package record

import (
	"slices"
	"time"
)

// Assessment is the part of a Result that is worked out from the rest of it.
type Assessment struct {
	Policy   string   `json:"policy,omitempty"`
	Verdict  Verdict  `json:"verdict,omitempty"`
	Standing Standing `json:"standing,omitempty"`
	// Blockers say what fails the policy, most severe first.
	Blockers []string `json:"blockers,omitempty"`

	Trust          *Trust          `json:"trust,omitempty"`
	ClientProfiles []ClientProfile `json:"client_profiles,omitempty"`
	// Directory maps the result to the requirements for a listing in Anthropic's MCP directory.
	Directory  []Requirement `json:"directory_policy,omitempty"`
	Comparison *Comparison   `json:"comparison,omitempty"`
}

// TrustLevel is how far the evidence says that a server can be relied on.
// Levels compare as strings.
type TrustLevel string

// The trust levels, lowest first.
const (
	L1 TrustLevel = "L1"
	L2 TrustLevel = "L2"
	L3 TrustLevel = "L3"
	L4 TrustLevel = "L4"
	L5 TrustLevel = "L5"
)

// Number returns 1 to 5, and 0 for an unknown level.
func (l TrustLevel) Number() int { return slices.Index([]TrustLevel{L1, L2, L3, L4, L5}, l) + 1 }

// Trust is a level and all that it came from.
type Trust struct {
	Level TrustLevel `json:"level"`
	Label string     `json:"label"`
	// Score is the weighted mean of the tested dimensions, from 0 to 100.
	Score      int         `json:"score"`
	Dimensions []Dimension `json:"dimensions"`
	// Caps are the limits on the level, lowest first.
	Caps []Cap `json:"caps"`
}

// Dimension is one side of a server's trust.
type Dimension struct {
	Name   string  `json:"name"` // security, protocol, ai_safety or operations
	Title  string  `json:"title"`
	Weight float64 `json:"weight"`
	// Score is 100 less the deductions. It is nil if nothing was tested.
	Score           *int        `json:"score"`
	RulesPassed     int         `json:"rules_passed"`
	RulesFailed     int         `json:"rules_failed"`
	RulesNotReached int         `json:"rules_not_reached"`
	Deductions      []Deduction `json:"deductions"`
	Raise           string      `json:"raise,omitempty"`  // what would raise the score most
	Caveat          string      `json:"caveat,omitempty"` // what the score does not cover
}

// Deduction is what one rule costs, however many findings it has.
type Deduction struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Findings int      `json:"findings"`
	Points   int      `json:"points"`
}

// Cap is a level that a server cannot pass, whatever its score.
type Cap struct {
	Level  TrustLevel `json:"level"`
	Reason string     `json:"reason"`
	Raise  string     `json:"raise"` // what would remove the cap
}

// Fit is how well a server suits a client.
type Fit string

// The fits. It is unknown while something that the client requires is untested.
const (
	FitCompatible   Fit = "compatible"
	FitWarnings     Fit = "warnings"
	FitUnknown      Fit = "unknown"
	FitIncompatible Fit = "incompatible"
)

// ClientProfile is a server measured against what one client expects.
type ClientProfile struct {
	Name         string        `json:"name"`
	Title        string        `json:"title"`
	Status       Fit           `json:"status"`
	Date         string        `json:"date"` // the month in which the expectations held
	Source       string        `json:"source"`
	Requirements []Requirement `json:"requirements"`
	Note         string        `json:"note,omitempty"`
}

// StatusReview marks a Requirement that only a person can settle.
const StatusReview Status = "review"

// Requirement is one thing that a client or a directory asks of a server.
type Requirement struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Required bool   `json:"required"` // otherwise recommended
	Status   Status `json:"status"`
	Reason   string `json:"reason,omitempty"`
}

// Comparison sets a result beside an earlier one.
type Comparison struct {
	Since     time.Time `json:"since,omitzero"` // when the earlier run began
	New       []string  `json:"new"`            // ids of this result's findings
	Unchanged []string  `json:"unchanged"`
	Fixed     []Finding `json:"fixed"`
	// NotRechecked are gone only because this run did not look for them.
	NotRechecked []Finding `json:"not_rechecked"`
}

// Authorization is what a server was seen to ask of its callers.
type Authorization string

// The kinds of authorization. The empty one is unknown.
const (
	AuthorizationNone  Authorization = "none"
	AuthorizationToken Authorization = "token" // a challenge that names no OAuth metadata
	AuthorizationOAuth Authorization = "oauth"
)

// Surface sums up what a server offers, for the client profiles.
type Surface struct {
	// Listed are the kinds that were seen in full; the server stands for its handshake.
	Listed []Kind `json:"listed"`
	// Declared are the kinds among the capabilities; ListChanged those that announce changes.
	Declared          []Kind        `json:"declared"`
	ListChanged       []Kind        `json:"list_changed"`
	Tools             []ToolFacts   `json:"tools"`
	Prompts           int           `json:"prompts"`
	Resources         int           `json:"resources"`
	InstructionsBytes int           `json:"instructions_bytes"`
	Identified        bool          `json:"identified"` // it gives its name and version
	Authorization     Authorization `json:"authorization,omitempty"`
}

// ToolFacts is what clients look for in a tool's definition.
type ToolFacts struct {
	Name             string `json:"name"`
	DescriptionBytes int    `json:"description_bytes"`
	Titled           bool   `json:"titled"`
	Annotated        bool   `json:"annotated"`
	// SaysEffect is set if it is marked read-only or gives destructiveHint.
	SaysEffect bool `json:"says_effect"`
}
