package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line escapes text so that it stays on one line.
func Line(text string) string { return escape(text, "") }

// Block is Line that keeps line breaks and tabs.
func Block(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Hidden reports whether r is a control character or leaves no mark.
func Hidden(r rune) bool {
	return !unicode.IsGraphic(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) && r != '\ufe0f'
}

func escape(text, keep string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			fmt.Fprintf(&out, `\x%02x`, text[i])
		case !Hidden(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case r > 0xFFFF:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}
