package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxVerbatim is the largest event that is held twice, so as to keep its framing.
const maxVerbatim = 64 << 10

var (
	errUnscreened = errors.New("the stream was cut, as its content encoding cannot be read within limits")
	brace         = []byte("{")
)

// eventScreen relays a stream through the gate, a whole event at a time.
type eventScreen struct {
	*eventTap
	raw     []byte // what came since the last event, up to maxVerbatim
	rawSize int
	// lost is why an event was withheld that may have been a response.
	lost string
	// passing is set while the agent has had a part of the present event.
	passing bool
}

func (f *inflight) screenEvents(body *copier, encodings []string) {
	s := &eventScreen{eventTap: f.newEventTap()}
	body.withheld = true
	if interval := f.route.config.KeepAlive; interval > 0 {
		body.keepAlive(interval)
	}
	f.screened.Store(body)
	omitted := body.tap(encodings, func(chunk []byte) bool {
		s.relay(body, chunk)
		return true
	})
	complete := errors.Is(body.err, io.EOF)
	if omitted != "" && (body.err == nil || (complete && body.size > 0)) {
		body.err = errUnscreened
	} else if event, found := s.splitter.Finish(); f.onlyBlocksTools() {
		if found && complete {
			s.raw = s.hide(event)
		}
		body.sendPart(s.raw, false)
	} else if found && complete {
		body.send(s.screen(event), false)
	}
	s.data.Take()
	body.drain()
	if unanswered := !s.exchange.Standing(); unanswered && complete && s.lost != "" && f.body != nil {
		f.end(pairing.Ending{Outcome: record.OutcomeBlocked, Reason: s.lost})
		f.inject(errorsTo(f.body, wire.CodeInternal, s.lost))
	}
	s.closeLegacy(body.err)
}

// screenFromHere puts an HTTP+SSE stream, which carries listings for as long
// as its session lasts, under a gate that was raised after it began.
func (t *eventTap) screenFromHere(body *copier) *eventScreen {
	f := t.request
	if f.gateOf == nil || f.legacy.Load() == nil || body.length >= 0 || !t.splitter.Between() {
		return nil
	}
	if f.gate = f.gateOf(f.route.name); f.gate == nil {
		return nil
	}
	body.withheld = true
	f.screened.Store(body)
	return &eventScreen{eventTap: t}
}

// inject puts a message of ours into a screened stream, and reports whether that is still open.
func (f *inflight) inject(message []byte) bool {
	body := f.screened.Load()
	return body != nil && body.send(formatEvent(wire.Event{Type: "message"}, message), true)
}

// relay sends the agent what it is to get for a chunk.
func (s *eventScreen) relay(body *copier, chunk []byte) {
	if s.tighten(); s.request.onlyBlocksTools() {
		out := s.feedHiding(chunk)
		body.sendPart(out, !s.passing)
		return
	}
	body.send(s.feed(chunk), false)
}

func (s *eventScreen) feed(chunk []byte) (out []byte) {
	for len(chunk) > 0 {
		piece := chunk
		if s.rawSize == 0 && chunk[0] == '\n' {
			piece = chunk[:1] // it may end the last event's CRLF, and must not share this one's fate
		}
		used, event, complete := s.splitter.Feed(piece)
		if s.rawSize += used; s.rawSize <= maxVerbatim {
			s.raw = append(s.raw, piece[:used]...)
		}
		switch chunk = chunk[used:]; {
		case complete:
			out = append(out, s.screen(event)...)
		case !s.splitter.Between():
			continue
		case s.isPlain(nil):
			out = append(out, s.raw...)
		default:
			out = append(out, ":\n"...) // comments that a sloppy parser might find data in
		}
		s.raw, s.rawSize = nil, 0
	}
	return out
}

// screen records an event, and returns what the agent gets for it.
func (s *eventScreen) screen(event wire.Event) []byte {
	f, frame := s.request, s.data.Take()
	data, changed := frame.Raw, false
	// Some clients read an event as a message whatever its type.
	if event.IsMessage() || frame.Omitted != "" || screen.StartsLikeJSON(data) {
		data, changed = screen.Server(f.gate, &frame, s.exchange)
	}
	if changed && data == nil {
		s.lost = frame.Blocked
	}
	out := s.raw
	if changed || !s.isPlain(data) {
		out = formatEvent(event, data)
	}
	if address := s.record(event, frame); address != "" {
		return f.gatedEndpoint(strings.TrimSpace(address))
	}
	return out
}

// gatedEndpoint writes an endpoint event that leads through us, or else none.
func (f *inflight) gatedEndpoint(address string) []byte {
	if ours, _ := f.resolveOnProxy(address); ours != nil {
		address = ours.String()
	} else if endpoint := f.resolveOnServer(address); endpoint != nil {
		address = f.publicPath(endpoint)
	} else {
		return nil
	}
	return formatEvent(wire.Event{Type: "endpoint"}, []byte(address))
}

// isPlain reports whether every parser finds the same data in the held bytes.
func (s *eventScreen) isPlain(data []byte) bool {
	inner := bytes.TrimSuffix(s.raw, []byte("\r"))
	return s.rawSize <= maxVerbatim && bytes.IndexByte(data, '\n') < 0 &&
		bytes.Count(inner, []byte("\r")) == bytes.Count(inner, []byte("\r\n")) &&
		bytes.Count(s.raw, brace) == bytes.Count(data, brace)
}

// formatEvent writes an event in the plainest way.
func formatEvent(event wire.Event, data []byte) (out []byte) {
	if event.Type != "" && data != nil {
		out = fmt.Appendf(out, "event: %s\n", event.Type)
	}
	if event.ID != "" {
		out = fmt.Appendf(out, "id: %s\n", event.ID)
	}
	if event.Retry != "" {
		out = fmt.Appendf(out, "retry: %s\n", event.Retry)
	}
	if data != nil {
		out = fmt.Appendf(out, "data: %s\n", wire.OneLine(data))
	}
	return append(out, '\n')
}
