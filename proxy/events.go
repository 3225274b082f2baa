package proxy

import (
	"errors"
	"io"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
)

// eventTap records the events of a stream.
type eventTap struct {
	request  *inflight
	exchange *pairing.HTTPExchange
	splitter wire.EventSplitter
	data     pairing.Collector
	legacy   legacyStream
}

func (f *inflight) newEventTap() *eventTap {
	t := &eventTap{request: f, exchange: f.exchange.Load(), data: f.route.table.Collector(int(f.route.limits.Analysis))}
	t.splitter.Data = &t.data
	t.legacy.possible = f.mayBeLegacyStream()
	return t
}

func (f *inflight) tapEvents(body *copier, encodings []string) {
	t := f.newEventTap()
	t.legacy.holding = t.legacy.possible && encodings == nil && !f.forward
	if interval := f.route.config.KeepAlive; interval > 0 && encodings == nil && body.length < 0 {
		body.keepAlive(interval)
	}
	var screened *eventScreen
	omitted := body.tap(encodings, func(chunk []byte) bool {
		if screened == nil && encodings == nil {
			screened = t.screenFromHere(body)
		}
		if screened != nil {
			screened.relay(body, chunk)
			return true
		}
		if t.legacy.holding {
			body.chunk = t.feedHolding(chunk)
		} else {
			t.feed(chunk)
		}
		body.between = t.splitter.Between()
		return true
	})
	if len(t.legacy.held) > 0 {
		body.chunk = append(body.chunk[:len(body.chunk):len(body.chunk)], t.legacy.held...)
	}
	// A decoder also fails on a stream that is merely broken off.
	if complete := errors.Is(body.err, io.EOF); omitted != "" && body.size > 0 && (complete || body.err == nil) {
		t.exchange.Event(pairing.Unread(int(body.size), omitted), false)
	} else if event, found := t.splitter.Finish(); found && complete {
		t.take(event)
	}
	t.data.Take()
	body.drain()
	t.closeLegacy(body.err)
}

func (t *eventTap) feed(chunk []byte) {
	for len(chunk) > 0 {
		used, event, complete := t.splitter.Feed(chunk)
		if chunk = chunk[used:]; complete {
			t.take(event)
		}
	}
}

// take records one event. It returns the address in an endpoint event.
func (t *eventTap) take(event wire.Event) (endpoint string) { return t.record(event, t.data.Take()) }

func (t *eventTap) record(event wire.Event, frame pairing.Frame) (endpoint string) {
	if event.Type == "endpoint" && t.legacy.possible {
		endpoint = string(frame.Raw)
		t.openLegacy(endpoint)
	}
	if !event.IsMessage() {
		frame = pairing.Frame{}
	}
	frame.EventID = event.ID
	t.exchange.Event(frame, event.Retry != "")
	return endpoint
}
