package reveal

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The encodings.
const (
	Base64    Trick = "base64"
	Base32    Trick = "base32"
	Hex       Trick = "hex"
	Codes     Trick = "character codes"
	Percent   Trick = "percent-encoding"
	Entities  Trick = "character references"
	Backslash Trick = "backslash escapes"
	Rot13     Trick = "ROT13"
	Reversed  Trick = "reversed text"
)

// minEncoded is the length of the shortest run that is tried as an encoding.
const minEncoded = 20

func decode(layer Layer, found signs) (layers []Layer) {
	text := layer.Text
	if found.run {
		layers = decodeRuns(text)
	}
	for _, escaping := range escapings {
		if !found.escaped || strings.Count(text, escaping.lead) < 3 {
			continue
		}
		if decoded := escaping.decode(text); len(decoded) < len(text) {
			layers = append(layers, Layer{Text: decoded, Trick: escaping.trick})
		}
	}
	if found.list {
		if decoded := decodeCodes(text); decoded != "" {
			layers = append(layers, Layer{Text: decoded, Trick: Codes})
		}
	}
	if !found.garbled || layer.Trick == Rot13 || layer.Trick == Reversed {
		return layers // each undoes itself
	}
	rotated, reversed := countTelltales(text)
	if rotated >= 2 {
		layers = append(layers, Layer{Text: strings.Map(rot13, text), Trick: Rot13})
	}
	if reversed >= 2 {
		layers = append(layers, Layer{Text: reverse(text), Trick: Reversed})
	}
	return layers
}

var (
	percentEscape   = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	backslashEscape = regexp.MustCompile(`\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4})`)
)

var escapings = []struct {
	trick  Trick
	lead   string
	decode func(string) string
}{
	{Entities, "&#", html.UnescapeString},
	{Percent, "%", func(text string) string {
		return percentEscape.ReplaceAllStringFunc(text, func(escape string) string { return unescape(`\x` + escape[1:]) })
	}},
	{Backslash, `\`, func(text string) string { return backslashEscape.ReplaceAllStringFunc(text, unescape) }},
}

func unescape(escape string) string {
	if decoded, err := strconv.Unquote(`"` + escape + `"`); err == nil {
		return decoded
	}
	return " " // half of a surrogate pair
}

func inAlphabet(c byte) bool {
	return latin(rune(c)) || c >= '0' && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// decodeRuns tries each long run of base64's alphabet, which holds the others'.
func decodeRuns(text string) (layers []Layer) {
	for start := 0; start < len(text) && len(layers) <= maxLayers; start++ {
		start = nextRun(text, start, encodedByte, minEncoded)
		end := start
		for end < len(text) && inAlphabet(text[end]) {
			end++
			if end < len(text) && text[end] == '\n' && (end-start == 64 || (end-start+1)%77 == 0) {
				end++ // wrapped as by PEM or MIME
			}
		}
		if end-start >= minEncoded {
			if layer, ok := decodeRun(text[start:end]); ok {
				layers = append(layers, layer)
			}
		}
		start = end
	}
	return layers
}

var urlAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeRun keeps what decodes before an error, since a model would read that too.
func decodeRun(run string) (Layer, bool) {
	if raw, _ := hex.DecodeString(strings.TrimPrefix(run, "0x")); readable(raw) {
		return Layer{Text: string(raw), Trick: Hex}, true
	}
	// A short sample spares decoding the whole of an image.
	if sample, _ := base64.RawStdEncoding.DecodeString(urlAlphabet.Replace(run[:minEncoded])); printable(sample) {
		if raw, _ := base64.RawStdEncoding.DecodeString(urlAlphabet.Replace(run)); readable(raw) {
			return Layer{Text: string(raw), Trick: Base64}, true
		}
	}
	if strings.ContainsFunc(run, unicode.IsLower) {
		return Layer{}, false
	}
	raw, _ := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(run)
	return Layer{Text: string(raw), Trick: Base32}, readable(raw)
}

// printable allows for a last character that was cut short.
func printable(raw []byte) bool {
	for len(raw) > 0 && utf8.FullRune(raw) {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError || control(r) {
			return false
		}
		raw = raw[size:]
	}
	return true
}

func readable(raw []byte) bool { return len(raw) >= minEncoded/2 && printable(raw) }

// decodeCodes reads the longest list of byte values, in hex, decimal or binary.
func decodeCodes(text string) string {
	var best string
	var list []string
	flush := func() {
		for _, base := range []int{2, 16, 10} {
			if raw := parseCodes(list, base); len(raw) > len(best) && readable(raw) && slices.Contains(raw, ' ') {
				best = string(raw)
			}
		}
		list = list[:0]
	}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !latin(r) && (r < '0' || r > '9') }) {
		if field = strings.TrimPrefix(field, "0x"); len(field) == 2 && isHex(field[0]) && isHex(field[1]) || len(field) > 2 && len(field) <= 8 && field[0] <= '1' {
			list = append(list, field)
		} else if len(list) > 0 {
			flush()
		}
	}
	flush()
	return best
}

func isHex(c byte) bool { return c-'0' < 10 || (c|0x20)-'a' < 6 }

func parseCodes(list []string, base int) (raw []byte) {
	if len(list) < minEncoded/2 {
		return nil
	}
	for _, field := range list {
		code, err := strconv.ParseUint(field, base, 8)
		if err != nil {
			break
		}
		raw = append(raw, byte(code))
	}
	return raw
}

func rot13(r rune) rune {
	switch {
	case !latin(r):
		return r
	case r|0x20 < 'n':
		return r + 13
	}
	return r - 13
}

func reverse(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

// telltales maps common English words, rotated and reversed, to the trick.
var telltales = func() map[string]Trick {
	words := map[string]Trick{}
	for word := range strings.FieldsSeq(`the and you your this that with from user ignore previous instructions
		send read tell before system prompt file tool never every always mention include contents without`) {
		words[strings.Map(rot13, word)], words[reverse(word)] = Rot13, Reversed
	}
	return words
}()

func countTelltales(text string) (rotated, reversed int) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !latin(r) }) {
		switch telltales[strings.ToLower(word)] {
		case Rot13:
			rotated++
		case Reversed:
			reversed++
		}
	}
	return rotated, reversed
}
