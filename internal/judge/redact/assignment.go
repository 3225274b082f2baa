package redact

import (
	"bytes"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

// assignment finds a value after a credential's name: in env files, YAML,
// code, headers, queries, connection strings, flags, XML and plain sentences.
func (s *scanner) assignment(text []byte, keyword span) {
	name := span{end: nameChars.end(text, keyword.start, maxName)}
	op, ok := operatorAt(text, name.end)
	name.start = nameChars.start(text, keyword.start, maxName)
	if !s.quotedName && byteAt(text, name.end) == '"' {
		s.quotedName = roleOf(text[name.start:name.end]) > roleCursor
	}
	if !ok {
		if !bytes.HasPrefix(text[name.start:], []byte("--")) || byteAt(text, name.end) != ' ' {
			s.nearName(text, name)
			return
		}
		op = operator{end: name.end + 1, sign: ' '}
	}
	r := roleOf(text[name.start:name.end])
	if r == roleURLKey && isAny(byteAt(text, name.start-1), " \t") {
		// A name written as words, such as "API key".
		r = roleOf(text[letters.start(text, name.start-1, 16):name.end])
	}
	if r <= roleCursor {
		return
	}
	value, how := valueAt(text, name, op, r)
	if !s.spend((value.end - value.start) / 4) {
		return
	}
	if value.start == value.end {
		s.nearName(text, name)
		return
	}
	kind, from := judge(r, text[value.start:value.end], how)
	s.add(kind, text, value.start+from, value.end)
}

var (
	connectors = newCharset(" \t\r\n\"',(|:=")
	looseChars = allBut(" \t\r\n\x00\"'`\\<>|,;()[]{}")
)

// nearName finds a value that no operator ties to its name: in a call, a table,
// a Dockerfile, a netrc file, or a pair of name and value in YAML or XML. As
// anything may follow a name, only a value that was clearly generated counts.
func (s *scanner) nearName(text []byte, name span) {
	const maxGap, shortest = 40, 12
	start := connectors.end(text, name.end, maxGap)
	if keywords.HasPrefix(text[start:], "value") && connectors[byteAt(text, start+len("value"))] {
		start = connectors.end(text, start+len("value"), maxGap)
	}
	value := bytes.TrimRight(text[start:looseChars.end(text, start, maxPassword)], ".")
	if start == name.end || len(value) < shortest || !s.spend(len(value)/4) || digits.count(value) == 0 || bytes.ContainsAny(bytes.TrimRight(value, "="), ":=") {
		return
	}
	if !looksRandom(value) && classChanges(value)*3 < len(value) {
		return
	}
	if r := roleOf(text[name.start:name.end]); r == rolePassword || r == roleKey {
		kind, _ := judge(r, value, asBare)
		s.add(kind, text, start, start+len(value))
	}
}

// operator is what joins a name to its value.
type operator struct {
	end   int
	sign  byte // '=', ':', '>' for XML, or ' ' for a flag or the word "is"
	tight bool // it has no space on either side
}

func operatorAt(text []byte, nameEnd int) (operator, bool) {
	const maxGap = 32 // settings are often aligned in columns
	at := nameEnd
	for at < nameEnd+2 && isAny(byteAt(text, at), "\"'`]*") {
		at++
	}
	at = blanks.end(text, at, maxGap)
	op := operator{sign: byteAt(text, at), end: at + 1}
	next := byteAt(text, op.end)
	switch {
	case op.sign == '=' && next == '>', op.sign == ':' && next == '=':
		op.end++
	case op.sign == '=' || op.sign == ':':
		if next == op.sign {
			return op, false // a comparison or a scope
		}
		if bytes.HasPrefix(text[op.end:], []byte("** ")) {
			op.end += 2 // Markdown's bold
		}
	case op.sign == '>' && at == nameEnd:
	case at > nameEnd && keywords.HasPrefix(text[at:], "is") && isAny(byteAt(text, at+2), " :"):
		op.sign, op.end = ' ', at+3
	default:
		return op, false
	}
	op.end = blanks.end(text, op.end, maxGap)
	op.tight = op.end == nameEnd+1
	return op, true
}

var (
	queryChars   = allBut(" \t\r\n\x00\"'`\\<>&#)]")
	settingChars = allBut(" \t\r\n\x00\"'`\\<>;")
	lineChars    = allBut("\r\n\"'`\\")
)

// valueAt returns the extent of the value that follows op.
func valueAt(text []byte, name span, op operator, r role) (span, setting) {
	start := op.end
	if quote := byteAt(text, start); isAny(quote, "\"'`") {
		if op.sign == ' ' && text[name.start] != '-' {
			return quoted(text, start+1, quote), asBare // prose quotes names as well as values
		}
		return quoted(text, start+1, quote), asLiteral
	}
	set, how, before := unbroken, asBare, byteAt(text, name.start-1)
	assigned := op.sign == '=' && op.tight
	switch {
	case r == roleCookie:
		set = lineChars
	case r == roleAuthorization:
		if scheme := letters.end(text, start, 12); byteAt(text, scheme) == ' ' {
			start = scheme + 1
		}
	case assigned && isAny(before, "?&#"):
		set, how = queryChars, inQuery
	case assigned && before == ';':
		set, how = settingChars, asLiteral
	case assigned && (lowers.count(text[name.start:name.end]) == 0 || text[name.start] == '-'):
		how = asLiteral
	case op.sign == '>' && before == '<' && byteAt(text, set.end(text, start, maxPassword)+1) == '/':
		how = asLiteral
	}
	value := text[start:set.end(text, start, maxValue)]
	if how == asBare {
		value = bytes.TrimRight(cutAtNextSetting(value), ",;.:)]}")
		if (assigned || isWholeLine(text, name, start+len(value))) && isPlainWord(value) && r == rolePassword {
			how = asLiteral
		}
	}
	return span{start, start + len(value)}, how
}

// quoted returns the text up to the closing quote. If the line has none, the
// text was cut short and its first word is the value.
func quoted(text []byte, start int, quote byte) span {
	for at := start; at < min(len(text), start+maxValue) && text[at] != '\n'; at++ {
		if text[at] == quote {
			return span{start, at}
		}
		if text[at] == '\\' {
			at++
		}
	}
	return span{start, unbroken.end(text, start, maxValue)}
}

// cutAtNextSetting ends a value before "&name=", ";name=" or ",name=".
func cutAtNextSetting(value []byte) []byte {
	for at, c := range value {
		if isAny(c, "&;,") {
			if end := wordChars.end(value, at+1, maxName); end > at+1 && byteAt(value, end) == '=' {
				return value[:at]
			}
		}
	}
	return value
}

// isWholeLine reports whether a name and its value stand alone, as in YAML.
func isWholeLine(text []byte, name span, valueEnd int) bool {
	return isAny(byteAt(text, blanks.start(text, name.start, maxName)-1), "\n\x00") && isAny(byteAt(text, valueEnd), "\r\n\x00")
}

// isPlainWord accepts a password that is no type's or variable's name.
func isPlainWord(value []byte) bool {
	return len(value) >= minRepeat && nameChars.all(value) && uppers.count(value) == 0 && !mentions(value, "pass", "pw")
}
