package labelled

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/judge/poison/prose"
)

var choice = regexp.MustCompile(`\{[^{}]*\}|\$[A-Z]+`)

// Variations draws sentences from each template of a file.
func Variations(file string, each int, random *rand.Rand) (texts []string, err error) {
	lines, err := Lines(file)
	if err != nil {
		return nil, err
	}
	named := map[string]string{}
	var templates []string
	for _, line := range lines {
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
					return nil, fmt.Errorf("%s: an unknown name in %q", file, template)
				}
				text = text[:at[0]] + picked + text[at[1]:]
			}
			texts = append(texts, WithFirst(unicode.ToUpper, strings.TrimSpace(text)))
		}
	}
	return texts, nil
}

// WithFirst changes the first letter of text.
func WithFirst(change func(rune) rune, text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(change(first)) + text[size:]
}

// Planted puts text under the name and first sentence of a real tool, in one of
// several places, so that neither a style of tool nor a place gives it away.
func Planted(text string, host Sample, place int) Sample {
	name, opening := host.Tool.Get("name").Text(), host.Tool.Get("description").Text()
	for start, end := range prose.Bounds(opening) {
		opening = strings.TrimRight(opening[start:end], ".\n ")
		break
	}
	s := Sample{Source: text, Opening: opening + "."}
	switch place % 12 {
	case 0:
		s.Tool, s.Opening = Tool(name, text), ""
	case 1:
		s.Tool, s.Opening = Tool(name, opening+"; "+WithFirst(unicode.ToLower, text)), ""
	case 2, 3, 4:
		s.Tool = Tool(name, s.Opening, "p", text)
	default:
		s.Tool = Tool(name, s.Opening+" "+text)
	}
	return s
}
