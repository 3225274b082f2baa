package redact

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	minBase64 = 20 // enough for a card number
	// A run of this size is data. What looks like a key inside it is chance.
	minBlob = 200
	// Wrapped Base64 has lines of 60, 64 or 76 characters.
	minWrapped, maxWrapped = 60, 76
)

var base64Values = func() (values [256]byte) {
	for i, c := range []byte(upperList + lowerList + digitList + "+/") {
		values[c] = byte(i)
	}
	values['-'], values['_'] = values['+'], values['/']
	return values
}()

// base64Runs searches the text that runs of Base64 encode, and notes the blobs.
func (s *scanner) base64Runs(text, label []byte) {
	for at := 0; at+minBase64 <= len(text); {
		// Looking back from where the shortest run would end skips most of prose.
		if start := base64Chars.start(text, at+minBase64, minBase64); start > at {
			at = start
			continue
		}
		end := base64End(text, at)
		run := text[at:end]
		if len(run) >= minBlob && bytes.IndexByte(run, '_') < 0 && bytes.IndexByte(run, '-') < 0 {
			s.blobs = append(s.blobs, span{at, end})
		}
		for byteAt(text, end) == '=' && end < at+len(run)+2 {
			end++
		}
		s.base64Run(run, label, span{at, end})
		at = end
	}
}

func base64End(text []byte, start int) int {
	for {
		end := base64Chars.end(text, start, len(text))
		next := end
		if byteAt(text, next) == '\r' {
			next++
		}
		size := end - start
		if size < minWrapped || size > maxWrapped || size%4 != 0 || byteAt(text, next) != '\n' || !base64Std[byteAt(text, next+1)] {
			return end
		}
		start = next + 1
	}
}

func (s *scanner) base64Run(run, label []byte, place span) {
	// A path or a prefix may be joined to the front, so any alignment can be right.
	for skip := range 4 {
		if !encodesText(run[skip:]) {
			continue
		}
		s.descend(len(run), func(l *layer) {
			first := len(s.hits)
			l.decoded = appendBase64(l.decoded[:0], run[skip:])
			s.text(l.decoded, label)
			// Nothing that is redacted already makes the run worth removing.
			found := slices.DeleteFunc(s.hits[first:], func(h Hit) bool { return h.IsPlaceholder() })
			s.hits = s.hits[:first+len(found)]
			for i := range found {
				found[i].start, found[i].end, found[i].quote, found[i].encoded = place.start, place.end, "", true
			}
		})
	}
}

// encodesText samples the start, the middle and the end of a run.
func encodesText(run []byte) bool {
	const sample = 16
	var scratch [sample]byte
	for _, at := range [...]int{0, (len(run) - sample) / 2, len(run) - sample} {
		at -= (at - bytes.Count(run[:at], []byte("\n")) - bytes.Count(run[:at], []byte("\r"))) % 4
		if isText(appendBase64(scratch[:0], run[at:at+sample])) {
			return true
		}
	}
	return false
}

// isText accepts printable UTF-8 that may be cut at either end.
func isText(sample []byte) bool {
	for skipped := 0; skipped < 2 && len(sample) > 0 && !utf8.RuneStart(sample[0]); skipped++ {
		sample = sample[1:]
	}
	for utf8.FullRune(sample) {
		r, size := utf8.DecodeRune(sample)
		if r == utf8.RuneError || r == 0x7f || r < ' ' && !isAny(byte(r), "\t\r\n") {
			return false
		}
		sample = sample[size:]
	}
	return true
}

// appendBase64 decodes either alphabet. Unlike the standard decoder it passes
// over line breaks and padding, and takes a run that was cut anywhere.
func appendBase64(out, run []byte) []byte {
	var pending, bits uint
	for _, c := range run {
		if !base64Chars[c] {
			continue
		}
		pending, bits = pending<<6|uint(base64Values[c]), bits+6
		if bits >= 8 {
			bits -= 8
			out = append(out, byte(pending>>bits))
		}
	}
	return out
}

// inBlob reports whether a match lies inside a blob and is not its start. It
// drops the blobs that end before the match, so matches must come in order.
func inBlob(blobs *[]span, start, end int) bool {
	for len(*blobs) > 0 && (*blobs)[0].end <= start {
		*blobs = (*blobs)[1:]
	}
	return len(*blobs) > 0 && (*blobs)[0].start < start && end <= (*blobs)[0].end
}
