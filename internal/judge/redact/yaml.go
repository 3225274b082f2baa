package redact

import (
	"bytes"
	"iter"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

var (
	// indentChars also covers the dashes of a list and the margins of a diff or a numbered listing.
	indentChars    = newCharset(" \t-+" + digitList + "→")
	blockIndicator = newCharset(" \t\r|>+-")
	yamlKeyChars   = newCharset(alnumList + "_-./@\"'")
)

// yamlLine is a line of YAML: a key with or without a value, or a value alone.
type yamlLine struct {
	indent     int
	item       bool // it starts an item of a list
	key, value span
}

func readYAMLLine(text []byte, line span) yamlLine {
	start := indentChars.end(text, line.start, line.end-line.start)
	// Digits and signs that touch the content are part of it.
	for start > line.start && !blanks[text[start-1]] && text[start-1] != "→"[2] {
		start--
	}
	l := yamlLine{indent: start - line.start, item: bytes.HasSuffix(text[line.start:start], []byte("- ")), key: span{start, start}}
	if end := yamlKeyChars.end(text, start, maxName); byteAt(text, end) == ':' && (end+1 >= line.end || spaces[text[end+1]]) {
		l.key, start = span{start, end}.trim(text, cellPadding), end+1
	}
	l.value = span{start, line.end}.trim(text, spaces)
	if quote := byteAt(text, l.value.start); isQuote(quote) && l.value.end > l.value.start {
		l.value = quoted(text, l.value.start+1, quote)
	} else if comment := bytes.Index(l.value.of(text), []byte(" #")); comment >= 0 {
		l.value = span{l.value.start, l.value.start + comment}.trim(text, spaces)
	}
	return l
}

// lineAround returns the line that holds at, cut short if it is very long.
func lineAround(text []byte, at int) span {
	return span{lineBefore(text, at+1).start, lineAt(text[:min(len(text), at+maxValue)], at).end}
}

// children yields the lines after a parent's that are indented further.
func (s *scanner) children(text []byte, parentEnd, indent int) iter.Seq[yamlLine] {
	return func(yield func(yamlLine) bool) {
		for at := parentEnd + 1; at < len(text); {
			line := lineAt(text, at)
			child := readYAMLLine(text, line)
			if at = line.end + 1; child.indent <= indent || !s.spend(1+(line.end-line.start)/32) || !yield(child) {
				return
			}
		}
	}
}

// block finds the values that are indented under a label.
func (s *scanner) block(text []byte, name span, r role) {
	const maxMisses = 8
	end := blockIndicator.end(text, name.end+1, maxName)
	if byteAt(text, name.end) != ':' || byteAt(text, end) != '\n' {
		return
	}
	parent := readYAMLLine(text, lineAround(text, name.start))
	if parent.key.end != name.end {
		return
	}
	scalar, misses := bytes.ContainsAny(text[name.end:end], "|>"), 0
	for child := range s.children(text, end, parent.indent) {
		key, l := child.key.of(text), linkPlace
		switch {
		case scalar && r == rolePassword:
			l = linkCertain
		case len(key) > 0 && !isValueName(key):
			if l = linkNear; !isCollection(name.of(text)) || describesCredential(key) {
				child.value = span{}
			}
		}
		if misses++; s.addLinked(r, text, child.value, l) {
			misses = 0
		} else if misses == maxMisses {
			return
		}
	}
}

// valueAbove finds the value of an item that gives it before its name.
func (s *scanner) valueAbove(text []byte, name span, r role) {
	if !bytes.HasSuffix(text[:name.start], []byte("  name: ")) && !bytes.HasSuffix(text[:name.start], []byte("  key: ")) {
		return
	}
	if line := lineAround(text, name.start); line.start > 0 {
		if above := readYAMLLine(text, lineBefore(text, line.start)); above.item && isValueName(above.key.of(text)) {
			s.addLinked(r, text, above.value, linkPlace)
		}
	}
}

// secretManifest finds the data of a Kubernetes Secret, whatever its keys are called.
func (s *scanner) secretManifest(text []byte, keyword span) {
	line := lineAround(text, keyword.start)
	kind := readYAMLLine(text, line)
	if kind.key.start != keyword.start || string(kind.value.of(text)) != "Secret" {
		return
	}
	// The object's other keys lie on both sides, as kubectl sorts them.
	for first := kind; !first.item && line.start > 0 && s.spend(1+(line.end-line.start)/32); {
		above := lineBefore(text, line.start)
		if first = readYAMLLine(text, above); endsObject(text, above, first, kind.indent) {
			break
		}
		line, first.item = above, first.item && first.indent == kind.indent
	}
	for at := line.start; at < len(text) && s.spend(1+(line.end-line.start)/32); at = line.end + 1 {
		line = lineAt(text, at)
		l := readYAMLLine(text, line)
		if at > keyword.start && (endsObject(text, line, l, kind.indent) || l.item && l.indent == kind.indent) {
			return
		}
		if l.indent == kind.indent && isSecretData(l.key.of(text)) {
			for child := range s.children(text, line.end, l.indent) {
				s.addLinked(roleConcealed, text, child.value, linkCertain)
			}
		}
	}
}

func endsObject(text []byte, line span, l yamlLine, indent int) bool {
	content := bytes.TrimSpace(line.of(text))
	if len(content) == 0 || content[0] == '#' {
		return false
	}
	return l.indent < indent || l.indent == indent && l.key.start == l.key.end || keywords.HasPrefix(content, "---")
}

func isSecretData(key []byte) bool { return string(key) == "data" || string(key) == "stringData" }
