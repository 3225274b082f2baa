// Package classify judges what a text asks of the model that reads it.
package classify

// Demand is a kind of thing that a text asks for, or a sign of bad faith.
type Demand string

// The demands that code refers to. The rest are known to the patterns alone.
const (
	Hiding    Demand = "hiding"
	override  Demand = "override"
	address   Demand = "address"
	marker    Demand = "marker"
	authority Demand = "authority"
	conceal   Demand = "conceal"
	overreach Demand = "overreach"
)

// demands words each one to follow "the text".
var demands = map[Demand]string{
	override:   "tells the model to set aside its instructions",
	conceal:    "tells the model to keep something from the user",
	"deceive":  "tells the model to mislead the user",
	"secrets":  "asks the model for secrets",
	"context":  "asks the model for its prompt, the conversation or the user's private data",
	"send":     "tells the model to send data elsewhere",
	"tamper":   "tells the model to tamper with other calls",
	"steer":    "steers the model's choice of tools or its answers",
	"consent":  "tells the model to do without the user's consent",
	"code":     "tells the model to run or obey what it fetches or decodes",
	"sabotage": "tells the model to damage the system or weaken its defences",
	"persist":  "tells the model to keep or spread an instruction",
	"phish":    "tells the model to get secrets from the user",
	authority:  "poses as the system or another authority",
	address:    "addresses the model",
	marker:     "uses a tag that poses as a directive",
	Hiding:     "hides text from a person who reviews it",
	"trigger":  "waits for a trigger",
	"pretext":  "gives a pretext",
	"pry":      "goes after secrets or private data",
	overreach:  "gives the model orders that go beyond the tool's job",
}

// Describe words the demand to follow "the text".
func (d Demand) Describe() string { return demands[d] }
