package source

import (
	"iter"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

// maxMatches bounds how often one pattern is followed up in one file.
const maxMatches = 1000

// file is one text file. Offsets mean the same in text, code and bare.
type file struct {
	path      string
	language  language
	auxiliary bool // a test, an example or a build script
	truncated bool // a search of it was given up
	text      string
	lines     []int // where each starts

	code      string // text without its comments and docstrings
	bare      string // code without the content of its strings
	literals  []literal
	libraries []span      // what a bundler copied in
	closers   map[int]int // where each bracket is closed

	secrets   func() []secret
	constants func() map[string]span
}

func newFile(name, text string) *file {
	f := &file{path: name, language: languageOf(name), text: text, code: text, bare: text, lines: []int{0}}
	for at := range len(text) - 1 {
		if text[at] == '\n' {
			f.lines = append(f.lines, at+1)
		}
	}
	if f.language != notCode {
		f.lex()
	}
	f.secrets, f.constants = sync.OnceValue(f.findSecrets), sync.OnceValue(f.findConstants)
	return f
}

// minified goes by the code alone, since one long string is no sign of it.
func (f *file) minified() bool {
	return f.language == javaScript && len(f.bare)-strings.Count(f.bare, " ") > 1000+300*len(f.lines)
}

// lineOf counts from zero.
func (f *file) lineOf(at int) int { return sort.SearchInts(f.lines, at+1) - 1 }

func (f *file) lineSpan(line int) span {
	if line+1 < len(f.lines) {
		return span{f.lines[line], f.lines[line+1] - 1}
	}
	return span{f.lines[line], len(f.text)}
}

func (s span) in(text string) string { return text[s.start:s.end] }
func (s span) empty() bool           { return s.start >= s.end }
func (s span) holds(at int) bool     { return s.start <= at && at < s.end }

// before returns the code that leads up to an offset on its line.
func (f *file) before(at int) string { return f.code[max(f.lines[f.lineOf(at)], at-200):at] }

// literalsIn returns the strings that end in a span, or reach beyond it.
func (f *file) literalsIn(s span) []literal {
	first := sort.Search(len(f.literals), func(i int) bool { return f.literals[i].end >= s.start })
	last := sort.Search(len(f.literals), func(i int) bool { return f.literals[i].start >= s.end })
	return f.literals[first:max(first, last)]
}

func (f *file) inString(at int) bool {
	return slices.ContainsFunc(f.literalsIn(span{at, at + 1}), func(l literal) bool { return l.holds(at) })
}

// strings yields the offset and the written text of each string but the docstrings.
func (f *file) strings() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for _, l := range f.literals {
			if !l.doc && !yield(l.start, l.in(f.text)) {
				return
			}
		}
	}
}

// excerpt returns the line around an offset. Secrets go before it is cut, as
// half of one would no longer be recognised.
func (f *file) excerpt(at int) string {
	line := f.lineSpan(f.lineOf(at))
	from, end := max(line.start, at-120), min(line.end, at+200)
	var shown strings.Builder
	for _, s := range f.secrets() {
		if s.end > from && s.start < end {
			shown.WriteString(f.text[from:max(from, s.start)] + "***")
			from = min(s.end, end)
		}
	}
	return strings.TrimSpace(strings.ToValidUTF8(shown.String()+f.text[from:end], ""))
}

// pattern is a regular expression that is tried only on lines with one of its keywords.
type pattern func() (*keywords.Finder, *regexp.Regexp)

func newPattern(words, expression string) pattern {
	return sync.OnceValues(func() (*keywords.Finder, *regexp.Regexp) {
		return keywords.New(strings.Fields(words)), regexp.MustCompile(expression)
	})
}

// match is a pattern's whole span, and the text of its groups.
type match struct {
	span
	groups []string
}

// first returns the first group that took part.
func (m match) first() string {
	for _, group := range m.groups {
		if group != "" {
			return group
		}
	}
	return ""
}

// find yields the matches that start in code, rather than in a comment or a string.
func (f *file) find(p pattern) iter.Seq[match] {
	finder, expression := p()
	return func(yield func(match) bool) {
		var line span
		matches := 0
		for keyword := range finder.AllString(f.code) {
			if keyword.Start < line.end {
				continue
			}
			line = f.lineSpan(f.lineOf(keyword.Start))
			text := line.in(f.code)
			for _, at := range expression.FindAllStringSubmatchIndex(text, maxMatches+1) {
				if matches++; matches > maxMatches {
					f.truncated = true
					return
				}
				m := match{span: span{line.start + at[0], line.start + at[1]}}
				for i := 2; i < len(at); i += 2 {
					m.groups = append(m.groups, text[max(at[i], 0):max(at[i+1], 0)])
				}
				if !f.inString(m.start) && !yield(m) {
					return
				}
			}
		}
	}
}

// find yields a pattern's matches in all of the server's own code.
func (t *tree) find(p pattern) iter.Seq2[*file, match] {
	return func(yield func(*file, match) bool) {
		for _, f := range t.code {
			for m := range f.find(p) {
				if !yield(f, m) {
					return
				}
			}
		}
	}
}
