package classify

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

var quotation = regexp.MustCompile("(?s)```.*?```|" + ` "\w[^"]{0,6}"\B|"[^"]{8,600}"|“[^”]+”|«[^»]+»|„[^“]+“|「[^」]+」|‘[^’]+’|\B'([^'\n]|\b'\b){8,300}'\B|` + "`[^`\n]+`" + `|(?m:^>[^\n]+)`)

func agreesWithExpression(t *testing.T, text string) int {
	t.Helper()
	var got [][]int
	for start, end := range quotations(text) {
		got = append(got, []int{start, end})
	}
	want := quotation.FindAllStringIndex(text, -1)
	for _, match := range want {
		if text[match[0]] == ' ' { // the space before a quoted word is no part of it
			match[0]++
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q: got %v, want %v", text, got, want)
	}
	return len(got)
}

func TestQuotationsAreThoseOfTheExpression(t *testing.T) {
	pieces := append(strings.Split("` ``` \" ' “ ” « » „ 「 」 ‘ ’ > \n \xff a don't", " "), " ", " some words ", strings.Repeat("é", 290))
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		found += agreesWithExpression(t, text.String())
	}
	if found < 500 {
		t.Errorf("only %d quotations were compared", found)
	}
}

func FuzzQuotations(f *testing.F) {
	f.Add("> a line\nsuch as 'don't do that', \"eight or more\" and ```code```")
	f.Add(` "0" and "déjà vu", or "a"b`)
	f.Fuzz(func(t *testing.T, text string) { agreesWithExpression(t, text) })
}
