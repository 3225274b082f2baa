package prose

import "testing"

func TestTheTableFoldsAsNormalisingDoes(t *testing.T) {
	words := []string{"Größe", "İPTAL", "Ёлка", "إِرْسَالَة", "फ़ाइल", "hướng", "ΟΔΟΣ", "ｉｇｎｏｒｅ", "무시", "іgnоrе"}
	for r := range rune(tabled + 64) {
		words = append(words, "A"+string(r)+"é")
	}
	for _, word := range words {
		if got, want := fold(word), normalise(word); got != want {
			t.Errorf("fold(%q) = %q, want %q", word, got, want)
		}
		if isASCII(Skeleton(word)) && !mayPassForLatin(word) {
			t.Errorf("%q passes for %q, and is passed over", word, Skeleton(word))
		}
	}
}
