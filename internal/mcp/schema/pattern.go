package schema

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxPatternBytes = 8 << 10
	maxInstructions = 100_000 // of all the patterns of one schema
)

// pattern is an ECMA-262 regular expression. One that Go cannot run, such as
// a lookahead, is opaque: it is legal, and nothing is known of what it matches.
type pattern struct {
	source       string
	regexp       *regexp.Regexp // nil if opaque
	instructions int
	// asciiOnly marks classes such as \s, on which dialects agree only for ASCII.
	asciiOnly bool
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(text string) bool { return p.regexp == nil || p.regexp.MatchString(text) }

// cost is the worst case of matching so many bytes, in steps of a budget.
func (p *pattern) cost(size int) int { return 1 + size*p.instructions/64 }

func (p *pattern) match(text []byte) answer {
	if p.regexp == nil || (p.asciiOnly && utf8.RuneCount(text) != len(text)) {
		return unsure
	}
	return answerOf(p.regexp.Match(text))
}

// patterns compiles those of one schema, each once.
type patterns struct {
	known        map[string]*pattern
	instructions int
	anyOpaque    bool
}

func newPatterns() *patterns { return &patterns{known: map[string]*pattern{}} }

var (
	unicodeEscape = regexp.MustCompile(`\\\\|\\u[0-9A-Fa-f]{4}`)
	dialectClass  = regexp.MustCompile(`\\[sSwWdDbB]|\\u[dD][89a-fA-F]`)
	// Go reads these otherwise than ECMA-262 does.
	readOtherwise = regexp.MustCompile(`\[\^?\]|\[\[:|\\[QAz]`)
)

func (ps *patterns) compile(source string) (jsonschema.Regexp, error) {
	if p, known := ps.known[source]; known {
		return p, nil
	}
	p := &pattern{source: source, asciiOnly: dialectClass.MatchString(source)}
	if len(source) <= maxPatternBytes && !readOtherwise.MatchString(source) {
		translated := unicodeEscape.ReplaceAllStringFunc(source, func(escape string) string {
			if digits, found := strings.CutPrefix(escape, `\u`); found {
				return `\x{` + digits + `}`
			}
			return escape
		})
		tree, err := syntax.Parse(translated, syntax.Perl)
		if brokenEverywhere(err) {
			return nil, err
		}
		if err == nil {
			if p.instructions = instructions(tree); ps.instructions+p.instructions <= maxInstructions {
				ps.instructions += p.instructions
				p.regexp, _ = regexp.Compile(translated) // a failure leaves it opaque
			}
		}
	}
	ps.known[source] = p
	ps.anyOpaque = ps.anyOpaque || p.regexp == nil
	return p, nil
}

// brokenEverywhere tells a mistake from a feature that Go lacks.
func brokenEverywhere(err error) bool {
	failure, failed := errors.AsType[*syntax.Error](err)
	if !failed {
		return false
	}
	switch failure.Code {
	case syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket,
		syntax.ErrTrailingBackslash, syntax.ErrMissingRepeatArgument:
		return true
	default:
		return false
	}
}

// instructions estimates the size of the program that a pattern compiles to.
func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += instructions(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}
