package redact

import (
	"bytes"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
	"github.com/mcpvigil/mcpvigil/record"
)

// inContext lowers the kind of a value that the text around it shows to be
// public or made up. Such a value is still removed, but pages nobody.
func (s *scanner) inContext(kind string, text []byte, value span) string {
	if k, _ := kindNamed(kind); k.class != Secret || k.confidence == record.ConfidencePossible {
		return kind
	}
	nameEnd := assignmentChars.start(text, value.start, 8)
	name := text[nameChars.start(text, nameEnd, maxName):nameEnd]
	if value.start == 0 {
		name = s.label
	}
	switch {
	case isPartOfSignedLink(name, text[value.end:], isAny(byteAt(text, nameEnd-len(name)-1), "?&;") || isEscapedAmpersand(name)):
		return kindURLToken
	case (value.start == 0 || bytes.ContainsAny(text[nameEnd:value.start], "=:")) && isSampleName(name), isMarkedAsSample(text[value.end:]):
		return kindPossibleSecret
	case bytes.HasPrefix(value.of(text), []byte("AIza")) && (s.forBrowsers || mentions(text[max(0, value.start-200):min(len(text), value.end+200)], browserKeyWords...)):
		return kindPossibleSecret
	}
	return kind
}

var (
	assignmentChars = newCharset(" \t\"'`=:")
	// Google's keys for these products are sent to every browser.
	browserKeyWords = []string{"firebase", "authdomain", "maps.google", "google.com/maps", "innertube", "mobilesdk_app_id", "public_", "browser_key"}
	sampleWords     = newWordSet("example sample dummy fake mock placeholder")
)

// isPartOfSignedLink recognises the key's id and the session's token in a
// presigned request. They are of no use without the key, which is not there.
func isPartOfSignedLink(name, after []byte, inQuery bool) bool {
	scope := bytes.TrimPrefix(bytes.TrimPrefix(after, []byte("/")), []byte("%2F"))
	return len(scope) < len(after) && digits.end(scope, 0, 9) == len("20060102") ||
		mentions(name, "x-amz-credential", "x-goog-credential") ||
		(mentions(name, "x-amz-security-token", "accesskeyid") || wordIs(name, "jwt")) && inQuery
}

// isEscapedAmpersand recognises a parameter's name that has the end of \u0026 joined to it.
func isEscapedAmpersand(name []byte) bool { return bytes.HasPrefix(name, []byte("u0026")) }

func isSampleName(name []byte) bool {
	for rest, word := cutWord(name); len(word) > 0; rest, word = cutWord(rest) {
		if sampleWords.has(word) {
			return true
		}
	}
	return false
}

var closingChars = newCharset(" \t\"'`,;)")

// isMarkedAsSample recognises a remark after a value, such as "# example".
func isMarkedAsSample(after []byte) bool {
	at := closingChars.end(after, 0, 8)
	if at == 0 || !isAny(byteAt(after, at), "#(") && !keywords.HasPrefix(after[at:], "//") {
		return false
	}
	remark := lineAt(after[:min(len(after), at+maxName)], at).of(after)
	return mentions(remark, "dummy", "fake", "not a real", "not real", "sample") || mentions(remark, "example") && !mentions(remark, "example.")
}
