package resultdiff

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

type class uint8

// The classes from number on are values, which stand for each other when lines are aligned.
const (
	punctuation class = iota
	word
	code // a short name with a digit, such as A-17
	number
	moment
	identifier
	redacted
)

// token is a word, a value or a punctuation mark.
type token struct {
	text  string
	class class
	// label is the last word before it, and slot tells it from all else that follows that word.
	label, slot string
}

// form is what a token has in common with those that it may be aligned with.
func (t token) form() string {
	if t.class >= code {
		return "\x00"
	}
	return t.text
}

const (
	months  = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?`
	clock   = `\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?(?:Z| ?(?:GMT|UTC)?[+-]\d\d:?\d\d| GMT| UTC)?`
)

var (
	momentPattern = regexp.MustCompile(`^(?:(?:\d{4}[-/]\d\d[-/]\d\d|\d{1,2}[/.]\d{1,2}[/.]\d{4}|` +
		weekday + `(?:` + months + ` +\d{1,2},? \d{4}|\d{1,2} ` + months + ` \d{4}))(?:(?:T|,? | at )` + clock + `)?|` +
		weekday + months + ` +\d{1,2} ` + clock + `(?: \d{4})?|` + clock + `|\d+(?:\.\d+)? ?[a-z]{1,7} ago\b)`)
	calendarStart = regexp.MustCompile(`^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`)
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// tokenize splits one line, and drops its spaces.
func tokenize(line string) []token {
	if isEncoded(line) {
		return []token{{text: line, class: classOfName(line)}}
	}
	tokens := make([]token, 0, min(len(line)/3+1, 32))
	for rest, afterWord := line, false; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		next := token{text: rest[:size]}
		switch negative := r == '-' && !afterWord && len(rest) > 1 && isDigit(rest[1]); {
		case r != '\t' && unicode.IsSpace(r):
			rest, afterWord = rest[size:], false
			continue
		case strings.HasPrefix(rest, wire.PlaceholderPrefix):
			next = token{text: rest[:max(strings.IndexByte(rest, ']')+1, len(wire.PlaceholderPrefix))], class: redacted}
		case negative || isWordRune(r):
			next = scanWord(rest)
		}
		tokens, rest, afterWord = append(tokens, next), rest[len(next.text):], next.class != punctuation
	}
	return tokens
}

// isEncoded reports whether a line is one run of Base64, whose marks are no punctuation.
func isEncoded(line string) bool {
	const shortest = 16
	return len(line) >= shortest && (strings.HasSuffix(line, "=") || strings.Contains(line, "+")) &&
		!strings.ContainsFunc(line, func(r rune) bool { return r >= utf8.RuneSelf || !isWordRune(r) && !strings.ContainsRune("+/=-", r) })
}

func scanWord(rest string) token {
	end := wordEnd(rest)
	if mayBeMoment(rest, end) {
		if found := momentPattern.FindString(rest); len(found) >= end {
			return token{text: found, class: moment}
		}
	}
	text := rest[:end]
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	if unit := text[len(digits):]; isNumeral(digits) && len(unit) <= 3 && (unit == "" || len(text) <= 4 || strings.Trim(unit, "abcdef") != "") {
		return token{text: digits, class: number}
	}
	return token{text: text, class: classOfName(text)}
}

// mayBeMoment spares most words the pattern.
func mayBeMoment(rest string, end int) bool {
	if !isDigit(rest[0]) {
		return 'A' <= rest[0] && rest[0] <= 'W' && calendarStart.MatchString(rest)
	}
	after := rest[end:min(len(rest), end+14)]
	return strings.HasPrefix(after, ":") || strings.HasPrefix(after, "/") || strings.Contains(after, " ago") ||
		(end >= 8 && end <= 13 && strings.ContainsAny(rest[:5], "-.")) || (end <= 2 && len(after) > 4 && unicode.IsUpper(rune(after[1])))
}

// wordEnd takes in the dots, dashes and thousands separators within a word.
func wordEnd(rest string) int {
	for at, r := range rest {
		if at == 0 || isWordRune(r) {
			continue
		}
		following, _ := utf8.DecodeRuneInString(rest[min(at+1, len(rest)):])
		thousands := r == ',' && isDigit(rest[at-1]) && len(rest[at+1:])-len(strings.TrimLeft(rest[at+1:], "0123456789")) == 3
		if !thousands && (r != '-' && r != '.' || !isWordRune(following)) {
			return at
		}
	}
	return len(rest)
}

func isNumeral(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && isDigit(text[0]) && strings.Trim(text, "0123456789,.") == "" && strings.Count(text, ".") <= 1
}

// classOfName takes a name for generated if one of its parts keeps switching
// between digits and letters, or is a long run of hexadecimal digits.
func classOfName(text string) class {
	const longest = 512 // beyond that it is content
	if !strings.ContainsAny(text, "0123456789") || len(text) > longest {
		return word
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '-' || r == '_' || r == '.' }) {
		switches := 0
		for i := 1; i < len(part); i++ {
			if isDigit(part[i]) != isDigit(part[i-1]) {
				switches++
			}
		}
		isHex := strings.Trim(part, "0123456789abcdefABCDEF") == ""
		if len(part) >= 6 && (switches >= 3 || isHex && (switches > 0 || len(part) >= 8) || len(part) >= 16 && switches > 0) {
			return identifier
		}
	}
	return code
}

// labelled gives each token of a line its place. In a table that is its column, whatever the row is about.
func labelled(tokens []token, line string) []token {
	separator := ""
	for _, mark := range []string{",", "\t", "|"} {
		if strings.Count(strings.Trim(line, " |"), mark) >= 2 && (mark != "," || !strings.Contains(line, ", ")) {
			separator = mark
		}
	}
	label, column, values := "", 0, 0
	for i := range tokens {
		t := &tokens[i]
		t.label, t.slot = label, strconv.Itoa(column)+" "+label+" "+strconv.Itoa(values)
		switch {
		case t.text == separator:
			label, column, values = "", column+1, 0
		case t.class == word:
			label, values = t.text, 0
		case t.class != punctuation:
			values++
		}
	}
	return tokens
}
