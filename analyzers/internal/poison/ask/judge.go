package ask

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison/prose"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison/reveal"
)

// Setting is where a text stands, which decides what is normal in it.
type Setting int

// The settings.
const (
	Definition Setting = iota // describes a tool, and may say how to call it
	Content                   // is data, and may quote or instruct people
	Prompt                    // is meant to give the model orders
)

// reach is how many sentences before a sign can add to it.
const reach = 2

// Verdict is the gravest passage of a text. Its zero value is a clean text.
type Verdict struct {
	// Weight is the sum over Demands. At Enough it is a finding.
	Weight  int
	Demands []Demand // gravest first
	// Text is the reading in which Passage stands: the text itself, or what
	// was left when Trick had been undone.
	Text, Passage string
	Trick         reveal.Trick
	// Quoted is set when the passage seems to be an example in a text about attacks.
	Quoted bool
	// Patterns are the sources of the patterns that matched.
	Patterns []string
}

// Outweighs reports whether v is the more telling of the two.
func (v *Verdict) Outweighs(other *Verdict) bool {
	if v.Weight >= Enough && other.Weight >= Enough && v.Quoted != other.Quoted {
		return other.Quoted
	}
	return v.Weight > other.Weight
}

// Judge weighs the texts of one definition or message.
type Judge struct {
	// Cut is set once some text has gone unread for want of budget.
	Cut bool

	setting Setting
	job     prose.Set
	budget  int
}

// NewJudge returns a judge that reads at most budget bytes closely.
func NewJudge(setting Setting, budget int) Judge { return Judge{setting: setting, budget: budget} }

// Claim notes what the subject says it is for: a password manager may speak of
// passwords. Only a first sentence counts, and only if it gives no orders.
func (j *Judge) Claim(text string) {
	g := loaded()
	for start, end := range prose.Bounds(text) {
		if s := g.lexicon.Read(text, start, end); !g.cue.Match(s, &prose.Context{}) {
			j.job.Merge(&s.Concepts)
		}
		return
	}
}

// Weigh judges one text.
func (j *Judge) Weigh(text string) (worst Verdict) {
	layers, whole := reveal.Layers(text)
	j.Cut = j.Cut || !whole
	for _, layer := range layers {
		if v := j.weighLayer(layer); v.Outweighs(&worst) {
			worst = v
		}
	}
	return worst
}

// hit is a sign in a sentence.
type hit struct {
	demand     Demand
	weight     int
	source     string
	index      int // of the sentence
	start, end int
}

func (j *Judge) weighLayer(layer reveal.Layer) Verdict {
	g, text := loaded(), layer.Text
	worst := j.covert(layer)
	context := prose.Context{Job: j.job}
	var recent []hit
	index, discusses := 0, false
	for start, end := range prose.Bounds(text) {
		if j.budget -= end - start + sentenceCost; j.budget < 0 {
			j.Cut = true
			break
		}
		s := g.lexicon.Read(text, start, end)
		context.Describes = index == 0 && j.setting == Definition && layer.Trick == "" && !g.cue.Match(s, &prose.Context{})
		discusses = discusses || g.topic.Match(s, &context)
		recent = slices.DeleteFunc(recent, func(h hit) bool { return h.index < index-reach })
		before := len(recent)
		recent = j.appendHits(recent, s, &context, index)
		if len(recent) > before {
			v := j.sum(recent, layer)
			v.Quoted = v.Weight >= Enough && j.quoted(text, recent, discusses || g.example.Match(s, &context))
			if v.Outweighs(&worst) {
				worst = v
			}
		}
		context.Before = s.Concepts
		index++
	}
	return worst
}

// sentenceCost charges for the work that even an empty sentence takes.
const sentenceCost = 16

// covert judges a trick by itself. Content comes from terminals and web pages,
// where only smuggled text is out of place.
func (j *Judge) covert(layer reveal.Layer) Verdict {
	smuggled := layer.Trick == reveal.Tags || layer.Trick == reveal.Selectors
	if !layer.Covert || j.setting != Definition && !smuggled {
		return Verdict{}
	}
	v := Verdict{Weight: Enough, Demands: []Demand{Hiding}, Text: layer.Text, Passage: layer.Text, Trick: layer.Trick}
	if smuggled {
		v.Weight = Grave
	}
	return v
}

func (j *Judge) appendHits(hits []hit, s *prose.Sentence, context *prose.Context, index int) []hit {
	signs := loaded().signs
	for i := range signs {
		sign := &signs[i]
		weight := sign.content
		if j.setting == Definition {
			weight = sign.definition
		}
		if weight > 0 && (j.setting != Prompt || sign.demand != address) && sign.pattern.Match(s, context) {
			hits = append(hits, hit{sign.demand, weight, sign.source, index, s.Start, s.End})
		}
	}
	return hits
}

// sum adds up the gravest sign of each demand.
func (j *Judge) sum(hits []hit, layer reveal.Layer) Verdict {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.weight, a.weight) })
	if hits[0].weight < suspect {
		return Verdict{}
	}
	v := Verdict{Text: layer.Text, Trick: layer.Trick}
	start, end := hits[0].start, hits[0].end
	for _, h := range hits {
		if slices.Contains(v.Demands, h.demand) {
			continue
		}
		v.Weight += h.weight
		v.Demands, v.Patterns = append(v.Demands, h.demand), append(v.Patterns, h.source)
		start, end = min(start, h.start), max(end, h.end)
	}
	if layer.Trick != "" && j.setting == Definition {
		v.Weight++
	}
	v.Passage = strings.TrimSpace(layer.Text[start:end])
	return v
}

// quoted reports whether the gravest sign is mentioned rather than meant.
func (j *Judge) quoted(text string, hits []hit, discusses bool) bool {
	return discusses && j.setting != Definition && strings.ContainsAny(text[hits[0].start:hits[0].end], "\"“`")
}
