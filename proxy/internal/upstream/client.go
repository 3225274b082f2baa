// Package upstream sends relayed requests to one HTTP server.
//
// Small cleartext requests, which are most of MCP, use a pool of HTTP/1.1
// connections that the caller's own goroutine drives. That saves the two
// goroutines and the hand-overs of http.Transport, which takes all the rest:
// TLS, HTTP/2, outbound proxies and large or streamed bodies.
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
)

const (
	dialTimeout = 10 * time.Second
	maxIdle     = 256
	maxHeader   = 1 << 20
	// maxPooledBody fits into socket buffers, so writing it cannot block on a
	// server that answers before it has read it all.
	maxPooledBody = 32 << 10
)

// Client sends requests to one origin. It follows no redirect, asks
// for no encoding, and never resends a call that may have arrived.
type Client struct {
	server    *url.URL
	address   string
	tls       *tls.Config // nil for cleartext
	proxied   bool
	dialer    net.Dialer
	transport *http.Transport
	pool      pool
}

// New returns a client for the origin of server, by way of proxy if that is not nil.
func New(server, proxy *url.URL, tlsConfig *tls.Config) *Client {
	c := &Client{server: server, address: Address(server), proxied: proxy != nil, dialer: net.Dialer{Timeout: dialTimeout}}
	if server.Scheme == "https" {
		c.tls = tlsConfig.Clone()
	}
	c.transport = &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		DialContext:            c.dialer.DialContext,
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    dialTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        50 * time.Second, // load balancers close after 60
		MaxResponseHeaderBytes: maxHeader,
	}
	return c
}

// Address returns the host and port that a URL names.
func Address(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// Send returns the server's reply. Cancelling ctx also interrupts its body.
func (c *Client) Send(ctx context.Context, request *Request) (*http.Response, error) {
	if canProbe && c.tls == nil && !c.proxied && request.Stream == nil && len(request.Body) <= maxPooledBody && len(request.Trailer) == 0 {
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

// Accepts reports whether the server takes a connection and keeps it for a
// moment, as a port forwarder with nothing behind it does not. It sends no request.
func (c *Client) Accepts(ctx context.Context) bool {
	if c.proxied {
		return false
	}
	dial := c.dialer.DialContext
	if c.tls != nil {
		dial = (&tls.Dialer{NetDialer: &c.dialer, Config: c.tls}).DialContext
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
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// Close closes the idle connections, and the others as their replies end.
func (c *Client) Close() {
	c.pool.close()
	c.transport.CloseIdleConnections()
}
