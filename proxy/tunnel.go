package proxy

import (
	"bufio"
	"bytes"
	"net"
	"net/http"
	"sync"
)

// tunnels is the connections that CONNECT has taken from net/http, whose
// Shutdown no longer knows them.
type tunnels struct {
	mu     sync.Mutex
	open   map[*tunnelConn]struct{}
	closed bool
}

// tunnelConn is one end of a tunnel.
type tunnelConn struct {
	net.Conn
	tunnels *tunnels
	early   []byte // what the agent sent along with its CONNECT
}

func (ts *tunnels) track(conn net.Conn, early []byte) net.Conn {
	tracked := &tunnelConn{Conn: conn, tunnels: ts, early: early}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.closed {
		conn.Close()
		return tracked
	}
	if ts.open == nil {
		ts.open = map[*tunnelConn]struct{}{}
	}
	ts.open[tracked] = struct{}{}
	return tracked
}

func (ts *tunnels) count() int {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return len(ts.open)
}

func (ts *tunnels) closeAll() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for tracked := range ts.open {
		tracked.Conn.Close()
	}
	ts.open, ts.closed = nil, true
}

func (c *tunnelConn) Read(p []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.early)
	c.early = c.early[n:]
	return n, nil
}

func (c *tunnelConn) Close() error {
	c.tunnels.mu.Lock()
	delete(c.tunnels.open, c)
	c.tunnels.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite and CloseRead let goproxy pass a half-close on.
func (c *tunnelConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}

func (c *tunnelConn) CloseRead() error { return nil }

// trackingHijacker gives goproxy a tracked connection that still has the bytes
// which net/http had read ahead.
type trackingHijacker struct {
	http.ResponseWriter
	tunnels *tunnels
}

func (h *trackingHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // these are in memory
	tracked := h.tunnels.track(conn, bytes.Clone(early))
	buffered.Reader.Reset(tracked)
	return tracked, buffered, nil
}

// serverAddress is the host and port that a tunnel was opened to.
type serverAddress string

func (serverAddress) Network() string  { return "tcp" }
func (a serverAddress) String() string { return string(a) }

// interceptedConn has the server's address as its own, since we stand in for it.
type interceptedConn struct {
	net.Conn
	server serverAddress
}

func (c *interceptedConn) LocalAddr() net.Addr { return c.server }

// connListener is a listener for connections that are open already.
type connListener struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newConnListener(address net.Addr) *connListener {
	return &connListener{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (h *connListener) deliver(conn net.Conn) bool {
	select {
	case h.conns <- conn:
		return true
	case <-h.closed:
		return false
	}
}

func (h *connListener) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *connListener) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (h *connListener) Addr() net.Addr { return h.address }
