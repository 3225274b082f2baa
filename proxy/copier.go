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
	// idleBufferSize is what an event stream waits with, since thousands may be idle.
	idleBufferSize = 512
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func takeBuffer() *[bufferSize]byte {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	return buffer
}

// copier moves a reply's body to the agent. Each chunk is forwarded when the
// next is asked for, so the reader has always seen it first, and nothing is
// ever held while we wait for the server.
type copier struct {
	request *inflight
	source  io.Reader
	length  int64 // as announced, or -1
	size    int64 // read so far
	err     error // io.EOF after a complete body

	quiet  []byte
	large  *[bufferSize]byte
	filled bool   // the last read filled its buffer, so more is likely there
	chunk  []byte // read and not yet forwarded
	unread []byte // the part of chunk that Read has not returned
	// flushesItself is set if the source calls flush whenever it has to wait.
	flushesItself bool
	// withheld is set if chunks are only read, and the agent gets what is passed to send.
	withheld bool

	mu        sync.Mutex // guards the writer against keepalives and refusals
	unflushed bool
	released  bool
	midEvent  bool // sendPart has left an event unfinished
	keepalive *keepalive
	// between says whether the stream is between events after the chunk that is to be forwarded.
	between bool
}

func newCopier(f *inflight, response *http.Response, stream bool) *copier {
	// The head of a 202 is all that its client waits for, so it leaves last.
	c := &copier{request: f, source: response.Body, length: response.ContentLength, unflushed: response.StatusCode != http.StatusAccepted}
	if stream {
		c.quiet = make([]byte, idleBufferSize)
	}
	if pooled, ok := response.Body.(*upstream.Body); ok {
		pooled.BeforeWait(c.flush)
		c.flushesItself = true
	} else if !stream && c.length >= 0 && c.length <= bufferSize {
		c.unflushed = false // the head can leave with so small a body
	}
	return c
}

// next forwards the last chunk and returns another, which is valid until the
// next call. It returns false after the last.
func (c *copier) next() ([]byte, bool) {
	if c.err == nil {
		c.forward()
	}
	if c.err != nil {
		return nil, false
	}
	if !c.flushesItself {
		c.flush()
	}
	buffer := c.buffer()
	n, err := c.source.Read(buffer)
	c.size += int64(n)
	if err == nil && c.size == c.length && c.length > 0 {
		// The agent will not wait for the end, but trailers come with it.
		_, err = io.Copy(io.Discard, c.source)
		if err == nil {
			err = io.EOF
		}
	}
	if err != nil && c.quiet != nil {
		// Over TLS a server can answer our hanging up with a clean end, which is no fault of its own.
		err = cmp.Or(c.request.ctx.Err(), err)
	}
	c.chunk, c.err, c.filled = buffer[:n], err, n == len(buffer)
	return c.chunk, true
}

func (c *copier) buffer() []byte {
	if c.quiet != nil && !c.filled {
		c.returnBuffer()
		return c.quiet
	}
	if c.large == nil {
		c.large = takeBuffer()
	}
	return c.large[:]
}

func (c *copier) returnBuffer() {
	if c.large != nil {
		buffers.Put(c.large)
		c.large = nil
	}
}

// Read is next for a decompressor.
func (c *copier) Read(into []byte) (int, error) {
	for len(c.unread) == 0 {
		var more bool
		if c.unread, more = c.next(); !more {
			return 0, c.err
		}
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// drain relays what is left, but for the last chunk.
func (c *copier) drain() {
	for more := true; more; {
		_, more = c.next()
	}
}

func (c *copier) forward() {
	if len(c.chunk) == 0 || c.withheld {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.request.w.Write(c.chunk); err != nil {
		c.err = errAgentGone
	}
	c.chunk, c.unflushed = nil, true
	c.keepalive.wrote(c.between)
}

// send writes whole events from any goroutine, and reports whether it could.
// A failed write also cancels the request's context, which ends the reply.
func (c *copier) send(events []byte, flush bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released || c.midEvent || len(events) == 0 {
		return false
	}
	_, err := c.request.w.Write(events)
	c.keepalive.wrote(true)
	if c.unflushed = true; flush {
		c.flushLocked()
	}
	return err == nil
}

// sendPart writes the server's own bytes, which may end inside an event.
func (c *copier) sendPart(part []byte, between bool) {
	if len(part) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.request.w.Write(part) // a failure ends the request by its context
	c.keepalive.wrote(between)
	c.unflushed, c.midEvent = true, !between
}

func (c *copier) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unflushed {
		c.flushLocked()
	}
}

func (c *copier) flushLocked() {
	c.unflushed = false
	// A failed write also cancels the request's context, which ends the read.
	_ = http.NewResponseController(c.request.w).Flush()
}

func (c *copier) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.released = true
	c.keepalive.stop()
	c.returnBuffer()
}
