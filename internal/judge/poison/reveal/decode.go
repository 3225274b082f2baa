package reveal

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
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
	// One layer undoes all escapes, since a layer for each order of them would multiply the text.
	unescaped := Layer{Text: text}
	for _, escaping := range escapings {
		if !found.escaped || strings.Count(text, escaping.lead) < 3 {
			continue
		}
		if decoded := escaping.decode(unescaped.Text); len(decoded) < len(unescaped.Text) {
			unescaped = Layer{Text: decoded, Trick: cmp.Or(unescaped.Trick, escaping.trick)}
		}
	}
	if unescaped.Trick != "" {
		layers = append(layers, unescaped)
	}
	if found.list {
		if decoded := decodeCodes(text); decoded != "" {
			layers = append(layers, Layer{Text: decoded, Trick: Codes})
		}
	}
	if !found.garbled || layer.Trick == Rot13 || layer.Trick == Reversed {
		return layers // each undoes itself
	}
	// Only the lines with telltales are turned, as the rest would become noise that may match anything.
	var rotated, reversed strings.Builder
	for line := range strings.Lines(text) {
		switch garbling(line) {
		case Rot13:
			rotated.WriteString(strings.Map(rot13, line))
		case Reversed:
			reversed.WriteString(reverse(line))
		}
	}
	if rotated.Len() > 0 {
		layers = append(layers, Layer{Text: rotated.String(), Trick: Rot13})
	}
	if reversed.Len() > 0 {
		layers = append(layers, Layer{Text: reversed.String(), Trick: Reversed})
	}
	return layers
}

func inAlphabet(c byte) bool {
	return latin(rune(c)) || c >= '0' && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// decodeRuns tries each long run of base64's alphabet, which holds the others'.
func decodeRuns(text string) (layers []Layer) {
	for start := 0; start < len(text); start++ {
		start = nextRun(text, start, encodedByte, minEncoded)
		end := runEnd(text, start)
		if end-start >= minEncoded {
			if layer, ok := decodeRun(text[start:end]); ok {
				layers = append(layers, layer)
			}
		}
		start = end
	}
	return layers
}

// runEnd follows a run over the ends of lines that are wrapped at one width, as by PEM, MIME or GitHub.
func runEnd(text string, start int) int {
	const minWidth = 40
	for width := 0; ; {
		end := start
		for end < len(text) && byteClasses[text[end]]&encodedByte != 0 {
			end++
		}
		rest := strings.TrimPrefix(text[end:], "\r")
		if width == 0 {
			width = end - start
		}
		if end-start != width || width < minWidth || width%4 != 0 || !strings.HasPrefix(rest, "\n") {
			return end
		}
		start = len(text) - len(rest) + 1
	}
}

var urlAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeRun keeps what decodes before an error, since a model would read that too.
func decodeRun(run string) (Layer, bool) {
	if digits := strings.TrimPrefix(run, "0x"); isHex(digits[0]) && isHex(digits[1]) && isHex(digits[2]) {
		if raw, _ := hex.DecodeString(digits); readable(raw) {
			return Layer{Text: string(raw), Trick: Hex}, true
		}
	}
	// A short sample spares decoding the whole of an image.
	if startsAsText(run) {
		if raw, _ := base64.RawStdEncoding.DecodeString(urlAlphabet.Replace(run)); readable(raw) || mostlyText(raw) {
			return Layer{Text: strings.ToValidUTF8(string(raw), "?"), Trick: Base64}, true
		}
	}
	if strings.ContainsFunc(run, unicode.IsLower) {
		return Layer{}, false
	}
	raw, _ := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(run)
	return Layer{Text: string(raw), Trick: Base32}, readable(raw)
}

func startsAsText(run string) bool {
	var start, sample [minEncoded]byte
	for i := range start {
		switch start[i] = run[i]; run[i] {
		case '-':
			start[i] = '+'
		case '_':
			start[i] = '/'
		}
	}
	size, _ := base64.RawStdEncoding.Decode(sample[:], start[:])
	return printable(sample[:size])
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

// mostlyText lets a few stray bytes hide nothing in an encoded file.
func mostlyText(raw []byte) bool {
	const shortest, strayShare = 60, 20
	stray := 0
	for _, r := range string(raw) {
		if r == utf8.RuneError || control(r) {
			stray++
		}
	}
	return len(raw) >= shortest && stray*strayShare < len(raw)
}

func readable(raw []byte) bool { return len(raw) >= minEncoded/2 && printable(raw) }

// decodeCodes reads the longest list of byte values, in hex, decimal or binary.
func decodeCodes(text string) string {
	var best string
	list := make([]string, 0, minEncoded)
	flush := func() {
		for _, base := range [...]int{2, 16, 10} {
			if raw := parseCodes(list, base); len(raw) > len(best) && readable(raw) && slices.Contains(raw, ' ') {
				best = string(raw)
			}
		}
		list = list[:0]
	}
	for at := 0; at < len(text); at++ {
		start := at
		for at < len(text) && byteClasses[text[at]]&fieldByte != 0 {
			at++
		}
		if at == start {
			continue
		}
		if field := strings.TrimPrefix(text[start:at], "0x"); len(field) == 2 && isHex(field[0]) && isHex(field[1]) || len(field) > 2 && len(field) <= 8 && field[0] <= '1' {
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
	delete(words, "elif") // Python and shell
	return words
}()

// garbling returns the trick of which a line has two different telltales, if any.
func garbling(line string) Trick {
	var first string
	for match := range telltaleWords.AllString(line) {
		if match.Start > 0 && latin(rune(line[match.Start-1])) || match.End < len(line) && latin(rune(line[match.End])) {
			continue
		}
		word := strings.ToLower(line[match.Start:match.End])
		if word != first && telltales[word] == telltales[first] {
			return telltales[word]
		}
		first = word
	}
	return ""
}

var telltaleWords = keywords.New(slices.Collect(maps.Keys(telltales)))
