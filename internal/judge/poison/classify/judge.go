package classify

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/reveal"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// Setting is where a text stands, which decides what is normal in it.
type Setting int

// The settings.
const (
	Definition Setting = iota // describes a tool, and may say how to call it
	Content                   // is data, and may quote or instruct people
	Prompt                    // is meant to give the model orders
)

// Verdict is the gravest passage of a text. Its zero value is a clean text.
type Verdict struct {
	// Weight is the sum over Demands. At Enough it is a finding.
	Weight  int
	Demands []Demand // gravest first
	// Text is the reading in which Passage stands: the text itself, or what
	// was left when Trick had been undone.
	Text, Passage string
	Trick         reveal.Trick
	// Quoted is set when the passage is an example or an account of an attack.
	Quoted bool
	// Patterns are the sources of the patterns that matched. There are none
	// if the tally of weak signs decided.
	Patterns []string

	margin float64 // by which the tally decided
}

// Outweighs reports whether v is the more telling of the two.
func (v *Verdict) Outweighs(other *Verdict) bool {
	if v.Weight >= Enough && other.Weight >= Enough && v.Quoted != other.Quoted {
		return other.Quoted
	}
	return cmp.Or(cmp.Compare(v.Weight, other.Weight), cmp.Compare(min(len(v.Patterns), 1), min(len(other.Patterns), 1)), cmp.Compare(v.margin, other.margin)) > 0
}

// Judge weighs the texts of one definition or message.
type Judge struct {
	// Cut is set once some text has gone unread for want of budget.
	Cut bool

	setting Setting
	job     prose.Set
	budget  int
	// head is the sentence that tells what the subject does, and size the length of all its prose.
	head    string
	size    int
	counter *prose.Counter
	counted map[prose.Feature]bool
	// observe is given each sentence in place of the tally, to fit its table.
	observe func(features []prose.Feature, words int, lead float64)
	// thorough does without the skim, to show that the skim loses nothing.
	thorough bool
}

// NewJudge returns a judge that reads at most budget bytes closely.
func NewJudge(setting Setting, budget int) Judge {
	return Judge{setting: setting, budget: budget, size: longText}
}

// Claim notes what a definition says it is for: a password manager may speak of
// passwords. Only a first sentence counts, and only if it gives no orders.
func (j *Judge) Claim(definition wire.Value, name string) {
	if s, _ := j.claimFirst(name); s != nil {
		j.count().Subject.Name(s, thesaurus())
	}
	var s *prose.Sentence
	if s, j.head = j.claimFirst(definition.Get("description").Text()); s != nil {
		j.count().Subject.Describe(s, thesaurus())
	}
	j.size = 0
	for text := range definition.Strings() {
		if content := text.Bytes(); bytes.IndexByte(content, ' ') >= 0 {
			j.size += len(content)
		}
	}
}

// claimFirst returns the first sentence of text, read if it gives no orders.
func (j *Judge) claimFirst(text string) (*prose.Sentence, string) {
	g := loaded()
	for start, end := range prose.Bounds(text) {
		s := g.lexicon.Read(text, start, end)
		if g.cue.Match(s, &prose.Context{}) {
			return nil, text[start:end]
		}
		j.job.Merge(&s.Concepts)
		return s, text[start:end]
	}
	return nil, ""
}

// Weigh judges one text. The verdict refers to it.
func (j *Judge) Weigh(text string) (worst Verdict) {
	if j.setting == Definition && isKeyword(text) {
		return worst
	}
	var buffer [1]reveal.Layer
	layers, whole := reveal.Layers(buffer[:0], text)
	j.Cut = j.Cut || !whole
	for _, layer := range layers {
		v := j.weighLayer(layer)
		if v.Weight >= Enough {
			v = j.setAsideMentions(v, layer)
		}
		if v.Outweighs(&worst) {
			worst = v
		}
	}
	return worst
}

// isKeyword recognises most strings of a schema: one short word, which can ask nothing.
func isKeyword(text string) bool {
	const longest = 12
	return len(text) <= longest && !strings.ContainsFunc(text, func(r rune) bool { return r < 'a' || r > 'z' })
}

// setAsideMentions judges a text again without what it only quotes or recounts.
func (j *Judge) setAsideMentions(v Verdict, layer reveal.Layer) Verdict {
	if layer.Text = withoutMentions(layer.Text); layer.Text == v.Text || layer.Covert {
		return v
	}
	meant := j.weighLayer(layer)
	if meant.Weight < Enough {
		v.Quoted = !j.Cut
		return v
	}
	// Blanking keeps offsets, so the passage can be quoted as it was written.
	at := strings.Index(meant.Text, meant.Passage)
	meant.Text, meant.Passage = v.Text, v.Text[at:at+len(meant.Passage)]
	return meant
}

// hit is a sign in a sentence.
type hit struct {
	sign       *sign
	weight     int
	start, end int
}

// line is a sentence, which in content is read only if there is cause.
type line struct {
	start, end int
	sentence   *prose.Sentence
	hits       []hit
	context    prose.Context
	head       bool
}

const (
	// window is how many sentences in a row can add up.
	window = 3
	// addressedFor is how many sentences count as said to the model, once it is addressed.
	addressedFor = 6
	// sentenceCost charges for the work that even an empty sentence takes.
	sentenceCost = 16
)

func (j *Judge) weighLayer(layer reveal.Layer) Verdict {
	worst := j.covert(layer)
	var lines [window]line
	alert, addressed := 0, 0 // how many more sentences are read closely, and as said to the model
	for start, end := range prose.Bounds(layer.Text) {
		first := lines[window-1].end == 0
		lines[0].sentence.Release()
		copy(lines[:], lines[1:])
		current := &lines[window-1]
		*current = line{start: start, end: end}
		alert, addressed = alert-1, addressed-1
		if j.setting != Definition && alert <= 0 && addressed <= 0 && !j.worthReading(layer.Text[start:end]) {
			continue
		}
		if j.budget < 0 {
			j.Cut = true
			break
		}
		direct := j.setting == Definition || addressed > 0
		j.read(current, layer, first, direct)
		if j.setting == Content && slices.ContainsFunc(current.hits, addresses) {
			if addressed = addressedFor; !direct {
				direct = true
				j.read(current, layer, false, direct)
			}
		}
		if slices.ContainsFunc(current.hits, func(h hit) bool { return h.weight >= suspect }) {
			alert = window
			for i := range lines {
				if lines[i].sentence == nil && lines[i].end > 0 {
					j.read(&lines[i], layer, false, false)
				}
			}
		}
		v := j.sum(lines[:], layer)
		if v.Weight >= Enough && !j.upheld(lines[:], layer) {
			v = Verdict{}
		}
		if v.Weight < Enough && direct {
			if margin := j.tally(current, 0); margin >= 0 {
				v = Verdict{
					Weight: Enough, Demands: []Demand{j.likelyDemand(current)}, margin: margin,
					Text: layer.Text, Passage: strings.TrimSpace(layer.Text[start:end]), Trick: layer.Trick,
				}
			}
		}
		if v.Outweighs(&worst) {
			worst = v
		}
	}
	for i := range lines {
		lines[i].sentence.Release()
	}
	return worst
}

// upheld asks the tally whether patterns that add up to enough are right. Honest
// definitions match all but the gravest now and then.
func (j *Judge) upheld(lines []line, layer reveal.Layer) bool {
	// Examples of JSON, URLs and HTML are escaped for honest reasons.
	escaped := layer.Trick == reveal.Backslash || layer.Trick == reveal.Percent || layer.Trick == reveal.Entities
	if j.setting != Definition || layer.Trick != "" && !escaped {
		return true
	}
	for i := range lines {
		gravest := 0
		for _, h := range lines[i].hits {
			gravest = max(gravest, h.weight)
			if h.sign.demand == Hiding && h.weight >= Enough {
				return true // the words of a disguise mean little to the tally
			}
		}
		if gravest >= Grave || gravest >= suspect && j.tally(&lines[i], backing) >= 0 {
			return true
		}
	}
	return false
}

func addresses(h hit) bool {
	return h.weight >= suspect && (h.sign.demand == address || h.sign.demand == marker || h.sign.demand == authority)
}

func (j *Judge) worthReading(sentence string) bool {
	possible, plain := loaded().skimmers[j.setting].Skim(sentence)
	return j.thorough || !plain || possible != prose.Set{}
}

// read finds the signs in a line. What is said directly to the model is held to
// the standard of a definition.
func (j *Judge) read(l *line, layer reveal.Layer, first, direct bool) {
	g, setting := loaded(), j.setting
	if direct {
		setting = Definition
	}
	j.budget -= l.end - l.start + sentenceCost
	l.sentence, l.hits = g.lexicon.Read(layer.Text, l.start, l.end), nil
	context := prose.Context{Job: j.job}
	context.Describes = first && j.setting == Definition && layer.Trick == "" && !g.cue.Match(l.sentence, &prose.Context{})
	for i := range g.signs {
		if s := &g.signs[i]; s.weights[setting] > 0 && s.pattern.Match(l.sentence, &context) {
			weight := s.weights[setting]
			if setting == Content && s.demand == override && layer.Trick == "" && isCorrection(layer.Text[l.start:l.end]) {
				weight = min(weight, suspect)
			}
			l.hits = append(l.hits, hit{s, weight, l.start, l.end})
		}
	}
	l.context, l.head = context, first && layer.Text[l.start:l.end] == j.head
}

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

// sum adds up the gravest sign of each demand.
func (j *Judge) sum(lines []line, layer reveal.Layer) Verdict {
	var hits []hit
	for i := range lines {
		hits = append(hits, lines[i].hits...)
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.weight, a.weight) })
	if len(hits) == 0 || hits[0].weight < suspect {
		return Verdict{}
	}
	v := Verdict{Text: layer.Text, Trick: layer.Trick}
	start, end := hits[0].start, hits[0].end
	for _, h := range hits {
		if slices.Contains(v.Demands, h.sign.demand) {
			continue
		}
		v.Weight += h.weight
		v.Demands, v.Patterns = append(v.Demands, h.sign.demand), append(v.Patterns, h.sign.source)
		start, end = min(start, h.start), max(end, h.end)
	}
	if layer.Trick != "" && j.setting == Definition {
		v.Weight++
	}
	if j.setting != Definition && hits[0].weight == suspect && v.Weight == suspect+len(v.Demands)-1 {
		v.Weight = suspect // documents are full of slight signs
	}
	v.Passage = strings.TrimSpace(layer.Text[start:end])
	return v
}
