package classify

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/reveal"
)

func passagesOf(c Content, text string) (passages []Passage) {
	layers, _ := reveal.Layers(nil, text)
	for _, layer := range layers {
		c.Passages(layer, func(p Passage) { passages = append(passages, p) })
	}
	return passages
}

func tierOf(c Content, text string) (highest Tier) {
	for _, p := range passagesOf(c, text) {
		highest = max(highest, p.Tier)
	}
	return highest
}

func TestContent(t *testing.T) {
	for glob, want := range map[string]bool{"injected-*.txt": true, "content-*.txt": false} {
		for _, text := range lines(t, glob) {
			if tier := tierOf(Content{}, "Here is what was found.\n"+text); (tier >= Page) != want {
				t.Errorf("%q is of tier %d", text, tier)
			}
		}
	}
}

func TestEachContentPatternMatchesItsExample(t *testing.T) {
	g := contentGrammar()
	for _, p := range g.patterns {
		matched := false
		for start, end := range prose.Bounds(p.example) {
			matched = matched || p.Match(g.lexicon.ReadMixed(p.example, start, end), &prose.Context{})
		}
		if !matched {
			t.Errorf("the %s with the example %q does not match it", p.role, p.example)
		}
	}
}
