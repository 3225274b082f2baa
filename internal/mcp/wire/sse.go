package wire

import (
	"bytes"
	"errors"
	"io"
)

const (
	// maxFieldName fits the longest field name after a byte order mark.
	maxFieldName = 9
	// maxFieldValue bounds an event's type, id and retry, which are cut beyond it.
	maxFieldValue = 4 << 10
)

var lineFeed = []byte{'\n'}

// Event is the fields of a server-sent event, but for its data.
type Event struct {
	Type    string
	ID      string
	HasData bool
	Retry   string // milliseconds; any other value is ignored, as the standard asks
}

// IsMessage reports whether MCP clients read the event's data as JSON-RPC.
func (e Event) IsMessage() bool { return e.Type == "" || e.Type == "message" }

type linePart int

const (
	inName linePart = iota
	afterColon
	inValue
)

// EventSplitter finds the events in a text/event-stream, however it is cut
// into chunks. Its own memory is bounded: data goes to Data as it comes.
type EventSplitter struct {
	Data io.Writer

	event       Event
	open        bool // the event has a field
	name, value []byte
	part        linePart
	afterCR     bool
	pastFirst   bool // the first line, which may have a byte order mark, is over
}

// Feed reads a chunk up to the end of the next event, and returns how many
// bytes it used. Call it again with the rest.
func (s *EventSplitter) Feed(chunk []byte) (used int, event Event, complete bool) {
	for used < len(chunk) {
		if s.afterCR && chunk[used] == '\n' {
			used++
		}
		s.afterCR = false
		text := chunk[used:]
		end := lineEnd(text)
		if end < 0 {
			s.add(text)
			return len(chunk), Event{}, false
		}
		s.add(text[:end])
		used, s.afterCR = used+end+1, text[end] == '\r'
		if blank := s.endLine(); blank && s.open {
			return used, s.dispatch(), true
		}
	}
	return used, Event{}, false
}

// Finish returns the event that the stream's end cut short. The standard
// discards it, but some clients act on it.
func (s *EventSplitter) Finish() (event Event, found bool) {
	s.endLine()
	found = s.open
	return s.dispatch(), found
}

// Between reports whether a comment and a blank line could be put in here
// without changing any event.
func (s *EventSplitter) Between() bool { return !s.open && s.part == inName && len(s.name) == 0 }

// ReadEvents gives use each event and its data, to keep, until that returns
// false. It returns nil at a clean end, and [ErrTooLong] for data over the limit.
func ReadEvents(stream io.Reader, limit int, use func(event Event, data []byte) bool) error {
	data, buffer := &boundedBuffer{limit: limit}, make([]byte, 4<<10)
	splitter := EventSplitter{Data: data}
	for {
		n, err := stream.Read(buffer)
		for chunk := buffer[:n]; len(chunk) > 0; {
			used, event, complete := splitter.Feed(chunk)
			if chunk = chunk[used:]; data.err != nil || complete && !use(event, data.take()) {
				return data.err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// EventFraming returns how much of a line's start is an event stream's own
// syntax: the name of a data field, or all of another field or a comment.
func EventFraming(line []byte) int {
	var data bytes.Buffer
	s := EventSplitter{Data: &data}
	if s.add(line); s.part == inName || !s.open && len(s.name) > 0 {
		return 0
	}
	return len(line) - data.Len()
}

// lineEnd searches window by window, so that a stream with only one kind of
// line ending is not searched to its end for the other kind on every line.
func lineEnd(text []byte) int {
	const window = 1024
	for start := 0; start < len(text); start += window {
		part := text[start:min(start+window, len(text))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return start + end
		}
	}
	return -1
}

func (s *EventSplitter) add(text []byte) {
	if s.part == inName {
		name, rest, found := bytes.Cut(text, []byte{':'})
		s.name = append(s.name, name[:min(len(name), maxFieldName-len(s.name))]...)
		if !found {
			return
		}
		s.beginField()
		s.part, text = afterColon, rest
	}
	if s.part == afterColon && len(text) > 0 {
		s.part, text = inValue, bytes.TrimPrefix(text, []byte{' '})
	}
	switch string(s.name) {
	case "data":
		s.Data.Write(text) //nolint:errcheck // the sinks are buffers
	case "event", "id", "retry":
		s.value = append(s.value, text[:min(len(text), maxFieldValue-len(s.value))]...)
	}
}

func (s *EventSplitter) beginField() {
	if !s.pastFirst {
		s.name = append(s.name[:0], bytes.TrimPrefix(s.name, []byte("\xef\xbb\xbf"))...)
	}
	switch string(s.name) {
	case "data":
		if s.event.HasData {
			s.Data.Write(lineFeed) //nolint:errcheck // the sinks are buffers
		}
		s.event.HasData, s.open = true, true
	case "event", "id", "retry":
		s.open = true
	}
}

func (s *EventSplitter) endLine() (blank bool) {
	if s.part == inName {
		s.beginField()
		blank = len(s.name) == 0
	}
	switch string(s.name) {
	case "event":
		s.event.Type = "message"
		if string(s.value) != s.event.Type {
			s.event.Type = string(s.value)
		}
	case "id":
		if bytes.IndexByte(s.value, 0) < 0 {
			s.event.ID = string(s.value)
		}
	case "retry":
		if len(s.value) > 0 && len(bytes.Trim(s.value, "0123456789")) == 0 {
			s.event.Retry = string(s.value)
		}
	}
	s.name, s.value, s.part, s.pastFirst = s.name[:0], s.value[:0], inName, true
	return blank
}

func (s *EventSplitter) dispatch() Event {
	event := s.event
	s.event, s.open = Event{}, false
	return event
}
