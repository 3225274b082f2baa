package proxy

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxHeldEvent bounds how much of an unfinished event waits in case it is the endpoint.
const maxHeldEvent = 8 << 10

// legacyStream is the state of a GET stream that is, or may yet prove to be,
// the HTTP+SSE transport of 2024-11-05.
type legacyStream struct {
	possible bool
	holding  bool   // the endpoint event may still come, and need changing
	held     []byte // the start of an event
	key      string // where its client POSTs
}

func (f *inflight) mayBeLegacyStream() bool {
	return f.r.Method == http.MethodGet && f.r.Header.Get(header.Session) == "" && f.route.client != nil
}

// endpointKey normalizes an address so that it survives a client's URL parser.
func (f *inflight) endpointKey(serverPath, query string) string {
	values, _ := url.ParseQuery(withoutDefaults(query, f.route.server.RawQuery)) // the readable pairs will do
	path, _ := url.PathUnescape(serverPath)
	return strings.TrimSuffix(path, "/") + "?" + values.Encode()
}

// legacyRequest returns the HTTP+SSE stream that a POST belongs to, if any.
func (f *inflight) legacyRequest() *inflight {
	if f.r.Method != http.MethodPost || f.route.legacyStreams.Load() == 0 {
		return nil
	}
	found, _ := f.route.legacy.Load(f.endpointKey(f.path, f.r.URL.RawQuery))
	stream, _ := found.(*inflight)
	return stream
}

// openLegacy joins the POSTs to an endpoint with this stream. One on another
// origin is never followed.
func (t *eventTap) openLegacy(address string) {
	f := t.request
	address = strings.TrimSpace(address)
	endpoint, serverPath := f.resolveOnProxy(address)
	if onServer := f.resolveOnServer(address); endpoint == nil && onServer != nil {
		endpoint, serverPath = onServer, onServer.EscapedPath()
	}
	if endpoint == nil {
		f.route.logger.Warn("the server's endpoint event leads to another origin, where its client's calls would not pass through mcpvigil")
		return
	}
	conversation := f.legacy.Load()
	if conversation == nil {
		conversation = f.route.table.Open(record.TransportSSE, "sse-"+rand.Text())
		t.exchange.Join(conversation)
		f.legacy.Store(conversation)
		f.route.legacyStreams.Add(1)
	} else {
		f.route.legacy.CompareAndDelete(t.legacy.key, f)
	}
	f.route.learn(serverPath, forMessages)
	t.legacy.key = f.endpointKey(serverPath, endpoint.RawQuery)
	f.route.legacy.Store(t.legacy.key, f)
}

func (t *eventTap) closeLegacy(err error) {
	f := t.request
	conversation := f.legacy.Load()
	if conversation == nil {
		return
	}
	f.route.legacy.CompareAndDelete(t.legacy.key, f)
	f.route.legacyStreams.Add(-1)
	ending := pairing.Ending{Outcome: record.OutcomeTransportError, Reason: "the server closed the event stream before the response"}
	if !errors.Is(err, io.EOF) {
		ending = f.endingOf(err)
	}
	conversation.Close(ending.Outcome, ending.Reason)
}

// feedHolding is feed until the stream has shown its kind. It returns what to
// forward: whole events only, which no client can tell from their pieces.
func (t *eventTap) feedHolding(chunk []byte) (out []byte) {
	s := &t.legacy
	for len(chunk) > 0 && s.holding {
		used, event, complete := t.splitter.Feed(chunk)
		s.held, chunk = append(s.held, chunk[:used]...), chunk[used:]
		if complete {
			endpoint := t.take(event)
			s.held = t.request.mapEndpoint(s.held, strings.TrimSpace(endpoint))
			s.holding = endpoint == "" && (!event.IsMessage() || !event.HasData)
		}
		s.holding = s.holding && len(s.held) <= maxHeldEvent
		if complete || !s.holding || t.splitter.Between() {
			out, s.held = append(out, s.held...), nil
		}
	}
	t.feed(chunk)
	return append(out, chunk...)
}

// mapEndpoint changes the address in an endpoint event if it would lead the
// client past us.
func (f *inflight) mapEndpoint(event []byte, address string) []byte {
	endpoint := f.resolveOnServer(address)
	if ours, _ := f.resolveOnProxy(address); endpoint == nil || ours != nil {
		return event
	}
	public := f.publicPath(endpoint)
	if asIs, err := f.r.URL.Parse(address); err == nil && asIs.Host == "" && asIs.RequestURI() == public {
		return event
	}
	data := bytes.Index(event, []byte("data:"))
	at := bytes.Index(event[max(data, 0):], []byte(address))
	if data < 0 || at < 0 {
		return event
	}
	return slices.Concat(event[:data+at], []byte(public), event[data+at+len(address):])
}
