package source

import (
	"path"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

type language int

const (
	notCode language = iota
	javaScript
	python
	golang
)

func languageOf(name string) language {
	switch path.Ext(name) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return javaScript
	case ".py":
		return python
	case ".go":
		return golang
	}
	return notCode
}

// span is a range of bytes in a file.
type span struct{ start, end int }

// literal is a string in code. Its span leaves out the quotes.
type literal struct {
	span
	doc bool // a Python docstring
}

// lexer tells code from comments and strings. It needs no grammar, so it also
// reads newer syntax and broken files.
type lexer struct {
	*file
	code, bare []byte
	open       []int // the brackets that are not yet closed
}

// bundled is the comment with which a bundler starts a module.
var bundled = regexp.MustCompile(`^//(?:#region)? (\S+\.[cm]?[jt]sx?)$`)

func (f *file) lex() {
	l := lexer{file: f, code: []byte(f.text), bare: []byte(f.text)}
	f.closers = map[int]int{}
	previous := -1 // the last byte of code that is not space
	for at := 0; at < len(f.text); {
		end, isCode := l.token(at, previous)
		if isCode {
			previous = end - 1
		}
		at = end
	}
	f.code, f.bare = string(l.code), string(l.bare)
}

func (l *lexer) token(at, previous int) (end int, isCode bool) {
	rest := l.text[at:]
	switch c := rest[0]; {
	case c == ' ' || c == '\t' || c == '\n':
		return at + 1, false
	case l.language == python && c == '#', l.language != python && strings.HasPrefix(rest, "//"):
		return l.hide(at, l.lineCommentEnd(at)), false
	case l.language != python && strings.HasPrefix(rest, "/*"):
		return l.hide(at, l.after(at+2, "*/")), false
	case c == '"' || c == '\'' || c == '`' && l.language != python:
		return l.quoted(at, previous), true
	case c == '/' && l.language == javaScript && l.expectsValue(previous):
		return l.regexp(at), true
	case c == '(' || c == '[' || c == '{':
		l.open = append(l.open, at)
	case (c == ')' || c == ']' || c == '}') && len(l.open) > 0:
		l.closers[l.open[len(l.open)-1]], l.open = at, l.open[:len(l.open)-1]
	}
	return at + 1, true
}

// after returns where the next delimiter ends, or the file does.
func (l *lexer) after(from int, delimiter string) int {
	if at := strings.Index(l.text[from:], delimiter); at >= 0 {
		return from + at + len(delimiter)
	}
	return len(l.text)
}

// lineCommentEnd takes a library that was bundled in for part of the comment that starts it.
func (l *lexer) lineCommentEnd(at int) int {
	module := func(start, end int) string {
		if line := strings.TrimSuffix(l.text[start:end], "\n"); l.language == javaScript && strings.HasPrefix(line, "//") && bundled.MatchString(line) {
			return line
		}
		return ""
	}
	end := l.after(at, "\n")
	if (at > 0 && l.text[at-1] != '\n') || !strings.Contains(module(at, end), "node_modules/") {
		return end
	}
	start := at
	for ; end < len(l.text); end = l.after(end, "\n") {
		if next := module(end, l.after(end, "\n")); next != "" && !strings.Contains(next, "node_modules/") {
			break
		}
	}
	l.libraries = append(l.libraries, span{start, end})
	return end
}

func (l *lexer) hide(start, end int) int {
	textfile.Blank(l.code[start:end])
	textfile.Blank(l.bare[start:end])
	return end
}

func (l *lexer) quoted(at, previous int) int {
	quote := l.text[at : at+1]
	if triple := strings.Repeat(quote, 3); l.language == python && strings.HasPrefix(l.text[at:], triple) {
		quote = triple
	}
	start := at + len(quote)
	end := l.stringEnd(start, quote, 0)
	// Only a docstring is a statement by itself.
	doc := len(quote) == 3 && len(l.open) == 0 && (previous < 0 || !strings.ContainsRune(`=+\`, rune(l.text[previous]))) && l.startsLine(at)
	l.literals = append(l.literals, literal{span{start, end}, doc})
	if textfile.Blank(l.bare[start:end]); doc {
		textfile.Blank(l.code[start:end])
	}
	return min(end+len(quote), len(l.text))
}

func (l *lexer) startsLine(at int) bool {
	before := strings.TrimRight(strings.TrimSuffix(l.text[:at], "r"), " \t")
	return before == "" || before[len(before)-1] == '\n'
}

// stringEnd ends an unclosed string at its line, so that an apostrophe in JSX costs only that.
func (l *lexer) stringEnd(at int, quote string, nesting int) int {
	const maxNesting = 20
	isTemplate := quote == "`" && l.language == javaScript
	depth := 0 // of braces within ${ }
	for ; at < len(l.text); at++ {
		switch c := l.text[at]; {
		case c == '\\' && (quote != "`" || isTemplate):
			at++
		case depth > 0 && nesting < maxNesting && (c == '`' || c == '"' || c == '\''):
			at = l.stringEnd(at+1, string(c), nesting+1)
		case isTemplate && c == '{' && (depth > 0 || l.text[at-1] == '$' && l.text[at-2] != '\\'):
			depth++
		case depth > 0 && c == '}':
			depth--
		case strings.HasPrefix(l.text[at:], quote), c == '\n' && (quote == `"` || quote == "'"):
			return at
		}
	}
	return len(l.text)
}

// expectsValue tells a regular expression from a division.
func (l *lexer) expectsValue(previous int) bool {
	return previous < 0 || strings.ContainsRune("(,=:[!&|?{;+>", rune(l.text[previous])) || strings.HasSuffix(l.text[:previous+1], "return")
}

func (l *lexer) regexp(start int) int {
	const longest = 2000
	inClass := false
	for at := start + 1; at < min(len(l.text), start+longest) && l.text[at] != '\n'; at++ {
		switch c := l.text[at]; {
		case c == '\\':
			at++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return l.hide(start+1, at) + 1
		}
	}
	return start + 1
}
