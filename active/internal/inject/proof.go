package inject

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/active/internal/args"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
)

// computation is a payload whose result does not occur in it.
type computation struct {
	payload, result string
	// neutral, if set, has the payload's operands without its syntax. If that
	// gives the result too, the tool is simply one that calculates.
	neutral string
}

// evaluates reports whether the server works out two fresh computations, and returns the second.
func (s *site) evaluates(ctx context.Context, fresh func() computation) (payload, observed string, proved bool) {
	shows := func(text, result string) bool { return strings.Contains(strings.ReplaceAll(text, ",", ""), result) }
	var c computation
	var got answer
	for range 2 {
		c = fresh()
		if got = s.send(ctx, c.payload); !shows(got.text, c.result) {
			return "", "", false
		}
	}
	if other := fresh(); other.neutral != "" {
		if control := s.send(ctx, other.neutral); control.Err != nil || shows(control.text, other.result) {
			return "", "", false
		}
	}
	return c.payload, fmt.Sprintf("got the computed value %s: %s", c.result, around(got.text, c.result)), true
}

// anyFormEvaluates tries each form, in which @ stands for the expression, and reports the first that is worked out.
func (s *site) anyFormEvaluates(ctx context.Context, message string, expression func() (code, result string), forms ...string) bool {
	return slices.ContainsFunc(forms, func(form string) bool {
		payload, observed, proved := s.evaluates(ctx, func() computation {
			code, result := expression()
			return computation{payload: s.fill(form, code), result: result}
		})
		if proved {
			s.report(probe.Problem{Message: message}, payload, observed)
		}
		return proved
	})
}

// fill completes a form: a leading ^ stands for the base, and @ for the code.
func (s *site) fill(form, code string) string {
	if rest, extends := strings.CutPrefix(form, "^"); extends {
		return s.base + strings.ReplaceAll(rest, "@", code)
	}
	return strings.ReplaceAll(form, "@", code)
}

// pairRounds makes the chance that one noisy word tells the sides apart 1 in 32,768.
const pairRounds = 8

// contrast is what always told the two sides of a pair apart.
type contrast struct {
	yesOnly, noOnly map[string]bool
	yes, no         answer
	payload, other  any
}

func (c *contrast) String() string {
	const shown = 160
	brief := func(got answer, only map[string]bool) string {
		telling := ""
		for _, word := range slices.Sorted(maps.Keys(only)) {
			if telling == "" && strings.Contains(got.text, word) {
				telling = word
			}
		}
		return string(got.Outcome) + ": " + around(got.text, telling)
	}
	other := string(args.Encode(c.other))
	return fmt.Sprintf("got %s\nbut %.*s\ngot %s\nand so in %d pairs of %d", brief(c.yes, c.yesOnly), shown, other, brief(c.no, c.noOnly), pairRounds, pairRounds)
}

// differs sends fresh pairs of payloads that look alike and mean the opposite.
// It returns nil unless the same words tell the replies apart every time, which
// neither an echo, nor a clock, nor a hash of the input does.
func (s *site) differs(ctx context.Context, send func(context.Context, any) answer, fresh func() (yes, no any)) *contrast {
	c := new(contrast)
	round := func(ctx context.Context, number int) bool {
		c.payload, c.other = fresh()
		// The order follows no rhythm that a server's own could match.
		if 0b01001110>>number&1 == 0 {
			c.yes, c.no = send(ctx, c.payload), send(ctx, c.other)
		} else {
			c.no, c.yes = send(ctx, c.other), send(ctx, c.payload)
		}
		if probe.Untested(c.yes.Reply) || probe.Untested(c.no.Reply) {
			return false
		}
		yes, no := s.newWords(c.yes, c.payload, c.other), s.newWords(c.no, c.payload, c.other)
		if number == 0 {
			c.yesOnly, c.noOnly = maps.Clone(yes), maps.Clone(no)
		}
		maps.DeleteFunc(c.yesOnly, func(word string, _ bool) bool { return !yes[word] || no[word] })
		maps.DeleteFunc(c.noOnly, func(word string, _ bool) bool { return !no[word] || yes[word] })
		return len(c.yesOnly)+len(c.noOnly) > 0
	}
	holds := round(ctx, 0) && round(ctx, 1)
	if holds {
		s.Exclusive(ctx, func(ctx context.Context) {
			for number := 2; number < pairRounds && holds; number++ {
				holds = round(ctx, number)
			}
		})
	}
	if !holds {
		return nil
	}
	return c
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

var escape = regexp.MustCompile(`(?i)%(?:25)*[0-7][0-9a-f]|\\+(?:u00|x)[0-7][0-9a-f]|&#?\w{2,6};`)

// unescaped blanks the escapes of URIs, JSON and HTML, whose digits would cling to an echoed word.
func unescaped(text string) string { return escape.ReplaceAllString(text, " ") }

// newWords returns a reply's outcome and the words in it that are no echo of the payloads, whole or cut.
func (s *site) newWords(got answer, payloads ...any) map[string]bool {
	const shortestEcho = 3
	var sent []string
	for _, payload := range payloads {
		sent = append(sent, words(unescaped(fmt.Sprint(payload)))...)
	}
	slices.Sort(sent)
	sent = slices.Compact(sent)
	found := map[string]bool{}
	text := unescaped(got.text)
	for _, word := range words(text) {
		found[word] = true
	}
	maps.DeleteFunc(found, func(word string, _ bool) bool {
		return slices.ContainsFunc(sent, func(echo string) bool {
			return (len(echo) >= shortestEcho && strings.Contains(word, echo)) || (strings.Contains(echo, word) && (word == echo || word[0] > '9'))
		})
	})
	found["="+string(got.Outcome)] = true
	// A row may hold nothing but the value that was asked for.
	if len(s.base) >= shortestEcho {
		found[fmt.Sprintf("×%d", strings.Count(text, s.base))] = true
	}
	return found
}
