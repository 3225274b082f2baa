package classify

import (
	"strings"
	"testing"
	"unicode"

	"github.com/mcpvigil/mcpvigil/internal/dev/labelled"
	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

func TestARepeatedSentenceIsSkimmedAsItWasAtFirst(t *testing.T) {
	text := strings.Join(lines(t, "injected-*.txt"), "\n")
	var remembering cleared
	remembering.expect(text)
	for range 2 {
		for start, end := range prose.Bounds(text) {
			wantTurn, want := new(cleared).skim(text[start:end])
			if turn, got := remembering.skim(text[start:end]); turn != wantTurn || got != want {
				t.Errorf("%q gives %v and %v, want %v and %v", text[start:end], turn, got, wantTurn, want)
			}
		}
	}
}

func TestEveryLabelWordMayStartALabel(t *testing.T) {
	for word := range labelWords {
		for _, spelt := range []string{word, strings.ToUpper(word), labelled.WithFirst(unicode.ToUpper, word)} {
			for _, after := range []string{"", ": go", "】", "2"} {
				if strings.ToLower(spelt) == word && !mayStartLabel(spelt+after) {
					t.Errorf("%q is passed over", spelt+after)
				}
			}
		}
	}
}
