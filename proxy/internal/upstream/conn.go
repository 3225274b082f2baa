package upstream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/textproto"
	"sync"
	"syscall"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
)

var (
	errHeaderTooLarge = errors.New("the reply's header is too large")
	errStatus         = errors.New("the server switched protocols unasked, or gave a status below 100")

	errStale = errors.New("the server has given the connection up")

	requestBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// conn is one HTTP/1.1 connection, used by one goroutine at a time.
type conn struct {
	socket  net.Conn
	raw     syscall.RawConn
	reader  *bufio.Reader
	abort   func()
	retires time.Time // it takes no request after this
	expires time.Time // zero until it has been idle

	readLimit  int64 // how much more may be read; it bounds the head
	beforeWait func()
}

func (c *conn) Read(p []byte) (int, error) {
	if c.readLimit <= 0 {
		return 0, errHeaderTooLarge
	}
	if c.beforeWait != nil {
		c.beforeWait()
	}
	n, err := c.socket.Read(p)
	c.readLimit -= int64(n)
	return n, err
}

func (c *Client) dial(ctx context.Context) (*conn, error) {
	socket, err := c.dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, err
	}
	tcp, _ := socket.(*net.TCPConn)
	raw, err := tcp.SyscallConn()
	if err != nil {
		socket.Close()
		return nil, err
	}
	opened := &conn{socket: socket, raw: raw, retires: time.Now().Add(outbound.MaxAge), abort: func() { socket.Close() }}
	opened.reader = bufio.NewReader(opened)
	return opened, nil
}

// sendPooled takes over the buffer, which holds the whole request.
func (c *Client) sendPooled(ctx context.Context, request *Request, buffer *[]byte) (*http.Response, error) {
	for {
		used, err := c.connection(ctx)
		if err != nil {
			return nil, err
		}
		keep := context.AfterFunc(ctx, used.abort)
		// A server that refuses a request early may close before all is written.
		writeErr := used.write(buffer)
		if errors.Is(writeErr, errStale) {
			keep()
			used.socket.Close()
			continue
		}
		response, err := used.readHead(request)
		if err != nil {
			keep()
			used.socket.Close()
			return nil, cmp.Or(ctx.Err(), writeErr, err)
		}
		response.Body = &Body{
			conn: used, pool: &c.pool, source: response.Body, keep: keep, idle: outbound.IdleTime(response.Header),
			reusable: !response.Close && writeErr == nil, complete: response.Body == http.NoBody,
		}
		return response, nil
	}
}

func (c *Client) connection(ctx context.Context) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if idle := c.pool.take(); idle != nil {
		return idle, nil
	}
	return c.dial(ctx)
}

// write sends the buffer and gives it back to its pool. If the connection has been
// idle, bytes or an end on it make it errStale, and nothing is sent.
func (c *conn) write(buffer *[]byte) (err error) {
	send := func() {
		_, err = c.socket.Write(*buffer)
		requestBuffers.Put(buffer)
	}
	if c.expires.IsZero() {
		send()
		return err
	}
	// Writing within the read that found nothing saves a second one before the wait for the reply.
	err = errStale
	_ = c.raw.Read(func(socket uintptr) (done bool) { // a failed wait shows in the next read
		if !errors.Is(err, errStale) || !readWouldBlock(socket) {
			return true
		}
		send()
		return err != nil
	})
	return err
}

// readHead returns the final response, and passes interim ones on.
func (c *conn) readHead(request *Request) (*http.Response, error) {
	c.readLimit = outbound.MaxHeader
	if _, err := c.reader.Peek(1); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	for asked := (&http.Request{Method: request.Method}); ; c.readLimit = outbound.MaxHeader {
		response, err := http.ReadResponse(c.reader, asked)
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode == http.StatusSwitchingProtocols, response.StatusCode < http.StatusContinue:
			return nil, errStatus
		case response.StatusCode >= http.StatusOK:
			c.readLimit = math.MaxInt64
			return response, nil
		}
		if err := request.Interim.Interim(response.StatusCode, textproto.MIMEHeader(response.Header)); err != nil {
			return nil, err
		}
	}
}

// Body is the body of a reply on a pooled connection. Only the goroutine that
// reads it may close it; cancel the request's context to interrupt a Read.
type Body struct {
	conn               *conn
	pool               *pool
	source             io.Reader
	keep               func() bool
	idle               time.Duration
	reusable, complete bool
}

// BeforeWait has flush called before each Read that may wait for the network.
// A relay can then write what arrived together in one piece, and delay nothing.
func (b *Body) BeforeWait(flush func()) { b.conn.beforeWait = flush }

func (b *Body) Read(p []byte) (int, error) {
	if b.conn == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := b.source.Read(p)
	b.complete = b.complete || errors.Is(err, io.EOF)
	return n, err
}

// Close returns the connection to the pool if the reply was read to its end.
// Otherwise it closes it, which is how a call is cancelled.
func (b *Body) Close() error {
	c := b.conn
	if c == nil {
		return nil
	}
	b.conn, c.beforeWait = nil, nil
	if b.keep() && b.complete && b.reusable && c.reader.Buffered() == 0 {
		b.pool.put(c, b.idle)
		return nil
	}
	return c.socket.Close()
}
