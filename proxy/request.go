package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
)

// smallBody is the largest announced size for which memory is set aside unseen.
const smallBody = 64 << 10

var (
	errTooLarge   = errors.New("the request is too large")
	errAgentGone  = errors.New("the client closed the connection")
	errHalfClosed = errors.New("the client closed its side of the connection, which cancels a call; keep it open until the reply ends")
)

// readRequest reads the whole body before any of it is forwarded, unless it is
// past the analysis cap or memory is short. A body that is still being read
// when the reply starts makes net/http cut that reply.
func (f *inflight) readRequest() (admitted bool, err error) {
	frame, err := f.readBody()
	if f.looksLikeMCP() {
		f.record()
	}
	if err == nil && f.gate != nil {
		return f.admit(frame), nil
	}
	if exchange := f.exchange.Load(); exchange != nil && f.body != nil {
		exchange.Send(f.decoded(frame))
	}
	return err == nil, err
}

func (f *inflight) looksLikeMCP() bool {
	switch method := f.r.Method; {
	case method != http.MethodPost && method != http.MethodGet && method != http.MethodDelete:
		return false
	case f.purpose != forExtra:
		return f.purpose >= forMessages
	}
	return f.r.Header.Get(header.Session) != "" || f.r.Header.Get(header.Version) != "" ||
		bytes.Contains(f.body, []byte(`"jsonrpc"`)) ||
		(f.r.Method == http.MethodGet && header.MediaType(f.r.Header.Get("Accept")) == header.EventStream)
}

func (f *inflight) readBody() (pairing.Frame, error) {
	size, limits := f.r.ContentLength, f.route.limits
	switch {
	case size > int64(limits.Request):
		return pairing.Frame{}, errTooLarge
	case size == 0 || f.r.Body == nil:
		return pairing.Frame{}, nil
	case size > 0 && size <= min(smallBody, int64(limits.Analysis)):
		body := make([]byte, size)
		if _, err := io.ReadFull(readerFunc(f.readAgent), body); err != nil {
			return pairing.Frame{}, errAgentGone
		}
		f.body = body
		return pairing.Whole(body), nil
	}
	u := &upload{request: f, room: int64(limits.Request), seen: pairing.Collector{Limit: int(limits.Analysis)}}
	u.seen.Expect(size)
	buffer := takeBuffer()
	defer buffers.Put(buffer)
	for {
		before, _ := u.seen.Held()
		n, err := u.pull(buffer[:])
		if !f.hold(n) {
			u.seen.Shed()
		}
		_, _ = u.seen.Write(buffer[:n])
		_, whole := u.seen.Held()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			u.seen.Take()
			return pairing.Frame{}, err
		case !whole:
			u.start, f.upload = before, u
			u.start = append(u.start, buffer[:n]...)
			_ = http.NewResponseController(f.w).EnableFullDuplex() // HTTP/2 always is
			return pairing.Frame{}, nil
		case err != nil:
			frame := u.seen.Take()
			f.body = frame.Raw
			return frame, nil
		}
	}
}

// upload is a request body that is too large to hold. The transport reads it
// on its own goroutine, perhaps after the reply has begun.
type upload struct {
	request *inflight
	start   []byte // what was read before it proved too large
	room    int64
	finder  *screen.CallFinder // set while a tool is blocked

	mu      sync.Mutex
	seen    pairing.Collector
	shown   bool // pairing has had the frame
	stopped bool
	err     error // io.EOF once it was read to its end
}

// pull reads from the agent, within the hard limit.
func (u *upload) pull(p []byte) (int, error) {
	n, err := u.request.readAgent(p)
	if u.room -= int64(n); u.room < 0 {
		return 0, errTooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, errAgentGone
	}
	return n, err
}

func (u *upload) Read(p []byte) (int, error) {
	if len(u.start) > 0 {
		n := copy(p, u.start)
		if u.start = u.start[n:]; len(u.start) == 0 {
			u.start = nil
		}
		return n, nil
	}
	u.mu.Lock()
	stopped := u.stopped
	u.mu.Unlock()
	if stopped {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := u.pull(p)
	if u.finder != nil {
		if refusal := u.finder.Scan(p[:n]); refusal != nil {
			n, err = 0, blockedUploadError{refusal}
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	// A command is given whole lines, so for one nothing streams through.
	if f := u.request; f.route.client == nil && !u.stopped && !f.hold(n) && !f.holdsAlone() {
		n, err = 0, errNoMemory
	}
	if u.err = err; !u.shown {
		_, _ = u.seen.Write(p[:n])
	}
	if err != nil {
		u.show()
	}
	return n, err
}

// Close leaves the agent's body to the server that owns it.
func (u *upload) Close() error { return nil }

func (u *upload) show() {
	if u.shown {
		return
	}
	u.shown = true
	if frame, exchange := u.seen.Take(), u.request.exchange.Load(); exchange != nil {
		exchange.Send(frame)
	}
}

// interrupt is called when the reply begins. It returns the agent's fault, if any.
func (u *upload) interrupt() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.show()
	if errors.Is(u.err, io.EOF) {
		return nil
	}
	// The rest of the body must not be taken for the next request.
	u.request.w.Header().Set("Connection", "close")
	return u.err
}

func (u *upload) stop() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stopped = true
}
