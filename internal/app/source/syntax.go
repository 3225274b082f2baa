package source

import (
	"regexp"
	"strconv"
	"strings"
)

// maxBlockLines is how many lines a block is followed, up or down.
const maxBlockLines = 400

// indent returns a line's code, and how far it is indented. Blocks are told
// by that in every language, since nearly all code is formatted.
func (f *file) indent(line int) (code string, width int) {
	s := f.lineSpan(line)
	s.end = min(s.end, s.start+1000)
	bare := strings.TrimLeft(s.in(f.bare), " \t")
	if bare == "" || f.inString(s.start) {
		return "", 0
	}
	return strings.TrimSpace(s.in(f.code)), s.end - s.start - len(bare)
}

// headers returns the first lines of the blocks around an offset, innermost first.
func (f *file) headers(at int) (headers []string) {
	start := f.lineOf(at)
	_, width := f.indent(start)
	for line := start - 1; line >= max(0, start-maxBlockLines) && width > 0; line-- {
		code, outer := f.indent(line)
		if code == "" || outer >= width {
			continue
		}
		// After a closing bracket, the header began further up.
		if width = outer; code[0] == ')' || code == "{" {
			width++
		}
		headers = append(headers, code)
	}
	return headers
}

// body returns the statements of the block that starts at an offset, without
// those of the blocks within it.
func (f *file) body(at int) (statements []string) {
	start := f.lineOf(at)
	_, outer := f.indent(start)
	inner := 0
	for line := start + 1; line < min(len(f.lines), start+maxBlockLines); line++ {
		code, width := f.indent(line)
		switch {
		case code == "":
		case width <= outer:
			return statements
		case inner == 0 || width <= inner:
			statements, inner = append(statements, code), width
		}
	}
	return statements
}

func (f *file) trim(s span) span {
	text := s.in(f.bare)
	left := strings.TrimLeft(text, " \t\n")
	start := s.end - len(left)
	return span{start, start + len(strings.TrimRight(left, " \t\n"))}
}

// items splits what stands in the brackets that open at an offset at its commas.
func (f *file) items(open int) (items []span) {
	end, closed := f.closers[open]
	for start, at := open+1, open+1; closed && at <= end; at++ {
		if at == end || f.bare[at] == ',' {
			if item := f.trim(span{start, at}); !item.empty() {
				items = append(items, item)
			}
			start = at + 1
		} else if inner, opens := f.closers[at]; opens {
			at = inner
		}
	}
	return items
}

var (
	fieldName = regexp.MustCompile(`^["']?(\w+)["']?(?:\s*[:=]\s*|$)`)
	// A name, or a member of an enumeration.
	reference = regexp.MustCompile(`^(?:([A-Za-z_$][\w$]*)|\w+\.([A-Z][A-Z0-9_]*)(?:\.value)?)$`)
	constant  = regexp.MustCompile(`^\s*(?:export\s+)?(?:(?:const|let|var)\s+)?([A-Za-z_$][\w$]*)\s*(?::[^=\n]{1,80})?:?=\s*`)
)

// spread is the field that stands for those which come from elsewhere.
const spread = "..."

// fields returns the named ones among items, under names in lower case and without underscores.
func (f *file) fields(items []span) map[string]span {
	fields := map[string]span{}
	for _, item := range items {
		text := f.code[item.start:min(item.end, item.start+100)]
		if strings.HasPrefix(text, spread) || strings.HasPrefix(text, "**") {
			fields[spread] = item
		} else if at := fieldName.FindStringSubmatchIndex(text); at != nil {
			if at[1] < len(text) { // Otherwise it is short for name: name.
				item.start += at[1]
			}
			fields[strings.ToLower(strings.ReplaceAll(text[at[2]:at[3]], "_", ""))] = item
		}
	}
	return fields
}

// findConstants maps each name that a file assigns just once to its value.
func (f *file) findConstants() map[string]span {
	constants := map[string]span{}
	for line := range f.lines {
		s := f.lineSpan(line)
		code, width := f.indent(line)
		// Further in, a line such as name=name is more likely an argument.
		if width > 4 || !strings.Contains(code, "=") || strings.HasSuffix(code, ",") && f.language == python {
			continue
		}
		if at := constant.FindStringSubmatchIndex(s.in(f.bare)); at != nil {
			name := s.in(f.bare)[at[2]:at[3]]
			if _, again := constants[name]; again {
				constants[name] = span{}
			} else {
				constants[name] = f.expressionAt(s.start + at[1])
			}
		}
	}
	return constants
}

func (f *file) expressionAt(start int) span {
	at, last := start, byte('=')
	for ; at < min(len(f.bare), start+maxExpression) && f.bare[at] != ';' && f.bare[at] != ','; at++ {
		if end, opens := f.closers[at]; opens {
			at = end
		}
		if c := f.bare[at]; c == '\n' && last != '=' && last != '+' && !f.inString(at) {
			break
		} else if c != ' ' && c != '\t' && c != '\n' {
			last = c
		}
	}
	return f.trim(span{start, at})
}

// maxExpression bounds the work on one value.
const maxExpression = 32 << 10

// resolve follows a name to the value that the same file gives it.
func (f *file) resolve(s span) span {
	if name := reference.FindStringSubmatch(f.code[s.start:min(s.end, s.start+100)]); name != nil {
		if value := f.constants()[name[1]+name[2]]; !value.empty() {
			s = value
		}
	}
	return span{s.start, min(s.end, s.start+maxExpression)}
}

var escape = regexp.MustCompile(`(?s)\\(?:u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|x[0-9a-fA-F]{2}|.)`)

// textOf joins the strings of an expression.
func (f *file) textOf(s span) string {
	var text strings.Builder
	for _, l := range f.literalsIn(f.resolve(s)) {
		text.WriteString(f.text[l.start:min(l.end, l.start+maxExpression)])
	}
	return unescape(text.String())
}

func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(written string) string {
		if code, err := strconv.ParseUint(strings.Trim(written[2:], "{}"), 16, 21); err == nil {
			return string(rune(code))
		}
		if value, _, _, err := strconv.UnquoteChar(written, 0); err == nil {
			return string(value)
		}
		return written[1:]
	})
}
