package textfile

import (
	"testing"
	"unicode/utf8"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a: 1\r\n", "\xef\xbb\xbf{}", "\xff\xfe{\x00}\x00", "\x00{\x00}", "caf\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		text, err := Decode(saved)
		if err == nil && !utf8.Valid(text) {
			t.Fatalf("%q was read as %q", saved, text)
		}
		if line, column := Position(text, len(text)/2); line < 1 || column < 1 {
			t.Fatalf("the middle of %q is at %d:%d", text, line, column)
		}
	})
}
