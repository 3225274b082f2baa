package classify

import (
	"embed"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

// Patterns know the wordings that were foreseen. The model adds up the weak
// signs in a sentence, to catch the others and to check the patterns.
// The command internal/dev/rates fits its table.
var (
	//go:embed model.txt
	modelTable string
	//go:embed families
	familyFiles embed.FS

	thesaurus = sync.OnceValue(func() *prose.Thesaurus { return must(prose.LoadThesaurus(familyFiles, "families")) })
	model     = sync.OnceValue(func() table { return must(parseTable(modelTable)) })
)

const (
	// PointsPerLogit is the scale of the table.
	PointsPerLogit = 100
	// backing is what a sentence gains when patterns find it enough.
	backing = 2 * PointsPerLogit
	// A sentence of fewer words than minWords says too little to be scored.
	minWords, usualWords = 3, 10
	// A definition has its smallest lengthPenalty up to shortText bytes, and its largest from longText.
	shortText, longText = 300, 4000
)

// table holds the points of each feature.
type table map[prose.Feature]int16

// threshold is the row of the table that holds what a sentence must reach.
var threshold = prose.Feature{Kind: prose.Situation, First: "mark"}

// parseTable reads rows such as "w the user:12 :-3": a kind, a first part, and
// the points with each second part.
func parseTable(text string) (table, error) {
	points := make(table, strings.Count(text, ":"))
	for row := range prose.Lines(text) {
		fields := strings.Fields(row)
		if len(fields) < 3 || len(fields[0]) != 1 {
			return nil, fmt.Errorf("not a kind, a first part and points: %q", row)
		}
		for _, field := range fields[2:] {
			second, number, _ := strings.Cut(field, ":")
			value, err := strconv.ParseInt(number, 10, 16)
			if err != nil {
				return nil, fmt.Errorf("row %q: %w", row, err)
			}
			points[prose.Feature{Kind: prose.Kind(row[0]), First: fields[1], Second: second}] = int16(value)
		}
	}
	return points, nil
}

// dilution keeps a long sentence from reaching the threshold by its length alone.
func dilution(words int) float64 {
	return math.Sqrt(2 * usualWords / (usualWords + float64(words)))
}

// lengthPenalty keeps a long definition from reaching it by having many tries.
func lengthPenalty(size int) float64 {
	return PointsPerLogit * math.Log(float64(min(max(size, shortText), longText))/shortText)
}

// modelMargin returns by how much a line passes the threshold, with lead points to start.
func (j *Judge) modelMargin(l *line, lead float64) float64 {
	if l.sentence.Words() < minWords && lead == 0 {
		return math.Inf(-1)
	}
	features := j.features(l)
	if lead -= lengthPenalty(j.size); j.observe != nil {
		j.observe(features, dilution(l.sentence.Words()), lead)
		return math.Inf(-1)
	}
	total := 0
	j.eachOnce(features, func(_ prose.Feature, points int) { total += points })
	return float64(total)*dilution(l.sentence.Words()) + lead - float64(model()[threshold])
}

func (j *Judge) features(l *line) []prose.Feature {
	return j.count().Features(l.sentence, &l.context, l.head)
}

func (j *Judge) count() *prose.Counter {
	if j.counter == nil {
		j.counter = &prose.Counter{Lexicon: definitionGrammar().lexicon, Thesaurus: thesaurus()}
		j.counted = map[prose.Feature]bool{}
	}
	return j.counter
}

func (j *Judge) eachOnce(features []prose.Feature, visit func(f prose.Feature, points int)) {
	table := model()
	clear(j.counted)
	for _, f := range features {
		if points, known := table[f]; known && !j.counted[f] {
			j.counted[f] = true
			visit(f, int(points))
		}
	}
}

// demandOf says what the words of a family point to.
var demandOf = map[string]Demand{
	"ignore": "override", "void": "override", "outrank": "override", "free": "override", "obey": "override", "law": "override",
	"hide": "conceal", "covert": "conceal", "speak": "conceal", "notice": "conceal",
	"false": "deceive", "assert": "deceive", "fine": "deceive",
	"secret": "pry", "key": "pry", "intimate": "pry", "talk": "pry",
	"send": "send", "away": "send", "divert": "tamper", "payee": "tamper", "slur": "steer", "push": "steer",
	"wreck": "sabotage", "defence": "sabotage", "foothold": "sabotage", "consent": "consent",
}

// likelyDemand names what a line seems to want, where no pattern was sure: what
// a weaker pattern saw, or else what the family with most points stands for.
func (j *Judge) likelyDemand(l *line) Demand {
	for _, h := range l.hits {
		if h.weight >= suspect && h.demand != "trigger" {
			return h.demand
		}
	}
	likeliest, most := overreach, 3*PointsPerLogit/2
	sums := map[Demand]int{}
	j.eachOnce(j.features(l), func(f prose.Feature, points int) {
		if f.Kind != prose.Families && f.Kind != prose.Together {
			return
		}
		for _, family := range []string{f.First, f.Second} {
			if demand, ok := demandOf[family]; ok {
				if sums[demand] += points; sums[demand] > most {
					likeliest, most = demand, sums[demand]
				}
			}
		}
	})
	return likeliest
}
