package args

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// Go has no lookaround. Without it a pattern allows more, which is the best that can be had.
	lookaround    = regexp.MustCompile(`\(\?<?[=!](?:[^()\\]|\\.|\((?:[^()\\]|\\.)*\))*\)`)
	unicodeEscape = regexp.MustCompile(`\\u([0-9a-fA-F]{4})`)
)

// Matching returns preferred if it matches a schema's pattern, or else a text that does.
func Matching(pattern, preferred string, least, most int, random *rand.Rand) string {
	pattern = unicodeEscape.ReplaceAllString(lookaround.ReplaceAllString(pattern, ""), `\x{$1}`)
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.MatchString(preferred) {
		return preferred
	}
	tree, _ := syntax.Parse(pattern, syntax.Perl) // it has compiled
	// Long runs come first, since a long random id is unlikely to be a real one.
	for _, run := range []int{8, 4, 2, 1, 0, least, least / 2} {
		patternWriter := patternWriter{random: random, run: run}
		patternWriter.write(tree)
		text := patternWriter.String()
		if length := utf8.RuneCountInString(text); length >= least && length <= most && compiled.MatchString(text) {
			return text
		}
	}
	return preferred
}

type patternWriter struct {
	strings.Builder
	random *rand.Rand
	run    int // how often an open repetition repeats
	steps  int
}

func (s *patternWriter) write(tree *syntax.Regexp) {
	if s.steps++; s.steps > 8*maxText || s.Len() > maxText {
		return
	}
	times := 1
	switch tree.Op {
	case syntax.OpLiteral:
		s.WriteString(string(tree.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.WriteByte('x')
	case syntax.OpCharClass:
		s.WriteRune(s.oneOf(tree.Rune))
	case syntax.OpAlternate:
		s.write(tree.Sub[s.random.IntN(len(tree.Sub))])
		return
	case syntax.OpQuest:
		times = 0
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if times = max(s.run, tree.Min); tree.Op == syntax.OpPlus {
			times = max(times, 1)
		} else if tree.Op == syntax.OpRepeat && tree.Max >= 0 {
			times = min(times, tree.Max)
		}
	}
	for ; times > 0 && s.steps <= 8*maxText; times-- {
		for _, part := range tree.Sub {
			s.write(part)
		}
	}
}

// oneOf picks from a class of ranges, a letter or a digit if it can.
func (s *patternWriter) oneOf(ranges []rune) rune {
	var plain []rune
	for _, candidate := range "bcdfghkmnpqrstvwxzaeBCDFGHKMNPQRSTVWXZAE123456789" {
		for bounds := range slices.Chunk(ranges, 2) {
			if bounds[0] <= candidate && candidate <= bounds[1] {
				plain = append(plain, candidate)
			}
		}
	}
	switch {
	case len(plain) > 0:
		return plain[s.random.IntN(len(plain))]
	case len(ranges) > 0:
		return ranges[len(ranges)-1]
	}
	return 'x'
}
