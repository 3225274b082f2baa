package traffic

import (
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestTextIsFoundBehindEscapes(t *testing.T) {
	f := newFilter(nil, Filter{Query: Query{Text: "Zoë 🙂"}})
	for raw, want := range map[string]bool{
		`{"text":"Zo\u00eb \ud83d\ude42"}`:                                  true,
		`{"text":"{\"name\":\"Zo\\u00eb \\ud83d\\ude42\"}"}`:                true,
		`{"text":"Found one:\n{\"name\":\"Zo\\u00eb \\ud83d\\ude42\"}"}`:    true,
		`{"text":"Found one:\n{\"name\":\"Zo\\u00e9 \\ud83d\\ude42\\u\"}"}`: false,
	} {
		if got := f.inMessage(&record.Message{Raw: []byte(raw)}); got != want {
			t.Errorf("%s: got %t", raw, got)
		}
	}
}
