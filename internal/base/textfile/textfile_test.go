package textfile

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for _, saved := range []string{"{é}", "\xef\xbb\xbf{é}", "\xff\xfe{\x00\xe9\x00}\x00", "\xfe\xff\x00{\x00\xe9\x00}"} {
		text, err := Decode([]byte(saved))
		if err != nil || string(text) != "{é}" {
			t.Errorf("%q was read as %q, %v", saved, text, err)
		}
		if again, _ := Encoding([]byte(saved)).NewEncoder().Bytes(text); string(again) != saved {
			t.Errorf("%q was written back as %q", saved, again)
		}
	}
	for saved, reason := range map[string]string{
		"{\x00}\x00":             "1: this is binary data, or UTF-16 without a byte order mark",
		"\x00{\x00}":             "1: this is binary data, or UTF-16 without a byte order mark",
		"a\ncaf\xe9":             "2: byte 0xE9 is not UTF-8",
		"\xef\xbb\xbfa\ncaf\xe9": "2: byte 0xE9 is not UTF-8",
	} {
		if _, err := Decode([]byte(saved)); err == nil || !strings.HasPrefix(err.Error(), reason) {
			t.Errorf("%q: got %v, want %s", saved, err, reason)
		}
	}
}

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
