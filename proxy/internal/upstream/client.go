// Package upstream sends relayed requests to one HTTP server.
//
// Small cleartext requests, which are most of MCP, use a pool of HTTP/1.1
// connections that the caller's own goroutine drives. That saves the two
// goroutines and the hand-overs of outbound.Transport, which takes all the
// rest: TLS, HTTP/2, outbound proxies and large or streamed bodies. Both keep
// the connection rules of package outbound.
package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
)

// maxPooledBody fits into socket buffers, so writing it cannot block on a
// server that answers before it has read it all.
const maxPooledBody = 32 << 10

// Client sends requests to one origin. It follows no redirect, asks
// for no encoding, and never resends a call that may have arrived.
type Client struct {
	server    *url.URL
	address   string
	secure    bool
	proxied   bool
	dialer    *net.Dialer
	transport *outbound.Transport
	pool      pool
}

// New returns a client for the origin of server, by way of proxy if that is not
// nil. It calls tlsConfig for each new connection.
func New(server, proxy *url.URL, tlsConfig func() *tls.Config) *Client {
	return &Client{
		server: server, address: outbound.Address(server), secure: server.Scheme == "https", proxied: proxy != nil,
		dialer: outbound.Dialer(), transport: &outbound.Transport{Proxy: http.ProxyURL(proxy), TLS: tlsConfig},
	}
}

// Send returns the server's reply. Cancelling ctx also interrupts its body.
func (c *Client) Send(ctx context.Context, request *Request) (*http.Response, error) {
	if canProbe && !c.secure && !c.proxied && request.Stream == nil && len(request.Body) <= maxPooledBody && len(request.Trailer) == 0 {
		buffer, _ := requestBuffers.Get().(*[]byte)
		var valid bool
		if *buffer, valid = request.appendTo((*buffer)[:0]); valid {
			return c.sendPooled(ctx, request, buffer)
		}
	}
	response, err := c.transport.RoundTrip(request.Standard(ctx, c.server))
	if err == nil && response.StatusCode < http.StatusOK {
		response.Body.Close()
		return nil, errStatus
	}
	return response, err
}

// Proxied reports whether the server is reached through a proxy, where Accepts does not apply.
func (c *Client) Proxied() bool { return c.proxied }

// Accepts reports whether the server takes a connection and keeps it for a
// moment, as a port forwarder with nothing behind it does not. It sends no request.
func (c *Client) Accepts(ctx context.Context) bool {
	dial := c.dialer.DialContext
	if c.secure {
		config := cmp.Or(c.transport.TLS().Clone(), new(tls.Config))
		config.NextProtos = []string{"h2", "http/1.1"}
		dial = (&tls.Dialer{NetDialer: c.dialer, Config: config}).DialContext
	}
	socket, err := dial(ctx, "tcp", c.address)
	if err != nil {
		return false
	}
	defer socket.Close()
	if socket.SetReadDeadline(time.Now().Add(250*time.Millisecond)) != nil {
		return false
	}
	_, err = socket.Read(make([]byte, 1))
	return err == nil || errors.Is(err, os.ErrDeadlineExceeded) // an HTTP/2 server speaks first
}

// Reconnect has later requests use new TLS connections.
func (c *Client) Reconnect() { c.transport.CloseIdleConnections() }

// Close closes the idle connections, and the others as their replies end.
func (c *Client) Close() {
	c.pool.close()
	c.transport.Close()
}
