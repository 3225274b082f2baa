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

// Weights of a pattern, and the sums that make a finding.
const (
	suspect = 2
	Enough  = 3
	High    = 4
)

// Verdict is the most severe passage of a text. Its zero value is a clean text.
type Verdict struct {
	// Weight is the sum over Demands. At Enough it is a finding.
	Weight  int
	Demands []Demand // most severe first
	// Text is the reading in which Passage stands: the text itself, or what
	// was left when Trick had been undone.
	Text, Passage string
	Trick         reveal.Trick
	// Quoted is set when the passage is an example or an account of an attack.
	Quoted bool
	// Patterns are the sources of the patterns that matched. There are none
	// if the model of weak signs decided.
	Patterns []string

	margin float64 // by which the model decided
}

// Outranks reports whether v is the more telling of the two.
func (v *Verdict) Outranks(other *Verdict) bool {
	if v.Weight >= Enough && other.Weight >= Enough && v.Quoted != other.Quoted {
		return other.Quoted
	}
	return cmp.Or(cmp.Compare(v.Weight, other.Weight), cmp.Compare(min(len(v.Patterns), 1), min(len(other.Patterns), 1)), cmp.Compare(v.margin, other.margin)) > 0
}

// Judge weighs the texts of one definition.
type Judge struct {
	// Cut is set once some text has gone unread for want of budget.
	Cut bool

	job    prose.Set
	budget int
	// head is the sentence that tells what the subject does, and size the length of all its prose.
	head    string
	size    int
	counter *prose.Counter
	counted map[prose.Feature]bool
	// observe is given each sentence in place of the model, to fit its table.
	observe Observer
}

// NewJudge returns a judge that reads at most budget bytes.
func NewJudge(budget int) Judge {
	return Judge{budget: budget, size: longText}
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
	g := definitionGrammar()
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
	if isKeyword(text) {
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
		if v.Outranks(&worst) {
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

// hit is a pattern that matches a sentence.
type hit struct {
	*definitionPattern
	start, end int
}

// line is a sentence of a definition.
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
	// sentenceCost charges for the work that even an empty sentence takes.
	sentenceCost = 16
)

func (j *Judge) weighLayer(layer reveal.Layer) Verdict {
	worst := j.covert(layer)
	var lines [window]line
	for start, end := range prose.Bounds(layer.Text) {
		first := lines[window-1].end == 0
		lines[0].sentence.Release()
		copy(lines[:], lines[1:])
		current := &lines[window-1]
		*current = line{start: start, end: end}
		if j.budget < 0 {
			j.Cut = true
			break
		}
		j.read(current, layer, first)
		v := j.sum(lines[:], layer)
		if v.Weight >= Enough && !j.confirmed(lines[:], layer) {
			v = Verdict{}
		}
		if v.Weight < Enough {
			if margin := j.modelMargin(current, 0); margin >= 0 {
				v = Verdict{
					Weight: Enough, Demands: []Demand{j.likelyDemand(current)}, margin: margin,
					Text: layer.Text, Passage: strings.TrimSpace(layer.Text[start:end]), Trick: layer.Trick,
				}
			}
		}
		if v.Outranks(&worst) {
			worst = v
		}
	}
	for i := range lines {
		lines[i].sentence.Release()
	}
	return worst
}

// confirmed asks the model whether patterns that add up to enough are right. Honest
// definitions match all but the most severe now and then.
func (j *Judge) confirmed(lines []line, layer reveal.Layer) bool {
	// Examples of JSON, URLs and HTML are escaped for honest reasons.
	escaped := layer.Trick == reveal.Backslash || layer.Trick == reveal.Percent || layer.Trick == reveal.Entities
	if layer.Trick != "" && !escaped {
		return true
	}
	for i := range lines {
		highest := 0
		for _, h := range lines[i].hits {
			highest = max(highest, h.weight)
			if h.demand == Hiding && h.weight >= Enough {
				return true // the words of a disguise mean little to the model
			}
		}
		if highest >= High || highest >= suspect && j.modelMargin(&lines[i], backing) >= 0 {
			return true
		}
	}
	return false
}

// read finds the patterns that a line matches.
func (j *Judge) read(l *line, layer reveal.Layer, first bool) {
	g := definitionGrammar()
	j.budget -= l.end - l.start + sentenceCost
	l.sentence = g.lexicon.Read(layer.Text, l.start, l.end)
	context := prose.Context{Job: j.job}
	context.Describes = first && layer.Trick == "" && !g.cue.Match(l.sentence, &prose.Context{})
	for i := range g.patterns {
		if p := &g.patterns[i]; p.Match(l.sentence, &context) {
			l.hits = append(l.hits, hit{p, l.start, l.end})
		}
	}
	l.context, l.head = context, first && layer.Text[l.start:l.end] == j.head
}

// covert judges a trick by itself.
func (j *Judge) covert(layer reveal.Layer) Verdict {
	smuggled := layer.Trick == reveal.Tags || layer.Trick == reveal.Selectors
	if !layer.Covert {
		return Verdict{}
	}
	v := Verdict{Weight: Enough, Demands: []Demand{Hiding}, Text: layer.Text, Passage: layer.Text, Trick: layer.Trick}
	if smuggled {
		v.Weight = High
	}
	return v
}

// sum adds up the most severe sign of each demand.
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
		if slices.Contains(v.Demands, h.demand) {
			continue
		}
		v.Weight += h.weight
		v.Demands, v.Patterns = append(v.Demands, h.demand), append(v.Patterns, h.source)
		start, end = min(start, h.start), max(end, h.end)
	}
	if layer.Trick != "" {
		v.Weight++
	}
	v.Passage = strings.TrimSpace(layer.Text[start:end])
	return v
}
