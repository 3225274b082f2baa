package proxy

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
)

var noBuffering = []string{"no"}

// reply relays the server's reply while a copy is recorded.
func (f *inflight) reply(response *http.Response) {
	f.stopInterim()
	if f.upload != nil {
		_ = f.upload.interrupt() // the server has answered, so its reply stands
	}
	stream := header.IsEventStream(response.Header)
	f.streaming.Store(stream)
	if stream && f.gate != nil {
		f.record()
	}
	f.recordHead(response, stream)
	recorded, encodings := f.exchange.Load() != nil, encodingsOf(response.Header)
	hides := f.onlyBlocksTools()
	if hides && encodings != nil {
		f.gate, hides = nil, false // the server was not asked to compress, and we may be unable to decode it
	}
	if recorded && f.gate != nil && !hides && f.bypassesGate(response) {
		f.refuseRedirect()
		return
	}
	f.mapAddresses(response)
	switch {
	case !recorded || stream || f.gate == nil:
	case !hides:
		f.replyScreened(response)
		return
	case f.hideTools(response):
		return
	}
	f.writeHead(response, stream)

	body := newCopier(f, response, stream)
	defer body.release()
	switch {
	case !recorded:
	case f.gate != nil:
		f.screenEvents(body, encodings)
	case stream:
		f.tapEvents(body, encodings)
	default:
		f.tapBody(body, encodings)
	}
	body.drain()

	// The recording ends before the last bytes leave, so that it has the
	// exchange before any that the agent starts in answer to it.
	var ending pairing.Ending
	if !errors.Is(body.err, io.EOF) {
		ending = f.endingOf(body.err)
	}
	f.end(ending)
	f.endSession(response.StatusCode)
	body.forward()
	f.finish(body, response, ending)
}

func (f *inflight) recordHead(response *http.Response, stream bool) {
	exchange := f.exchange.Load()
	if exchange == nil {
		return
	}
	opened := response.Header.Get(header.Session)
	if opened != "" && f.r.Header.Get(header.Session) == "" && f.legacyRequest() == nil {
		exchange.Join(f.route.table.Session(opened))
	}
	exchange.Replied(response.StatusCode, header.Recorded(response.Header), stream)
}

// endSession forgets a session that the client has ended or the server has lost.
func (f *inflight) endSession(status int) {
	deleted := f.r.Method == http.MethodDelete && status < http.StatusMultipleChoices
	// Some servers answer 404 to the optional GET, and keep the session.
	lost := f.r.Method != http.MethodGet && status == http.StatusNotFound
	if (deleted || lost) && f.exchange.Load() != nil {
		f.route.table.Forget(f.r.Header.Get(header.Session))
	}
}

func (f *inflight) mapAddresses(response *http.Response) {
	switch status := response.StatusCode; {
	case f.route.client == nil:
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.mapChallenge(response.Header["Www-Authenticate"])
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		f.mapLocation(response)
	case status == http.StatusOK && f.purpose == forMetadata && f.r.Method == http.MethodGet:
		f.readMetadata(response)
	}
}

func (f *inflight) writeHead(response *http.Response, stream bool) {
	header := f.w.Header()
	copyEndToEnd(header, response.Header)
	if _, given := header["Content-Type"]; !given {
		header["Content-Type"] = nil // or net/http would guess one
	}
	if stream {
		header["X-Accel-Buffering"] = noBuffering
		if f.mayBeLegacyStream() || f.gate != nil {
			delete(header, "Content-Length") // the endpoint or the gate may change it
		}
		if f.gate != nil {
			delete(header, headerEncoding)
		}
	}
	if len(response.Trailer) > 0 {
		header["Trailer"] = slices.Sorted(maps.Keys(response.Trailer))
	}
	f.w.WriteHeader(response.StatusCode)
}

// finish ends the reply as the server did: whole, or broken off.
func (f *inflight) finish(body *copier, response *http.Response, ending pairing.Ending) {
	closedByUs := ending.Reason == errStopping.Error() && f.streaming.Load()
	if ending != (pairing.Ending{}) && !closedByUs {
		body.flush()
		// A clean end would pass a cut reply off as complete. Only net/http's
		// server knows this panic, which makes it drop the connection.
		if f.r.Context().Value(http.ServerContextKey) != nil {
			panic(http.ErrAbortHandler)
		}
		return
	}
	if len(response.Trailer) > 0 {
		body.flush() // a reply that is still buffered would get a length, and lose its trailers
	}
	for name, values := range response.Trailer {
		f.w.Header()[http.TrailerPrefix+name] = values
	}
}

// tapBody records a reply that is one document.
func (f *inflight) tapBody(body *copier, encodings []string) {
	seen := f.route.table.Collector(int(f.route.limits.Analysis))
	if encodings == nil {
		seen.Expect(body.length)
	}
	omitted := body.tap(encodings, func(chunk []byte) bool {
		_, _ = seen.Write(chunk)
		return encodings == nil || seen.Len() <= seen.Limit
	})
	body.drain()
	frame := seen.Take()
	if omitted != "" && body.size > 0 {
		frame = pairing.Unread(max(frame.Size, int(body.size)), omitted)
	}
	if errors.Is(body.err, io.EOF) {
		f.exchange.Load().Body(frame)
	}
}
