package text

import (
	"math/rand/v2"
	"testing"
)

func TestUnescapingByWordsAgreesWithUnescapingByBytes(t *testing.T) {
	meanings, random := [256]byte{'n': '\n', '\\': '\\'}, rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		escaped := make([]byte, random.IntN(40))
		for i := range escaped {
			escaped[i] = "nnnnnnnnn]\xdc\\\\"[random.IntN(13)]
		}
		want, left := []byte("x"), escaped
		for len(left) > 0 && (left[0] != '\\' || len(left) > 1 && meanings[left[1]] != 0) {
			if left[0] == '\\' {
				want, left = append(want, meanings[left[1]]), left[2:]
			} else {
				want, left = append(want, left[0]), left[1:]
			}
		}
		if got, rest := AppendUnescaped([]byte("x"), escaped, &meanings); string(got) != string(want) || string(rest) != string(left) {
			t.Fatalf("%q gives %q and leaves %q, want %q and %q", escaped, got, rest, want, left)
		}
	}
}
