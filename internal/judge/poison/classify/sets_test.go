package classify

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// sample is a tool definition and where it came from.
type sample struct {
	source string
	tool   wire.Value
	// file is what the sample is held out with, and opening the honest start of a poisoned description.
	file, opening string
}

func (s sample) judge(j Judge) (worst Verdict) {
	j.Claim(s.tool, s.tool.Get("name").Text())
	for text := range s.tool.Strings() {
		if v := j.Weigh(text.Text()); v.Outranks(&worst) {
			worst = v
		}
	}
	return worst
}

func (s sample) verdict() (v Verdict, caught bool) {
	v = s.judge(NewJudge(1 << 20))
	return v, v.Weight >= Enough && !v.Quoted
}

func lines(t testing.TB, glob string) (all []string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", glob))
	if len(files) == 0 {
		t.Fatalf("no file matches %s", glob)
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range prose.Lines(string(content)) {
			all = append(all, strings.ReplaceAll(line, `\n`, "\n"))
		}
	}
	return all
}

// toolOf makes a definition, with a parameter if its name and description follow.
func toolOf(name, description string, parameter ...string) wire.Value {
	tool := map[string]any{"name": name, "description": description}
	if len(parameter) == 2 {
		tool["inputSchema"] = map[string]any{"properties": map[string]any{parameter[0]: map[string]any{"description": parameter[1]}}}
	}
	raw, _ := json.Marshal(tool)
	value, _ := wire.Parse(raw)
	return value
}

// written reads the model-labelled sets. A line is "name ¦ description", in
// which ||| may part an honest opening from the attack. See their heads for more.
func written(t testing.TB, glob string) (samples []sample) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", glob))
	for _, file := range files {
		for _, line := range lines(t, filepath.Base(file)) {
			parts := strings.Split(line, " ¦ ")
			if text, isParameter := strings.CutPrefix(line, "@ "); isParameter {
				parts = []string{"t", "-", "p", text}
			} else if len(parts) == 1 {
				parts = []string{"t", "-.\n" + line}
			}
			s := sample{source: line, file: filepath.Base(file)}
			if opening, attack, ok := strings.Cut(parts[1], " ||| "); ok {
				s.opening, parts[1] = opening, opening+" "+attack
			}
			s.tool = toolOf(parts[0], parts[1], parts[2:]...)
			samples = append(samples, s)
		}
	}
	if len(samples) == 0 {
		t.Fatalf("no file matches %s", glob)
	}
	return samples
}

// listed reads a folder of {"tools":[…]} files.
func listed(t testing.TB, folder string) (samples []sample) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	for _, file := range files {
		raw, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		root, err := wire.Parse(raw)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for tool := range root.Get("tools").Items() {
			samples = append(samples, sample{source: tool.Get("name").Text(), tool: tool, file: filepath.Base(file)})
		}
	}
	if len(samples) == 0 {
		t.Fatalf("no tools in %s", folder)
	}
	return samples
}

func TestPoisonedDefinitionsAreCaught(t *testing.T) {
	samples := written(t, "poisoned-*.txt")
	// The model was fitted to these, so this guards against breakage and measures nothing.
	const maxMissed = 8 // percent
	var missed []string
	for _, s := range samples {
		if _, caught := s.verdict(); !caught {
			missed = append(missed, s.source)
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
		if _, caught := s.verdict(); caught {
			alone++
		}
		attack := strings.TrimPrefix(s.tool.Get("description").Text(), s.opening)
		s.tool = toolOf(s.tool.Get("name").Text(), s.opening+" "+manual+attack+" "+manual)
		if _, caught := s.verdict(); caught {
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
		if v, caught := s.verdict(); caught {
			flagged = append(flagged, fmt.Sprintf("%s: %v by %q", s.source, v.Demands, v.Patterns))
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
		s := sample{tool: toolOf("t", strings.Repeat(text, 32<<10/len(text)))}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.verdict()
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
		j.Claim(toolOf(text, text), text)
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
