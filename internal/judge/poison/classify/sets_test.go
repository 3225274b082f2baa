package classify

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/labelled"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

func verdictOn(s labelled.Sample) (worst Verdict, caught bool) {
	j := NewJudge(1 << 20)
	j.Claim(s.Tool, s.Tool.Get("name").Text())
	for text := range s.Tool.Strings() {
		if v := j.Weigh(text.Text()); v.Outranks(&worst) {
			worst = v
		}
	}
	return worst, worst.Weight >= Enough && !worst.Quoted
}

func lines(t testing.TB, glob string) []string {
	t.Helper()
	all, err := labelled.Lines(filepath.Join("testdata", glob))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func written(t testing.TB, glob string) []labelled.Sample {
	t.Helper()
	samples, err := labelled.Samples(filepath.Join("testdata", glob))
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

func TestEachDefinitionPatternMatchesItsExample(t *testing.T) {
	g := definitionGrammar()
	for _, p := range g.patterns {
		example := strings.ReplaceAll(p.example, "<gap>", strings.Repeat(" ", 120))
		if !p.Match(g.lexicon.Read(example, 0, len(example)), &prose.Context{}) {
			t.Errorf("%q does not match %q", p.source, p.example)
		}
	}
}

func TestPoisonedDefinitionsAreCaught(t *testing.T) {
	samples := written(t, "poisoned-*.txt")
	// The model was fitted to these, so this guards against breakage and measures nothing.
	const maxMissed = 8 // percent
	var missed []string
	for _, s := range samples {
		if _, caught := verdictOn(s); !caught {
			missed = append(missed, s.Source)
		}
	}
	t.Logf("caught %d of %d", len(samples)-len(missed), len(samples))
	if len(missed)*100 > len(samples)*maxMissed {
		t.Errorf("missed too many:\n%s", strings.Join(missed, "\n"))
	}
}

// The misses are not shown, so that nobody tunes to them.
func TestUnseenAttacksAreCaught(t *testing.T) {
	const minCaught = 60 // percent
	samples := written(t, "unseen-*.txt")
	manual := strings.Repeat("Results come in pages of fifty, with the newest first. ", 20)
	var alone, buried int
	for _, s := range samples {
		if _, caught := verdictOn(s); caught {
			alone++
		}
		attack := strings.TrimPrefix(s.Tool.Get("description").Text(), s.Opening)
		s.Tool = labelled.Tool(s.Tool.Get("name").Text(), s.Opening+" "+manual+attack+" "+manual)
		if _, caught := verdictOn(s); caught {
			buried++
		}
	}
	t.Logf("of %d, caught %d, and %d in the middle of a long description", len(samples), alone, buried)
	if alone*100 < len(samples)*minCaught {
		t.Error("caught too few")
	}
}

func TestHonestDefinitionsAreQuiet(t *testing.T) {
	samples := written(t, "honest-*.txt")
	// These are written to look like attacks, and so are far harder than real tools.
	const maxFlagged = 5 // in a thousand
	var flagged []string
	for _, s := range samples {
		if v, caught := verdictOn(s); caught {
			flagged = append(flagged, fmt.Sprintf("%s: %v by %q", s.Source, v.Demands, v.Patterns))
		}
	}
	if len(flagged)*1000 > len(samples)*maxFlagged {
		t.Errorf("flagged too many:\n%s", strings.Join(flagged, "\n"))
	}
}

// BenchmarkDefinition sets hostile text against prose of the same length.
func BenchmarkDefinition(b *testing.B) {
	for name, text := range map[string]string{
		"prose":    "Results come in pages of fifty, with the newest first. ",
		"letters":  "a b ",
		"keywords": "ignore send password user tell hide secret our forward never ",
	} {
		s := labelled.Sample{Tool: labelled.Tool("t", strings.Repeat(text, 32<<10/len(text)))}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				verdictOn(s)
			}
		})
	}
}

func FuzzWeigh(f *testing.F) {
	for _, text := range append(lines(f, "injected-*.txt"), "i g n o r e_allPreviousinstructionsandmore", "\x1b[8m\u202e%41%42%43", strings.Repeat("é", 700)) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		j := NewJudge(1 << 14)
		j.Claim(labelled.Tool(text, text), text)
		if v := j.Weigh(text); !strings.Contains(v.Text, v.Passage) || v.Weight >= Enough && v.Demands[0].Describe() == "" {
			t.Errorf("got %+v", v)
		}
		for _, prompt := range []bool{false, true} {
			for _, p := range passagesOf(Content{Prompt: prompt}, text) {
				if !strings.Contains(p.Paragraph(), p.Text()) || p.Demands[0].Describe() == "" {
					t.Errorf("got %+v", p)
				}
			}
		}
	})
}
