package proxy

import (
	"cmp"
	"io"
	"net/http"
	"sync"

	"github.com/mcpvigil/mcpvigil/proxy/internal/upstream"
)

const (
	bufferSize = 32 << 10
	// quietBuffer is what an event stream waits with, since thousands may be idle.
	quietBuffer = 512
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func takeBuffer() *[bufferSize]byte {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	return buffer
}

// pump moves a reply's body to the agent. Each chunk is forwarded when the
// next is asked for, so the reader has always seen it first, and nothing is
// ever held while we wait for the server.
type pump struct {
	flight *flight
	source io.Reader
	length int64 // as announced, or -1
	size   int64 // read so far
	err    error // io.EOF after a complete body

	quiet  []byte
	large  *[bufferSize]byte
	filled bool   // the last read filled its buffer, so more is likely there
	chunk  []byte // read and not yet forwarded
	unread []byte // the part of chunk that Read has not returned
	// flushesItself is set if the source calls flush whenever it has to wait.
	flushesItself bool
	// muted is set if chunks are only read, and the agent gets what is passed to send.
	muted bool

	mu        sync.Mutex // guards the writer against keepalives and refusals
	unflushed bool
	released  bool
	keepalive *keepalive
	// between says whether the stream is between events after the chunk that is to be forwarded.
	between bool
}

func newPump(f *flight, response *http.Response, stream bool) *pump {
	// The head of a 202 is all that its client waits for, so it leaves last.
	p := &pump{flight: f, source: response.Body, length: response.ContentLength, unflushed: response.StatusCode != http.StatusAccepted}
	if stream {
		p.quiet = make([]byte, quietBuffer)
	}
	if pooled, ok := response.Body.(*upstream.Body); ok {
		pooled.BeforeWait(p.flush)
		p.flushesItself = true
	} else if !stream && p.length >= 0 && p.length <= bufferSize {
		p.unflushed = false // the head can leave with so small a body
	}
	return p
}

// next forwards the last chunk and returns another, which is valid until the
// next call. It returns false after the last.
func (p *pump) next() ([]byte, bool) {
	if p.err == nil {
		p.forward()
	}
	if p.err != nil {
		return nil, false
	}
	if !p.flushesItself {
		p.flush()
	}
	buffer := p.buffer()
	n, err := p.source.Read(buffer)
	p.size += int64(n)
	if err == nil && p.size == p.length && p.length > 0 {
		// The agent will not wait for the end, but trailers come with it.
		_, err = io.Copy(io.Discard, p.source)
		if err == nil {
			err = io.EOF
		}
	}
	if err != nil && p.quiet != nil {
		// Over TLS a server can answer our hanging up with a clean end, which is no fault of its own.
		err = cmp.Or(p.flight.ctx.Err(), err)
	}
	p.chunk, p.err, p.filled = buffer[:n], err, n == len(buffer)
	return p.chunk, true
}

func (p *pump) buffer() []byte {
	if p.quiet != nil && !p.filled {
		p.returnBuffer()
		return p.quiet
	}
	if p.large == nil {
		p.large = takeBuffer()
	}
	return p.large[:]
}

func (p *pump) returnBuffer() {
	if p.large != nil {
		buffers.Put(p.large)
		p.large = nil
	}
}

// Read is next for a decompressor.
func (p *pump) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		var more bool
		if p.unread, more = p.next(); !more {
			return 0, p.err
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// drain relays what is left, but for the last chunk.
func (p *pump) drain() {
	for more := true; more; {
		_, more = p.next()
	}
}

func (p *pump) forward() {
	if len(p.chunk) == 0 || p.muted {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.flight.w.Write(p.chunk); err != nil {
		p.err = errAgentGone
	}
	p.chunk, p.unflushed = nil, true
	p.keepalive.wrote(p.between)
}

// send writes whole events from any goroutine, and reports whether it could.
// A failed write also cancels the request's context, which ends the reply.
func (p *pump) send(events []byte, flush bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released || len(events) == 0 {
		return false
	}
	_, err := p.flight.w.Write(events)
	p.keepalive.wrote(true)
	if p.unflushed = true; flush {
		p.flushLocked()
	}
	return err == nil
}

func (p *pump) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unflushed {
		p.flushLocked()
	}
}

func (p *pump) flushLocked() {
	p.unflushed = false
	// A failed write also cancels the request's context, which ends the read.
	_ = http.NewResponseController(p.flight.w).Flush()
}

func (p *pump) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
	p.keepalive.stop()
	p.returnBuffer()
}
