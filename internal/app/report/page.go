package report

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"
)

// style is an ANSI graphic rendition.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "36"
)

const widestPage = 100

// page lays out text for a terminal.
type page struct {
	strings.Builder
	color    bool
	terminal bool // elsewhere evidence keeps its lines, to be searched
	width    int
}

func newPage(options Options) *page {
	return &page{color: options.Color, terminal: options.Width > 0, width: min(max(cmp.Or(options.Width, widestPage), 60), widestPage)}
}

func (p *page) paint(s style, text string) string {
	if !p.color || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

var rendition = regexp.MustCompile("\x1b\\[[0-9;]*m")

func visibleWidth(text string) int {
	return utf8.RuneCountInString(rendition.ReplaceAllString(text, ""))
}

func (p *page) line(text string) { p.WriteString(strings.TrimRight(text, " ") + "\n") }

// section leaves one empty line, except at the top.
func (p *page) section() {
	if p.Len() > 0 {
		p.line("")
	}
}

// wrap writes text after lead, and wraps it under its own first word.
func (p *page) wrap(lead, text string) {
	indent := visibleWidth(lead)
	current, used := lead, indent
	for word := range strings.FieldsSeq(text) {
		length := visibleWidth(word)
		if used > indent && used+length > p.width {
			p.line(current)
			current, used = strings.Repeat(" ", indent), indent
		}
		current, used = current+word+" ", used+length+1
	}
	p.line(current)
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-visibleWidth(text), 1))
}
