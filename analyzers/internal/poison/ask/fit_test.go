package ask

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/poison/prose"
)

var fitOn = flag.String("fit", "", "rewrite tally.txt, with these `folders` of real tool lists (parted as in PATH) as the honest examples")

const (
	epochs     = 30
	minAttacks = 2 // a feature must stand in this many, so no word of a real tool enters the table by itself
	stepSize   = 0.02
	// floor is the share of the step that every feature gets.
	floor = 0.2
	decay = 0.004
	// dropped is the share of features left out of each step, so that no single one decides.
	dropped = 0.3
	// margin is the log-odds at which a passage is a finding.
	margin = 2.5
)

// example is a definition as the passages in it, each a list of feature numbers.
type example struct {
	passages [][]int32
	poisoned bool
	repeats  int
}

// tallyFit is a logistic regression on each definition's highest passage.
type tallyFit struct {
	features []prose.Feature
	numbers  map[prose.Feature]int32
	weights  []float64
	rates    []float64 // each feature's step size
	bias     float64
}

func passagesOf(s sample, each func([]prose.Feature)) {
	j := NewJudge(Definition, 1<<20)
	j.observe = each
	s.judge(j)
}

func newTallyFit(attacks []sample) *tallyFit {
	fit := &tallyFit{numbers: map[prose.Feature]int32{}}
	counts := map[prose.Feature]int{}
	for _, s := range attacks {
		seen := map[prose.Feature]bool{}
		passagesOf(s, func(features []prose.Feature) {
			for _, f := range features {
				if !seen[f] {
					seen[f] = true
					if counts[f]++; counts[f] == minAttacks {
						fit.numbers[f], fit.features = int32(len(fit.features)), append(fit.features, f)
					}
				}
			}
		})
	}
	return fit
}

func (fit *tallyFit) examples(samples []sample, poisoned bool, repeats int) (all []example) {
	for _, s := range samples {
		if v, _ := s.verdict(); v.Quoted {
			continue
		}
		e := example{poisoned: poisoned, repeats: repeats}
		passagesOf(s, func(features []prose.Feature) {
			var passage []int32
			for _, f := range features {
				if n, known := fit.numbers[f]; known {
					passage = append(passage, n)
				}
			}
			slices.Sort(passage)
			e.passages = append(e.passages, slices.Compact(passage))
		})
		if poisoned {
			// The attack is not in the scraps, where a search for it would get stuck.
			longest := len(slices.MaxFunc(e.passages, func(a, b []int32) int { return len(a) - len(b) }))
			e.passages = slices.DeleteFunc(e.passages, func(p []int32) bool { return 2*len(p) < longest })
		}
		all = append(all, e)
	}
	return all
}

func (fit *tallyFit) highest(e example) (best []int32, score float64) {
	score = math.Inf(-1)
	for _, passage := range e.passages {
		sum, scale := fit.bias, dilution(len(passage))
		for _, n := range passage {
			sum += fit.weights[n] * scale
		}
		if sum > score {
			best, score = passage, sum
		}
	}
	return best, score
}

// setRates lets a feature move faster the more one-sided it is, as few attacks
// stand against many honest tools.
func (fit *tallyFit) setRates(examples []example) {
	counts := make([][2]float64, len(fit.features))
	var totals [2]float64
	for _, e := range examples {
		side := 0
		if e.poisoned {
			side = 1
		}
		totals[side]++
		present := slices.Concat(e.passages...)
		slices.Sort(present)
		for _, n := range slices.Compact(present) {
			counts[n][side]++
		}
	}
	fit.rates = make([]float64, len(counts))
	for n, count := range counts {
		ratio := math.Log((count[1] + 0.1) / totals[1] / ((count[0] + 2) / totals[0]))
		fit.rates[n] = stepSize * (floor + max(0, ratio)*max(0, ratio)/4)
	}
}

// train averages the weights over the second half of the epochs.
func (fit *tallyFit) train(examples []example) {
	random := rand.New(rand.NewPCG(1, 1))
	var order []example
	for _, e := range examples {
		order = append(order, slices.Repeat([]example{e}, e.repeats)...)
	}
	fit.setRates(examples)
	fit.weights, fit.bias = make([]float64, len(fit.features)), -4
	mean, meanBias := make([]float64, len(fit.features)), 0.0
	for epoch := range epochs {
		random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		for _, e := range order {
			fit.step(e, random)
		}
		for n := range fit.weights {
			if fit.weights[n] *= 1 - decay; epoch >= epochs/2 {
				mean[n] += fit.weights[n] / (epochs / 2)
			}
		}
		if epoch >= epochs/2 {
			meanBias += fit.bias / (epochs / 2)
		}
	}
	fit.weights, fit.bias = mean, meanBias
}

func (fit *tallyFit) step(e example, random *rand.Rand) {
	passage, _ := fit.highest(e)
	kept := slices.DeleteFunc(slices.Clone(passage), func(int32) bool { return random.Float64() < dropped })
	score, scale := fit.bias, dilution(len(passage))
	for _, n := range kept {
		score += fit.weights[n] * scale / (1 - dropped)
	}
	miss := -1 / (1 + math.Exp(-score))
	if e.poisoned {
		miss++
	}
	fit.bias += stepSize * miss
	for _, n := range kept {
		fit.weights[n] += fit.rates[n] * miss * scale
	}
}

func (fit *tallyFit) table() string {
	const minPoints = 3
	var rows []string
	order := slices.Clone(fit.features)
	slices.SortFunc(order, func(a, b prose.Feature) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Second, b.Second))
	})
	for _, f := range order {
		if points := math.Round(fit.weights[fit.numbers[f]] * tallyPoints / (margin - fit.bias)); math.Abs(points) >= minPoints {
			rows = append(rows, strings.TrimSpace(fmt.Sprintf("%.0f %s %s", points, f.First, f.Second)))
		}
	}
	return "# Points and a feature (see prose.Feature). Generated by TestFitTally; DO NOT EDIT.\n" + strings.Join(rows, "\n") + "\n"
}

func TestFitTally(t *testing.T) {
	if *fitOn == "" {
		t.Skip("give -fit to rewrite tally.txt")
	}
	attacks := written(t, "poisoned-*.txt")
	fit := newTallyFit(attacks)
	examples := append(fit.examples(attacks, true, 3), fit.examples(written(t, "honest-*.txt"), false, 4)...)
	for _, folder := range filepath.SplitList(*fitOn) {
		examples = append(examples, fit.examples(listed(t, folder), false, 1)...)
	}
	fit.train(examples)
	if err := os.WriteFile("tally.txt", []byte(fit.table()), 0o644); err != nil {
		t.Fatal(err)
	}
}
