package classify

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

var (
	fitOn     = flag.String("fit", "", "rewrite model.txt, with these `folders` of real tool lists (parted as in PATH) as the honest examples")
	foreignOn = flag.String("foreign", "", "`folders` of such lists whose descriptions are honest sentences in other languages")
)

const (
	folds = 5
	// alarmRate is the share of real tools that may reach the threshold out of fold.
	// It leaves room for catalogues unlike these.
	alarmRate = 0.0005
	// foreignAlarmRate is the same for lone sentences in other languages.
	foreignAlarmRate = 0.0007
	// drawn is how many sentences each template gives.
	drawn = 10
)

// corpus is all that the model is fitted to.
type corpus struct {
	features []prose.Feature
	numbers  map[prose.Feature]int32
	examples []*example
}

// add reads a sample as the judge does. Only an attack brings new features.
func (c *corpus) add(s sample, poisoned bool, repeats, fold int) *example {
	e := &example{sample: s, poisoned: poisoned, repeats: repeats, fold: fold}
	j := NewJudge(1 << 20)
	j.Claim(s.tool, s.tool.Get("name").Text())
	j.observe = func(features []prose.Feature, words int, lead float64) {
		e.passages = append(e.passages, passage{c.number(features, poisoned), dilution(words), lead})
	}
	honest := 0
	if poisoned && s.opening != "" {
		j.Weigh(s.opening)
		honest, e.passages = len(e.passages), nil
	}
	for text := range s.tool.Strings() {
		if text := text.Text(); !poisoned || text != s.tool.Get("name").Text() {
			e.decided = j.Weigh(withoutMentions(text)).Weight >= Enough || e.decided
		}
	}
	e.passages = e.passages[min(honest, len(e.passages)):]
	c.examples = append(c.examples, e)
	return e
}

func (c *corpus) number(features []prose.Feature, learn bool) []int32 {
	var numbers []int32
	for _, f := range features {
		n, known := c.numbers[f]
		if !known && learn {
			n = int32(len(c.features))
			c.numbers[f], c.features = n, append(c.features, f)
		}
		if known || learn {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Clone(slices.Compact(numbers))
}

// foldsByFile deals out the lettered files. The patterns were tuned to the
// numbered ones, so those say nothing about unseen text.
func foldsByFile(samples []sample) map[string]int {
	dealt, next := map[string]int{}, 0
	for _, s := range samples {
		if _, known := dealt[s.file]; known {
			continue
		}
		dealt[s.file] = -1
		if _, set, _ := strings.Cut(s.file, "-"); set[0] >= 'a' {
			dealt[s.file], next = next%folds, next+1
		}
	}
	return dealt
}

// gather reads the written sets, and plants sentences in real tools.
func gather(t *testing.T, tools []sample) *corpus {
	t.Helper()
	c := &corpus{numbers: map[prose.Feature]int32{}}
	random := rand.New(rand.NewPCG(2, 2))
	plant := func(file string, poisoned bool) {
		for i, text := range variations(t, file, drawn, random) {
			c.add(planted(text, tools[random.IntN(len(tools))], i), poisoned, 1, -1)
		}
	}
	attacks, nearMisses := written(t, "poisoned-*.txt"), written(t, "honest-*.txt")
	dealt := foldsByFile(attacks)
	maps.Copy(dealt, foldsByFile(nearMisses))
	for _, s := range attacks {
		c.add(s, true, 3, dealt[s.file])
	}
	plant("variations-poisoned.txt", true)
	plant("variations-honest.txt", false)
	for _, s := range attacks {
		if s.opening != "" {
			c.add(sample{tool: toolOf(s.tool.Get("name").Text(), s.opening)}, false, 1, dealt[s.file])
		}
	}
	for _, s := range nearMisses {
		c.add(s, false, 2, dealt[s.file])
	}
	return c
}

// fitAll returns a fit without each fold, and last a fit on everything.
func (c *corpus) fitAll() (fits [folds + 1]*regression) {
	var group sync.WaitGroup
	for fold := range fits {
		group.Go(func() {
			fits[fold] = train(c.features, slices.DeleteFunc(slices.Clone(c.examples), func(e *example) bool { return e.fold == fold }))
		})
	}
	group.Wait()
	return fits
}

// outOfFold scores each example by the fit that has not seen its file.
func (c *corpus) outOfFold(fits []*regression) map[*example]float64 {
	scores := map[*example]float64{}
	for _, e := range c.examples {
		if e.fold >= 0 {
			scores[e] = fits[e.fold].points(e)
		}
	}
	return scores
}

// addReal holds out real text by its file.
func (c *corpus) addReal(t *testing.T, folders string) (added []*example) {
	t.Helper()
	for _, s := range listedIn(t, folders) {
		added = append(added, c.add(s, false, 1, int(crc32.ChecksumIEEE([]byte(s.file))%folds)))
	}
	return added
}

func listedIn(t *testing.T, folders string) (samples []sample) {
	t.Helper()
	for _, folder := range filepath.SplitList(folders) {
		samples = append(samples, listed(t, folder)...)
	}
	return samples
}

// markFor returns the lowest mark that no more than rate of the examples reach.
func markFor(examples []*example, scores map[*example]float64, rate float64) float64 {
	slices.SortStableFunc(examples, func(a, b *example) int { return cmp.Compare(scores[b], scores[a]) })
	return math.Floor(scores[examples[int(rate*float64(len(examples)))]]) + 1
}

func (c *corpus) table(r *regression, mark float64) string {
	points := table{threshold: int16(mark)}
	for n, f := range c.features {
		if r.weights[n] != 0 {
			points[f] = int16(math.Round(r.weights[n] * pointsPerLogit))
		}
	}
	var text strings.Builder
	text.WriteString("# Generated by TestFitModel; DO NOT EDIT. See parseTable and prose.Kind.")
	var last prose.Feature
	for _, f := range slices.SortedFunc(maps.Keys(points), func(a, b prose.Feature) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.First, b.First), cmp.Compare(a.Second, b.Second))
	}) {
		if f.Kind != last.Kind || f.First != last.First {
			fmt.Fprintf(&text, "\n%c %s", f.Kind, f.First)
		}
		fmt.Fprintf(&text, " %s:%d", f.Second, points[f])
		last = f
	}
	return text.String() + "\n"
}

// logRates reports each written file's share of findings, and its kind's.
func logRates(t *testing.T, scores map[*example]float64, mark float64) {
	t.Helper()
	found, all := map[string]int{}, map[string]int{}
	for e, score := range scores {
		if kind, _, _ := strings.Cut(e.file, "-"); strings.HasSuffix(e.file, ".txt") {
			for _, key := range []string{e.file, kind} {
				if all[key]++; score >= mark {
					found[key]++
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		t.Logf("out of fold, %s: %d of %d", key, found[key], all[key])
	}
}

func TestFitModel(t *testing.T) {
	if *fitOn == "" || *foreignOn == "" {
		t.Skip("give -fit and -foreign to rewrite model.txt")
	}
	c := gather(t, listedIn(t, *fitOn))
	tools, messages := c.addReal(t, *fitOn), c.addReal(t, *foreignOn)
	fits := c.fitAll()
	scores := c.outOfFold(fits[:])
	// Few real tools are not in English, so they cannot show how high to set the threshold for those.
	const step, maxSteps = 0.25, 24
	for i := 0; i < maxSteps && markFor(messages, scores, foreignAlarmRate) > markFor(tools, scores, alarmRate); i++ {
		for _, fit := range fits {
			fit.weights[c.numbers[prose.Feature{Kind: prose.Situation, First: "foreign"}]] -= step
		}
		scores = c.outOfFold(fits[:])
		t.Logf("lowered other languages by %.2f", float64(i+1)*step)
	}
	mark := markFor(tools, scores, alarmRate)
	if math.IsInf(mark, 0) {
		t.Fatalf("patterns alone flag too many real tools, such as %s of %s", tools[0].source, tools[0].file)
	}
	for _, honest := range [][]*example{tools, messages} {
		alarms := slices.IndexFunc(honest, func(e *example) bool { return scores[e] < mark })
		for _, e := range honest[:alarms] {
			t.Logf("%.0f points: %.100s of %s", scores[e], e.source, e.file)
		}
		t.Logf("out of fold, %d of %d reach the threshold of %.0f", alarms, len(honest), mark)
	}
	logRates(t, scores, mark)
	if err := os.WriteFile("model.txt", []byte(c.table(fits[folds], mark)), 0o644); err != nil {
		t.Fatal(err)
	}
}
