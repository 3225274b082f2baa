package redact

import (
	"bytes"
	"encoding/hex"
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes searches text again without its escapes, as found in URLs, HTML,
// Markdown, quoted code and JSON that is broken or amid other text.
func (s *scanner) escapes(text, label []byte) {
	const introducers = `\%&`
	if !hasEscape(text, '\\') && !hasEscape(text, '%') && !hasEscape(text, '&') {
		return
	}
	s.descend(len(text), func(l *layer) {
		first := len(s.hits)
		l.decoded = decode(l.decoded[:0], text, introducers)
		s.text(l.decoded, label)
		mapBack(s.hits[first:], text, introducers)
		for i := first; i < len(s.hits); i++ {
			s.hits[i].quote = ""
		}
	})
}

func hasEscape(text []byte, introducer byte) bool {
	var scratch [utf8.UTFMax]byte
	for {
		at := bytes.IndexByte(text, introducer)
		if at < 0 {
			return false
		}
		// Doubled backslashes hide nothing unless an escape follows them.
		if _, size := unescape(scratch[:0], text[at:]); size > 1 && text[at+1] != '\\' {
			return true
		}
		text = text[at+1:]
	}
}

// unescape appends what the escape at the start of text means, and returns its
// size. An introducer that starts no escape means itself.
func unescape(out, text []byte) ([]byte, int) {
	if text[0] == '%' {
		if c, ok := hexAt(text, 1, 2); ok {
			return append(out, byte(c)), 3
		}
		return append(out, '%'), 1
	}
	if text[0] == '&' {
		return unescapeEntity(out, text)
	}
	next := byteAt(text, 1)
	if i := strings.IndexByte(`"\/bfnrt_`, next); i >= 0 {
		return append(out, "\"\\/\b\f\n\r\t_"[i]), 2
	}
	r, ok := hexAt(text, 2, 4)
	if next != 'u' || !ok {
		return append(out, '\\'), 1
	}
	if low, ok := hexAt(text, 8, 4); ok && text[6] == '\\' && text[7] == 'u' {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return utf8.AppendRune(out, pair), 12
		}
	}
	return utf8.AppendRune(out, r), 6
}

func unescapeEntity(out, text []byte) ([]byte, int) {
	const longest = 8
	if end := alnums.end(text, min(2, len(text)), longest); byteAt(text, end) == ';' {
		if meaning := html.UnescapeString(string(text[:end+1])); len(meaning) == 1 {
			return append(out, meaning[0]), end + 1
		}
	}
	return append(out, '&'), 1
}

func hexAt(text []byte, at, size int) (rune, bool) {
	if at+size > len(text) || !hexDigits.all(text[at:at+size]) {
		return 0, false
	}
	var value [2]byte
	_, _ = hex.Decode(value[2-size/2:], text[at:at+size]) // checked above
	return rune(value[0])<<8 | rune(value[1]), true
}

// nextIntroducer returns len(text) if there is none.
func nextIntroducer(text []byte, introducers string) int {
	if len(introducers) == 1 {
		if at := bytes.IndexByte(text, introducers[0]); at >= 0 {
			return at
		}
		return len(text)
	}
	for at, c := range text {
		if c == introducers[0] || c == introducers[1] || c == introducers[2] {
			return at
		}
	}
	return len(text)
}

// decode appends text without the escapes that start with the introducers.
func decode(out, text []byte, introducers string) []byte {
	for {
		at := nextIntroducer(text, introducers)
		if out = append(out, text[:at]...); at == len(text) {
			return out
		}
		var size int
		out, size = unescape(out, text[at:])
		text = text[at+size:]
	}
}

// mapBack turns the offsets of merged hits in decoded text into offsets in the
// text as it was written. An offset inside an escape moves to its end.
func mapBack(hits []Hit, written []byte, introducers string) {
	var scratch [utf8.UTFMax]byte
	at, decoded := 0, 0
	advance := func(to int) int {
		for decoded < to && at < len(written) {
			size := nextIntroducer(written[at:min(len(written), at+to-decoded)], introducers)
			grown := size
			if size == 0 {
				var meaning []byte
				meaning, size = unescape(scratch[:0], written[at:])
				grown = len(meaning)
			}
			at, decoded = at+size, decoded+grown
		}
		return at
	}
	previous, mapped := span{-1, -1}, span{}
	for i := range hits {
		if place := (span{hits[i].start, hits[i].end}); place != previous {
			previous, mapped = place, span{advance(place.start), advance(place.end)}
		}
		hits[i].start, hits[i].end = mapped.start, mapped.end
	}
}
