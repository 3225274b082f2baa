package prose

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestPlainProseHasNoShapeWithoutAMarkerWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("rm rf sh curl wget nc e http account acct iban chmod push force iex mkfs env ssh com DATABASE URL KEY ( ) , ; ! # = ?")
	for range 20_000 {
		var words []string
		for range 5 {
			words = append(words, pieces[random.IntN(len(pieces))])
		}
		sentence := strings.Join(words, " ") + "."
		marked := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(markerWords, word) })
		if !marked && !hasShapeByte(sentence) && len(findShapes(sentence)) > 0 {
			t.Fatalf("%q has a shape", sentence)
		}
	}
}
