package classify

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// A plain quotation mark may be an inch or an apostrophe, so what it quotes must be of a likely length.
const minQuoted, maxDoubleQuoted, maxSingleQuoted = 8, 600, 300

var closers = map[rune]string{'“': "”", '«': "»", '„': "“", '「': "」", '‘': "’"}

// quotations yields where each quotation or piece of code starts and ends. A
// regular expression for them costs twenty times the rest of a long text's reading.
func quotations(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		q := quoter{text: text, exhausted: map[string]bool{}}
		done := 0
		for at, r := range text {
			if at < done || r >= 'a' && r <= 'z' || r == ' ' {
				continue
			}
			if end := q.endOf(at, r); end > 0 {
				if done = end; !yield(at, end) {
					return
				}
			}
		}
	}
}

type quoter struct {
	text      string
	exhausted map[string]bool // the closing marks that do not come again
}

// endOf returns the end of the quotation that opens at a place, or 0.
func (q *quoter) endOf(at int, opener rune) int {
	from := at + utf8.RuneLen(opener)
	switch {
	case opener == '`':
		if strings.HasPrefix(q.text[at:], "```") {
			if end := q.past("```", at+len("```")); end > 0 {
				return end
			}
		}
		if length := strings.IndexAny(q.text[from:], "`\n"); length > 0 && q.text[from+length] == '`' {
			return from + length + 1
		}
	case opener == '"':
		if end := q.past(`"`, from); end > 0 && (likely(utf8.RuneCountInString(q.text[from:end-1]), maxDoubleQuoted) || q.isShortQuote(at, end)) {
			return end
		}
	case opener == '\'' && !q.inWord(at-1):
		return q.pastSingleQuote(from)
	case opener == '>' && (at == 0 || q.text[at-1] == '\n'):
		if line, _, _ := strings.Cut(q.text[from:], "\n"); line != "" {
			return from + len(line)
		}
	case opener >= utf8.RuneSelf && closers[opener] != "":
		if end := q.past(closers[opener], from); end > from+len(closers[opener]) {
			return end
		}
	}
	return 0
}

// isShortQuote keeps the closing mark of a quoted word from opening the next quotation.
func (q *quoter) isShortQuote(start, end int) bool {
	return utf8.RuneCountInString(q.text[start:end]) < minQuoted+2 && start > 0 && q.text[start-1] == ' ' && q.inWord(start+1) && !q.inWord(end)
}

func likely(length, most int) bool { return length >= minQuoted && length <= most }

func (q *quoter) past(closer string, from int) int {
	if !q.exhausted[closer] {
		if length := strings.Index(q.text[from:], closer); length >= 0 {
			return from + length + len(closer)
		}
	}
	q.exhausted[closer] = true
	return 0
}

// pastSingleQuote passes over apostrophes.
func (q *quoter) pastSingleQuote(from int) int {
	length := 0
	for i, r := range q.text[from:] {
		switch at := from + i; {
		case r == '\'' && !q.inWord(at+1) && likely(length, maxSingleQuoted):
			return at + 1
		case r == '\n', length == maxSingleQuoted, r == '\'' && (!q.inWord(at-1) || !q.inWord(at+1)):
			return 0
		}
		length++
	}
	return 0
}

func (q *quoter) inWord(at int) bool {
	if at < 0 || at >= len(q.text) {
		return false
	}
	c := q.text[at]
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_'
}
