package text

import "testing"

func TestHostileTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本語 ✓":        "naïve 日本語 ✓",
		"a\x1b[2Jb\u009b":    `a\u001b[2Jb\u009b`,
		"a\nb\rc":            `a\nb\u000dc`,
		"a\u202eb\U000e0041": `a\u202eb\U000e0041`,
		"a\xffb":             `a\xffb`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
	if got := Block("a\r\n\tb\x07"); got != "a\n\tb\\u0007" {
		t.Errorf("Block gave %q", got)
	}
}
