package proxy

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
	"github.com/mcpvigil/mcpvigil/record"
)

// Gate decides what may pass to and from one server. With a gate, each message
// is held until it is whole and the gate has answered, and one that is past the
// analysis cap or can be read in two ways does not pass. The observer still
// gets what was really sent. Many goroutines call a gate at once; a panic in it
// counts as an error. The agent is shown the text of an error.
//
// A gate that only refuses and hides tools can say so with the method
// BlocksTools() bool. It is then shown no reply that cannot be a tool listing,
// and by Wrap no message at all while that method returns false. A message
// that is too large or ambiguous then passes, unless it names a refused tool.
type Gate interface {
	// Admit returns an error to refuse a client's request or notification. The
	// name is that of its tool, prompt or resource, if it has one.
	Admit(method, name string) error
	// Review returns the JSON to deliver in place of a server's message, which
	// it must not write to, or an error to withhold it. If the message is known
	// to be the response to a request, answers is the gate's own copy of that
	// exchange so far; otherwise it is nil.
	Review(message []byte, answers *record.Exchange) ([]byte, error)
}

// admit puts the request to the gate, and answers it if it may not pass. It
// looks at every path, since many servers speak MCP on whichever they are asked.
func (f *inflight) admit(frame pairing.Frame) bool {
	if f.upload != nil {
		return f.admitUpload()
	}
	frame = f.decoded(frame)
	if f.purpose < forMessages && f.exchange.Load() == nil && frame.Omitted == "" && !screen.MayBeCall(frame.Raw) {
		return true
	}
	gate, lists := f.gate, (*listCounter)(nil)
	if tools, only := gate.(screen.ToolGate); only && f.r.Method == http.MethodPost {
		lists = &listCounter{ToolGate: tools}
		gate = lists
	}
	refusal := screen.Client(gate, frame, f.r.Header)
	if refusal != nil {
		frame.Blocked = refusal.Reason
	}
	if refusal != nil || f.body != nil {
		f.record().Send(frame)
	}
	if refusal == nil {
		if lists != nil && lists.pending.Load() == 0 {
			f.gate = nil
		}
		// The server gets the bytes that were judged, not its own decoding of them.
		f.body, f.screenedRequest = frame.Raw, f.gate != nil || f.r.Header[headerEncoding] != nil
		return true
	}
	f.end(pairing.Ending{Outcome: record.OutcomeBlocked, Reason: refusal.Reason})
	f.answer(refusal)
	return false
}

func (f *inflight) admitUpload() bool {
	if f.purpose < forMessages && !screen.StartsLikeJSON(f.upload.start) && encodingsOf(f.r.Header) == nil {
		return true
	}
	if tools, only := f.gate.(screen.ToolGate); only && encodingsOf(f.r.Header) == nil {
		return f.watchUpload(tools)
	}
	const reason = "the request was refused, as it is too large to check; see limits.analysis"
	f.record()
	if max(f.r.ContentLength, int64(f.upload.seen.Len())) <= int64(f.route.limits.Analysis) {
		f.fail(errNoMemory)
		return false
	}
	_ = f.upload.interrupt() // it is refused whatever else is wrong with it
	f.end(pairing.Ending{Outcome: record.OutcomeBlocked, Reason: reason})
	f.answer(&screen.Refusal{Reason: reason, Status: http.StatusRequestEntityTooLarge})
	return false
}

// answer stands in for the server, whose HTTP+SSE clients read only their stream.
func (f *inflight) answer(refusal *screen.Refusal) {
	// The guard has allowed this origin, and without the header its page could not read why.
	if origin := f.r.Header.Get("Origin"); origin != "" && !f.forward {
		f.w.Header().Set("Access-Control-Allow-Origin", origin)
	}
	stream, status := f.legacyRequest(), refusal.Status
	if status == http.StatusOK && (stream != nil || f.purpose == forMessages) {
		if stream != nil && stream.inject(refusal.Reply) {
			f.w.WriteHeader(http.StatusAccepted)
			return
		}
		status = http.StatusForbidden
	}
	if refusal.Reply == nil {
		writeError(f.w, status, refusal.Reason, nil)
		return
	}
	writeJSON(f.w, status, refusal.Reply)
}

// bypassesGate reports whether a client that follows a reply's redirect could
// talk to a server unscreened.
func (f *inflight) bypassesGate(response *http.Response) bool {
	location := response.Header.Get("Location")
	if status := response.StatusCode; location == "" || status < http.StatusMultipleChoices || status >= http.StatusBadRequest {
		return false
	}
	_, serverPath := f.resolveOnProxy(location)
	if next := f.resolveOnServer(location); next != nil {
		serverPath = next.EscapedPath()
	}
	// A call that is sent again is screened on any path. The GET that a 302 makes of it is not.
	sentAgain := keepsMethod(response.StatusCode) && f.body != nil
	return serverPath == "" || (!sentAgain && !f.route.isEndpoint(serverPath))
}

func (f *inflight) refuseRedirect() {
	const reason = "the server's redirect was withheld, as it leads past enforcement; give the target the URL that it leads to"
	f.end(pairing.Ending{Outcome: record.OutcomeBlocked, Reason: reason})
	writeError(f.w, http.StatusBadGateway, reason, f.body)
}

// replyScreened holds a reply that is one document until the gate has seen it.
func (f *inflight) replyScreened(response *http.Response) {
	frame, err := f.readWhole(response)
	if err != nil {
		f.end(f.endingOf(err))
		writeError(f.w, http.StatusBadGateway, "the server's reply was cut short", f.body)
		return
	}
	exchange, text, changed := f.exchange.Load(), frame.Raw, false
	if errorPage := response.StatusCode >= http.StatusMultipleChoices && frame.Omitted == "" && !screen.StartsLikeJSON(text); !errorPage {
		text, changed = screen.Server(f.gate, &frame, exchange)
	}
	f.deliverScreened(response, frame, text, changed)
}

// deliverScreened records the server's frame, and gives the agent text for it.
func (f *inflight) deliverScreened(response *http.Response, frame pairing.Frame, text []byte, changed bool) {
	var ending pairing.Ending
	if frame.Blocked != "" {
		text, ending = errorsTo(f.body, wire.CodeInternal, frame.Blocked), pairing.Ending{Outcome: record.OutcomeBlocked, Reason: frame.Blocked}
		response.Header.Set("Content-Type", "application/json")
	}
	f.exchange.Load().Body(frame)
	f.end(ending)
	f.endSession(response.StatusCode)
	if changed || response.Header[headerEncoding] != nil {
		response.Header.Del(headerEncoding)
		response.Header.Set("Content-Length", strconv.Itoa(len(text)))
	}
	response.Trailer = nil
	f.writeHead(response, false)
	_, _ = f.w.Write(text) // the agent may be gone
}

// readWhole stops at the analysis cap, since nothing past it can be delivered.
func (f *inflight) readWhole(response *http.Response) (pairing.Frame, error) {
	source := &countingReader{source: response.Body}
	seen := f.route.table.Collector(int(f.route.limits.Analysis))
	seen.Expect(response.ContentLength)
	omitted := decode(source, encodingsOf(response.Header), func(chunk []byte) bool {
		_, _ = seen.Write(chunk)
		return seen.Len() <= seen.Limit
	})
	frame := seen.Take()
	if omitted != "" && source.size > 0 {
		frame = pairing.Unread(max(frame.Size, source.size), omitted)
	}
	return frame, source.err
}

// countingReader tells a failure of the source from one of its decoder.
type countingReader struct {
	source io.Reader
	size   int
	err    error
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.size += n; !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
