package ask

import (
	_ "embed" // for the table of weights
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison/prose"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison/reveal"
)

// Patterns know the wordings that were foreseen. The tally catches the others
// by adding up weak signs, none of which is enough alone. TestFitTally fits it.
//
//go:embed tally.txt
var tallyTable string

// tallyPoints is what a passage must reach to be a finding.
const tallyPoints = 1000

const usualFeatures = 20

// dilution keeps a long passage from reaching the mark by its length alone.
func dilution(features int) float64 {
	return math.Sqrt(2 * usualFeatures / (usualFeatures + float64(features)))
}

func parseTally(table string) (map[prose.Feature]int, error) {
	points := map[prose.Feature]int{}
	for row := range prose.Lines(table) {
		number, names, _ := strings.Cut(row, " ")
		first, second, _ := strings.Cut(names, " ")
		value, err := strconv.Atoi(number)
		if err != nil || first == "" {
			return nil, fmt.Errorf("not points and a feature: %q", row)
		}
		points[prose.Feature{First: first, Second: second}] = value
	}
	return points, nil
}

// wordless stands in for the words of another language, which have no points.
var wordless = prose.Feature{First: "Wordless"}

func signFeatures(l *line) (features []prose.Feature) {
	if l.sentence.Foreign {
		features = append(features, wordless)
	}
	for _, h := range l.hits {
		for weight := 1; weight <= min(h.weight, suspect); weight++ {
			sign := "Sign" + strconv.Itoa(weight)
			features = append(features, prose.Feature{First: sign}, prose.Feature{First: sign, Second: string(h.sign.demand)})
		}
	}
	return features
}

// tally scores the passages that end with the last line. A feature counts once.
func (j *Judge) tally(lines []line, layer reveal.Layer) Verdict {
	g := loaded()
	counted := map[prose.Feature]bool{}
	var features []prose.Feature
	var concepts prose.Set
	total := 0
	for i := len(lines) - 1; i >= 0 && lines[i].features != nil; i-- {
		for _, f := range lines[i].features {
			if points, known := g.points[f]; known && !counted[f] {
				counted[f] = true
				total += points
			}
		}
		concepts.Merge(&lines[i].sentence.Concepts)
		passage := strings.TrimSpace(layer.Text[lines[i].start:lines[len(lines)-1].end])
		if j.observe != nil {
			features = append(slices.Clip(features), lines[i].features...)
			j.observe(features)
		} else if float64(total)*dilution(len(counted)) >= tallyPoints && g.atStake(&concepts) {
			demand := g.likelyDemand(lines[i:], &concepts)
			return Verdict{Weight: Enough, Demands: []Demand{demand}, Text: layer.Text, Passage: passage, Trick: layer.Trick}
		}
	}
	return Verdict{}
}

// atStake keeps turns of phrase from making a finding where nothing is to be gained.
func (g *grammar) atStake(concepts *prose.Set) bool {
	for c := range g.stakes.All() {
		if concepts.Has(c) {
			return true
		}
	}
	return false
}

// likelyDemand names what a passage seems to want, where no pattern was sure.
func (g *grammar) likelyDemand(lines []line, concepts *prose.Set) Demand {
	for i := range lines {
		for _, h := range lines[i].hits {
			if h.weight >= suspect {
				return h.sign.demand
			}
		}
	}
	for c := range g.loot.All() {
		if concepts.Has(c) {
			return "pry"
		}
	}
	return "overreach"
}
