package client

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func eventsOf(body io.Reader) (all string) {
	_ = readEvents(body, func(e event) bool {
		all += fmt.Sprintf("%s|%s|%s|%q ", e.name, e.id, e.retry, e.data)
		return true
	})
	return all
}

func TestEventsInEveryLineEnding(t *testing.T) {
	for _, ending := range []string{"\n", "\r", "\r\n"} {
		stream := strings.ReplaceAll("\uFEFF: hello\n\nid: 7\nretry: 5\ndata:a\ndata: b\n\nevent: endpoint\ndata: /m\n\ndata: cut", "\n", ending)
		if got := eventsOf(strings.NewReader(stream)); got != `|7|5|"a\nb" endpoint|||"/m" ` {
			t.Errorf("%q gave %s", ending, got)
		}
	}
}

func FuzzEventsDoNotDependOnChunks(f *testing.F) {
	f.Add("id: 1\r\ndata: {}\r\n\r\n\rdata\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		if whole, cut := eventsOf(strings.NewReader(stream)), eventsOf(iotest.OneByteReader(strings.NewReader(stream))); whole != cut {
			t.Errorf("%s differs from %s", whole, cut)
		}
	})
}
