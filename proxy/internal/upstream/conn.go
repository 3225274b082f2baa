package upstream

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strconv"
	"sync"
	"time"
)

var (
	errHeaderTooLarge = errors.New("the reply's header is too large")
	errStatus         = errors.New("the server switched protocols unasked, or gave a status below 100")

	requestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	framingHeaders = map[string]bool{"Host": true, "Content-Length": true, "Transfer-Encoding": true}
	// An empty User-Agent asks for none, as it does of http.Transport.
	framingAndAgent = map[string]bool{"Host": true, "Content-Length": true, "Transfer-Encoding": true, "User-Agent": true}
)

// conn is one HTTP/1.1 connection, used by one goroutine at a time.
type conn struct {
	socket  net.Conn
	reader  *bufio.Reader
	silent  func() bool // whether the server has neither closed it nor sent anything
	abort   func()
	expires time.Time

	room       int64 // how much more may be read; it bounds the head
	beforeWait func()
}

func (c *conn) Read(p []byte) (int, error) {
	if c.room <= 0 {
		return 0, errHeaderTooLarge
	}
	if c.beforeWait != nil {
		c.beforeWait()
	}
	n, err := c.socket.Read(p)
	c.room -= int64(n)
	return n, err
}

func (c *Client) dial(ctx context.Context) (*conn, error) {
	socket, err := c.dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, err
	}
	opened := &conn{socket: socket, silent: newProbe(socket), abort: func() { socket.Close() }}
	opened.reader = bufio.NewReader(opened)
	return opened, nil
}

func (c *Client) roundTripPooled(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	used := c.pool.take()
	if used == nil {
		var err error
		if used, err = c.dial(ctx); err != nil {
			return nil, err
		}
	}
	keep := context.AfterFunc(ctx, used.abort)
	// A server that refuses a request early may close before all is written.
	writeErr := used.write(request)
	response, err := used.readHead(request)
	if err != nil {
		keep()
		used.socket.Close()
		return nil, cmp.Or(ctx.Err(), writeErr, err)
	}
	response.Body = &Body{
		conn: used, pool: &c.pool, source: response.Body, keep: keep, idle: idleTime(response.Header),
		reusable: !response.Close && writeErr == nil, complete: response.Body == http.NoBody,
	}
	return response, nil
}

// write sends the head and the body in one system call.
func (c *conn) write(request *http.Request) error {
	out, _ := requestBuffers.Get().(*bytes.Buffer)
	defer requestBuffers.Put(out)
	out.Reset()
	for _, part := range [...]string{request.Method, " ", request.URL.RequestURI(), " HTTP/1.1\r\nHost: ", cmp.Or(request.Host, request.URL.Host), "\r\n"} {
		out.WriteString(part)
	}
	skipped := framingHeaders
	if request.Header.Get("User-Agent") == "" {
		skipped = framingAndAgent
	}
	err := request.Header.WriteSubset(out, skipped)
	if request.Body != nil || request.Method == http.MethodPost || request.Method == http.MethodPut || request.Method == http.MethodPatch {
		out.WriteString("Content-Length: ")
		out.Write(strconv.AppendInt(out.AvailableBuffer(), request.ContentLength, 10))
		out.WriteString("\r\n")
	}
	out.WriteString("\r\n")
	if err == nil && request.Body != nil {
		_, err = out.ReadFrom(request.Body)
	}
	if err != nil {
		c.abort()
		return err
	}
	_, err = c.socket.Write(out.Bytes())
	return err
}

// readHead returns the final response, passing interim ones to the request's trace.
func (c *conn) readHead(request *http.Request) (*http.Response, error) {
	for {
		c.room = maxHeader
		response, err := http.ReadResponse(c.reader, request)
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode == http.StatusSwitchingProtocols, response.StatusCode < http.StatusContinue:
			return nil, errStatus
		case response.StatusCode >= http.StatusOK:
			c.room = math.MaxInt64
			return response, nil
		}
		if trace := httptrace.ContextClientTrace(request.Context()); trace != nil && trace.Got1xxResponse != nil {
			if err := trace.Got1xxResponse(response.StatusCode, textproto.MIMEHeader(response.Header)); err != nil {
				return nil, err
			}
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
