package wire

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func splitEvents(stream string, size int) (events []string) {
	var data bytes.Buffer
	splitter := EventSplitter{Data: &data}
	for chunk := range slices.Chunk([]byte(stream), size) {
		for len(chunk) > 0 {
			used, event, complete := splitter.Feed(chunk)
			if chunk = chunk[used:]; complete {
				events = append(events, fmt.Sprintf("%+v %q", event, data.Bytes()))
				data.Reset()
			}
		}
	}
	return events
}

// eventsByTheBook reads a whole stream as the HTML standard describes.
func eventsByTheBook(stream string) (events []string) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, "\ufeff")), "\n")
	var event Event
	var data []string
	open := false
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		open = open || slices.Contains([]string{"data", "event", "id", "retry"}, name)
		switch {
		case line == "" && open:
			events = append(events, fmt.Sprintf("%+v %q", event, strings.Join(data, "\n")))
			event, data, open = Event{}, nil, false
		case name == "data":
			event.HasData, data = true, append(data, value)
		case name == "event":
			event.Type = value
		case name == "id" && !strings.Contains(value, "\x00"):
			event.ID = value
		case name == "retry" && value != "" && strings.Trim(value, "0123456789") == "":
			event.Retry = value
		}
	}
	return events
}

func FuzzEventSplitter(f *testing.F) {
	for _, stream := range []string{
		"event: message\nid: 1\ndata: {}\n\n", "\ufeffdata:a\r\ndata\r\ndata:  b\r\n\r\n", "data: 😀\r\r: comment\r\rretry: 5\r\r",
		"id: a\x00b\ndatadatadata: x\n\nevent\n\n", "\ufeff\n\n\ufeffdata: x\n\ndata: cut", "\ufeffretryx: 1\n\n", "retry: soon\n\n",
	} {
		for size := range uint8(4) {
			f.Add(stream, size)
		}
	}
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		stream = stream[:min(len(stream), maxFieldValue)]
		if got, want := splitEvents(stream, 1+int(size)), eventsByTheBook(stream); !slices.Equal(got, want) {
			t.Errorf("events of %q:\n got %q\nwant %q", stream, got, want)
		}
	})
}

func eventsOf(body io.Reader) (all string) {
	_ = ReadEvents(body, 1<<20, func(e Event, data []byte) bool {
		all += fmt.Sprintf("%s|%s|%s|%q ", e.Type, e.ID, e.Retry, data)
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
