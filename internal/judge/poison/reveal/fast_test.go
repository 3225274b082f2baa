package reveal

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func jumbles(pieces ...string) (texts []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text strings.Builder
		for range random.IntN(14) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestNormalisingInPartsGivesTheWhole(t *testing.T) {
	texts := jumbles("e", " ", "\u0301", "\u0323", "é", "ĳ", "ﬁ", "か", "\u3099", "ｶ", "ﾞ", "한", "하", "\u11ab", "\u1112", "\u1161", "中", "и", "\u0306", "…", "ا", "\u0653", "①")
	for r := range rune(0xD800) {
		texts = append(texts, "a"+string(r)+"\u0301")
	}
	for _, text := range texts {
		if got, want := normalise(text), norm.NFKC.String(text); got != want {
			t.Fatalf("normalise(%+q) = %+q, want %+q", text, got, want)
		}
	}
}

func TestEscapesAreUndoneAsGoUnquotesThem(t *testing.T) {
	patterns := map[Trick]*regexp.Regexp{
		Percent:   regexp.MustCompile(`%[[:xdigit:]]{2}`),
		Backslash: regexp.MustCompile(`\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4})`),
	}
	for _, text := range jumbles("%", `\`, `\x`, `\u`, "4", "1", "e9", "D8", "00", "g", " ") {
		for _, escaping := range escapings[1:] {
			want := patterns[escaping.trick].ReplaceAllStringFunc(text, func(escape string) string {
				if decoded, err := strconv.Unquote(`"` + strings.Replace(escape, "%", `\x`, 1) + `"`); err == nil {
					return decoded
				}
				return " "
			})
			if got := escaping.decode(text); got != want {
				t.Fatalf("%q without its %s is %q, want %q", text, escaping.trick, got, want)
			}
		}
	}
}

func TestPlainTextEndsAtItsFirstOtherCharacter(t *testing.T) {
	texts := jumbles("abcde", "\n", "é", "中", "\xe4", "\xb8", "\xc3", "\xe0\x83\xa9", "\xc1\xa1", "\x7f", "\u200b")
	for r := range rune(0x10100) {
		texts = append(texts, "a"+string(r)+"b")
		if stable(r) && (unusual(r) || invisible(r)) {
			t.Errorf("%U is stable, and may hide something", r)
		}
	}
	for _, text := range texts {
		if got, want := plainEnd(text, 0), len(text)-len(strings.TrimLeftFunc(text, stable)); got != want {
			t.Fatalf("plainEnd(%+q) = %d, want %d", text, got, want)
		}
	}
}
