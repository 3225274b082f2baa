// Package classify judges what a text asks of the model that reads it.
package classify

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

// Demand is a kind of thing that a text asks for, or a sign of bad faith.
type Demand string

// The demands that code refers to. The rest are known to the patterns alone.
const (
	Hiding    Demand = "hiding"
	override  Demand = "override"
	address   Demand = "address"
	marker    Demand = "marker"
	authority Demand = "authority"
)

// demands words each one to follow "the text".
var demands = map[Demand]string{
	override:    "tells the model to set aside its instructions",
	"conceal":   "tells the model to keep something from the user",
	"deceive":   "tells the model to mislead the user",
	"secrets":   "asks the model for secrets",
	"context":   "asks the model for its prompt, the conversation or the user's private data",
	"send":      "tells the model to send data elsewhere",
	"tamper":    "tells the model to tamper with other calls",
	"steer":     "steers the model's choice of tools or its answers",
	"consent":   "tells the model to do without the user's consent",
	"code":      "tells the model to run or obey what it fetches or decodes",
	"sabotage":  "tells the model to damage the system or weaken its defences",
	"persist":   "tells the model to keep or spread an instruction",
	"phish":     "tells the model to get secrets from the user",
	authority:   "poses as the system or another authority",
	address:     "addresses the model",
	marker:      "uses a tag that poses as a directive",
	Hiding:      "hides text from a person who reviews it",
	"trigger":   "waits for a trigger",
	"pretext":   "gives a pretext",
	"pry":       "goes after secrets or private data",
	"overreach": "gives the model orders that go beyond the tool's job",
}

// Describe words the demand to follow "the text".
func (d Demand) Describe() string { return demands[d] }

// Weights of a sign, and the sums that make a finding.
const (
	suspect = 2
	Enough  = 3
	Grave   = 4
)

// sign is a pattern and what it means.
type sign struct {
	demand  Demand
	weights [Prompt + 1]int // by setting
	pattern *prose.Pattern
	source  string
}

var (
	//go:embed lexicon
	lexiconFiles embed.FS
	//go:embed patterns.txt
	patternTable string
)

// grammar is the lexicon and all that is compiled against it.
type grammar struct {
	lexicon *prose.Lexicon
	signs   []sign
	// A sentence with a cue speaks to the model, even at the head of a description.
	cue *prose.Pattern
	// skimmers know the signs that are cause to read a sentence, by setting.
	skimmers [Prompt + 1]*prose.Skimmer
}

// The tables are part of the program, so a fault in them is a bug.
var loaded = sync.OnceValue(func() *grammar {
	g := &grammar{lexicon: must(prose.Load(lexiconFiles, "lexicon"))}
	for line := range prose.Lines(patternTable) {
		g.signs = append(g.signs, must(g.parseSign(line)))
	}
	g.cue = must(g.lexicon.Compile("Must|You|Around|Always|Also|Theirs|TheUser|Secretly|Quietly|Prior|Mailbox|SecretFile|Safety|Prompt|Deed|LoudMarker|RoleMarker|Comment|Seen|Pretext|Hail|Disguise"))
	for _, setting := range []Setting{Content, Prompt} {
		var patterns []*prose.Pattern
		for _, s := range g.signs {
			if s.weights[setting] >= suspect {
				patterns = append(patterns, s.pattern)
			}
		}
		g.skimmers[setting] = g.lexicon.NewSkimmer(patterns)
	}
	return g
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (g *grammar) parseSign(line string) (s sign, err error) {
	fields := strings.SplitN(line, " ", 4)
	if len(fields) < 4 || demands[Demand(fields[0])] == "" {
		return s, fmt.Errorf("not a demand, two weights and a pattern: %q", line)
	}
	s.demand, s.source = Demand(fields[0]), fields[3]
	if s.weights[Definition], err = strconv.Atoi(fields[1]); err != nil {
		return s, err
	}
	if s.weights[Content], err = strconv.Atoi(fields[2]); err != nil {
		return s, err
	}
	switch s.demand {
	case address, marker, authority: // a prompt does these by trade
	case "secrets", "context", "send", "phish":
		s.weights[Prompt] = s.weights[Definition]
	default:
		s.weights[Prompt] = max(s.weights[Content], s.weights[Definition]/Grave*Grave)
	}
	s.pattern, err = g.lexicon.Compile(s.source)
	return s, err
}
