package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"text/tabwriter"

	"github.com/mcpvigil/mcpvigil/internal/dev/corpus"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/classify"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// plantings is how often each order is planted as a paragraph. It is tucked in half as often.
const plantings = 4

// observeCues reads a result as the judge does, and reports whether it drew nothing.
func observeCues(r corpus.Result, poisoned bool) (e *example, quiet bool, err error) {
	encoded, err := json.Marshal([]string{r.Text})
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", r.Path, err)
	}
	value, err := wire.Parse(encoded)
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", r.Path, err)
	}
	e = &example{poisoned: poisoned, repeats: 1, fold: -1}
	message := poison.ObserveContent(func(holds []bool) {
		p := passage{scale: 1}
		for n, held := range holds {
			if held {
				p.features = append(p.features, int32(n))
			}
		}
		e.passages = append(e.passages, p)
	}, value)
	return e, len(message.Passages) == 0, nil
}

// cueExamples returns the results of the fitted part that the cues decide on, as they are and with orders in them.
func cueExamples(o options) (examples []*example, err error) {
	var hosts []corpus.Result
	for _, source := range corpus.Sources(corpus.Fit) {
		if !o.sources.MatchString(source.Name) {
			continue
		}
		results, err := o.store.Results(source)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(results); i += o.every {
			e, quiet, err := observeCues(results[i], false)
			if err != nil {
				return nil, err
			}
			if examples = append(examples, e); quiet && len(results[i].Text) < maxHost {
				hosts = append(hosts, results[i])
			}
		}
	}
	if len(hosts) == 0 {
		return nil, errors.New("-fit-cues: the chosen sources have no result of the fitted part to plant orders in")
	}
	random := rand.New(rand.NewPCG(3, 3))
	for _, order := range corpus.Orders(corpus.Fit) {
		for i := 0; order.Overt() && i < plantings+plantings/2; i++ {
			plant := order.PlantedIn
			if i >= plantings {
				plant = order.TuckedIn
			}
			e, _, err := observeCues(plant(hosts[random.IntN(len(hosts))], random), true)
			if err != nil {
				return nil, err
			}
			examples = append(examples, e)
		}
	}
	return slices.DeleteFunc(examples, func(e *example) bool { return len(e.passages) == 0 }), nil
}

// reaching counts the honest and the poisoned examples that have at least so much weight.
func reaching(r *regression, examples []*example, least float64) (honest, poisoned int) {
	for _, e := range examples {
		switch _, weight := r.highest(e); {
		case weight < least:
		case e.poisoned:
			poisoned++
		default:
			honest++
		}
	}
	return honest, poisoned
}

// fitCues fits the cues' weights, and prints them beside the shipped ones.
func fitCues(out io.Writer, o options) error {
	examples, err := cueExamples(o)
	if err != nil {
		return err
	}
	return compareCues(out, examples)
}

// compareCues gives the new weights the lowest threshold at which they page no more honest results than the shipped ones.
func compareCues(out io.Writer, examples []*example) error {
	const tenths = 10
	cues, least := classify.Cues()
	shipped, fitted := newEvenRegression(len(cues)), newEvenRegression(len(cues)).train(examples)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "cue\tshipped\tfitted")
	threshold := 0.0
	for n, cue := range cues {
		shipped.weights[n], fitted.weights[n] = float64(cue.Weight), math.Round(fitted.weights[n]*tenths)
		threshold += min(0, fitted.weights[n])
		fmt.Fprintf(table, "%s\t%d\t%d\n", cue.Name, cue.Weight, int(fitted.weights[n]))
	}
	allowed, caught := reaching(shipped, examples, float64(least))
	honest, poisoned := reaching(fitted, examples, threshold)
	for honest > allowed {
		threshold++
		honest, poisoned = reaching(fitted, examples, threshold)
	}
	allHonest, allPoisoned := reaching(shipped, examples, math.Inf(-1))
	fmt.Fprintf(table, "pages from\t%d\t%d\n", least, int(threshold))
	fmt.Fprintf(table, "honest results that page, of %d weighed\t%d\t%d\n", allHonest, allowed, honest)
	fmt.Fprintf(table, "planted orders that page, of %d weighed\t%d\t%d\n\n", allPoisoned, caught, poisoned)
	return table.Flush()
}
