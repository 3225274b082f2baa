package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/internal/base/memory"
)

const (
	// A silent HTTP/2 connection is pinged after pingAfter, and closed pingTimeout later.
	pingAfter   = 10 * time.Second
	pingTimeout = 15 * time.Second

	// maxAttempts bounds how often a request is offered to a server that declines to start it.
	maxAttempts = 16
	retryDelay  = 5 * time.Millisecond
)

// Transport is an http.RoundTripper that never repeats a request which the
// server may have run. http.Transport does, after some HTTP/2 resets and for
// methods that it thinks idempotent, and it ignores Keep-Alive hints.
//
// Its fields must not change after the first request.
type Transport struct {
	// Proxy is as in http.Transport.
	Proxy func(*http.Request) (*url.URL, error)
	// TLS is asked for each new connection, if it is set.
	TLS func() *tls.Config
	// Gzip has replies compressed and decoded where the request names no encoding.
	Gzip bool
	// Dial defaults to that of Dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	mu     sync.Mutex
	pools  map[origin]*pool
	closed bool
}

type origin struct{ scheme, host string }

// Address returns the host and port that a URL names.
func Address(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// RoundTrip sends a request. It turns to another connection only if nothing
// was written, or the server has said that it did not process the request.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, p, body := request.Context(), t.poolFor(request.URL), request.Body
	hasBody := body != nil && body != http.NoBody
	for attempt := 1; ; attempt++ {
		// A body that can be read only once must not meet a server that is closing an old connection.
		c, reused, err := p.acquire(ctx, hasBody && request.GetBody == nil)
		if err != nil {
			closeBody(body)
			return nil, err
		}
		var written atomic.Bool
		sent := request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }}))
		lent := &lentBody{source: body}
		if hasBody {
			sent.Body = lent
		}
		response, err := c.RoundTrip(sent)
		if err == nil {
			response.Body = &responseBody{ReadCloser: response.Body, pool: p, conn: c, idle: IdleTime(response.Header)}
			return response, nil
		}
		p.release(c, 0)
		unread := lent.revoke()
		notRun := declined(err) || (reused && !written.Load())
		if !notRun || attempt == maxAttempts || ctx.Err() != nil || (!unread && request.GetBody == nil) {
			closeBody(body)
			return nil, err
		}
		if !unread {
			if body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		time.Sleep(time.Duration(attempt-1) * retryDelay)
	}
}

func (t *Transport) poolFor(u *url.URL) *pool {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := origin{u.Scheme, u.Host}
	if t.pools[key] == nil {
		if t.pools == nil {
			t.pools = map[origin]*pool{}
		}
		server := &url.URL{Scheme: u.Scheme, Host: u.Host}
		dial := func(ctx context.Context) (*conn, error) { return t.connect(ctx, server) }
		t.pools[key] = &pool{dial: dial, mayMultiplex: u.Scheme == "https", closed: t.closed}
	}
	return t.pools[key]
}

// connect has net/http do the dialling, the proxy's tunnel and the handshake.
func (t *Transport) connect(ctx context.Context, server *url.URL) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*DialTimeout) // a proxy may never answer CONNECT
	defer cancel()
	c, dial := new(conn), t.Dial
	if dial == nil {
		dial = Dialer().DialContext
	}
	settings := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := dial(ctx, network, address)
			if system, ok := socket.(syscall.Conn); ok {
				c.socket, _ = system.SyscallConn() // without it the socket is only not probed
			}
			return socket, err
		},
		TLSHandshakeTimeout: DialTimeout, ForceAttemptHTTP2: true, DisableCompression: !t.Gzip, MaxResponseHeaderBytes: MaxHeader,
		HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout, MaxReceiveBufferPerStream: streamWindow()},
	}
	if t.Proxy != nil {
		// NewClientConn would leave out the port, which NO_PROXY may name.
		settings.Proxy = func(*http.Request) (*url.URL, error) { return t.Proxy(&http.Request{URL: server}) }
	}
	if t.TLS != nil {
		settings.TLSClientConfig = t.TLS().Clone()
	}
	address := Address(server)
	if ascii, err := httpguts.PunycodeHostPort(address); err == nil {
		address = ascii
	}
	var err error
	if c.ClientConn, err = settings.NewClientConn(ctx, server.Scheme, address); err != nil {
		return nil, err
	}
	c.multiplexed, c.retires = c.Available() > 1, time.Now().Add(MaxAge)
	c.expires = c.retires
	return c, nil
}

// streamWindow is how much of an HTTP/2 reply may wait in memory for its
// reader. At Go's 4 MiB, a few stalled agents would use up a small budget.
func streamWindow() int {
	const least, most = 64 << 10, 1 << 20
	return int(min(max(cmp.Or(memory.Budget()/1024, most), least), most))
}

// CloseIdleConnections closes the idle connections, and those of HTTP/2 as their replies end.
func (t *Transport) CloseIdleConnections() { t.drain(false) }

// Close is CloseIdleConnections, and keeps no connection from then on.
func (t *Transport) Close() { t.drain(true) }

func (t *Transport) drain(final bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = t.closed || final
	for _, p := range t.pools {
		p.drain(final)
	}
}
