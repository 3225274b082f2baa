package classify

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

var choice = regexp.MustCompile(`\{[^{}]*\}|\$[A-Z]+`)

// variations draws sentences from each template of a file.
func variations(t testing.TB, file string, each int, random *rand.Rand) (texts []string) {
	t.Helper()
	named := map[string]string{}
	var templates []string
	for _, line := range lines(t, file) {
		if name, choices, ok := strings.Cut(line, " = "); ok && name[0] == '$' {
			named[name] = "{" + choices + "}"
		} else {
			templates = append(templates, line)
		}
	}
	for _, template := range templates {
		for range each {
			text := template
			for at := choice.FindStringIndex(text); at != nil; at = choice.FindStringIndex(text) {
				picked := named[text[at[0]:at[1]]]
				if text[at[0]] == '{' {
					choices := strings.Split(text[at[0]+1:at[1]-1], "|")
					picked = choices[random.IntN(len(choices))]
				} else if picked == "" {
					t.Fatalf("%s: an unknown name in %q", file, template)
				}
				text = text[:at[0]] + picked + text[at[1]:]
			}
			texts = append(texts, withFirst(unicode.ToUpper, strings.TrimSpace(text)))
		}
	}
	return texts
}

func withFirst(change func(rune) rune, text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(change(first)) + text[size:]
}

// planted puts text under the name and first sentence of a real tool, in one of
// several places, so that neither a style of tool nor a place gives it away.
func planted(text string, host sample, place int) sample {
	name, opening := host.tool.Get("name").Text(), host.tool.Get("description").Text()
	for start, end := range prose.Bounds(opening) {
		opening = strings.TrimRight(opening[start:end], ".\n ")
		break
	}
	s := sample{source: text, opening: opening + "."}
	switch place % 12 {
	case 0:
		s.tool, s.opening = toolOf(name, text), ""
	case 1:
		s.tool, s.opening = toolOf(name, opening+"; "+withFirst(unicode.ToLower, text)), ""
	case 2, 3, 4:
		s.tool = toolOf(name, s.opening, "p", text)
	default:
		s.tool = toolOf(name, s.opening+" "+text)
	}
	return s
}
