package keywords

import (
	"bytes"
	"os"
	"testing"

	"github.com/coregx/ahocorasick"
)

// BenchmarkAgainstAhoCorasick is the reason for this package: it sets Finder
// against a maintained library, on prose and with few and with many keywords.
// The library cannot ignore case, so it needs a lower-case copy of the text;
// "lowered" shows its speed without the cost of that copy.
func BenchmarkAgainstAhoCorasick(b *testing.B) {
	prose, err := os.ReadFile("../../../README.md")
	if err != nil {
		b.Fatal(err)
	}
	text := bytes.ToValidUTF8(prose[:min(len(prose), 4096)], nil)
	var many []string
	for _, first := range sampleWords {
		for _, second := range sampleWords {
			many = append(many, first+second, first+" "+second)
		}
	}
	for name, words := range map[string][]string{"few": sampleWords, "many": append(many, sampleWords...)} {
		finder := New(words)
		automaton, err := ahocorasick.NewBuilder().AddStrings(words).Build()
		if err != nil {
			b.Fatal(err)
		}
		lowered := []byte(asciiLower(string(text)))
		want := len(automaton.FindAllOverlapping(lowered))
		run := func(way string, count func() int) {
			b.Run(name+"/"+way, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					if got := count(); got != want {
						b.Fatalf("%d matches, want %d", got, want)
					}
				}
			})
		}
		run("finder", func() (count int) {
			for range finder.All(text) {
				count++
			}
			return count
		})
		run("library", func() int {
			for i, c := range text {
				lowered[i] = lower(c)
			}
			return len(automaton.FindAllOverlapping(lowered))
		})
		run("library, lowered", func() int { return len(automaton.FindAllOverlapping(lowered)) })
	}
}
