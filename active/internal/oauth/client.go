// Package oauth follows a server's OAuth metadata and signs a scan in. The
// addresses come from the server, so each is held to bounds before it is used.
package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxDocument  = 1 << 20
	maxRedirects = 3
)

// ErrOutOfBounds is the error for an address that a server may not send us to.
var ErrOutOfBounds = errors.New("not fetched")

// networkScope orders addresses from public to internal. A server may name only
// addresses that are no more internal than its own.
type networkScope int

const (
	public networkScope = iota
	private
	loopback
	// forbidden holds the link-local and cloud metadata addresses.
	forbidden
)

var (
	sharedSpace = netip.MustParsePrefix("100.64.0.0/10")
	metadata    = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
		netip.MustParsePrefix("168.63.129.16/32"),   // Azure
		netip.MustParsePrefix("192.0.0.0/24"),       // Oracle
		netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
		netip.MustParsePrefix("fd20:ce::/32"),       // Google
	}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func scopeOf(address netip.Addr) networkScope {
	if address = address.Unmap().WithZone(""); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLoopback():
		return loopback
	case !address.IsGlobalUnicast(), slices.ContainsFunc(metadata, func(p netip.Prefix) bool { return p.Contains(address) }):
		return forbidden
	case address.IsPrivate(), sharedSpace.Contains(address):
		return private
	}
	return public
}

// scopeOfName judges a host without resolving it.
func scopeOfName(host string) networkScope {
	if address, err := netip.ParseAddr(host); err == nil {
		return scopeOf(address)
	}
	if host = strings.ToLower(strings.TrimSuffix(host, ".")); host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return loopback
	}
	return public
}

// Secure reports whether an address is https, or http on this machine.
func Secure(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "https" || (parsed.Scheme == "http" && scopeOfName(parsed.Hostname()) == loopback))
}

// Client makes the requests of OAuth, under the scan's guards.
type Client struct {
	scan   *probe.Scan
	target *url.URL
	limit  networkScope
	http   *http.Client
	// servedAt, if set, knows the addresses that our proxy gives the server.
	servedAt func(*url.URL) bool

	own, direct, proxied *http.Transport
}

// NewClient returns a client for a scan of a URL. The caller closes it.
func NewClient(ctx context.Context, s *probe.Scan) (*Client, error) {
	target, err := url.Parse(s.Client.Target.URL)
	if err != nil {
		return nil, errors.New("the target's address is not a URL")
	}
	tlsConfig, err := s.Client.Target.TLS.Load()
	if err != nil {
		return nil, err
	}
	c := &Client{scan: s, target: target, servedAt: s.ServedAt, limit: min(scopeOfName(target.Hostname()), loopback)}
	if c.limit == public {
		// A name that does not resolve here is reached through a proxy.
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", target.Hostname())
		if len(addresses) > 0 && scopeOf(addresses[0]) != public {
			c.limit = private
		}
	}
	c.own = &http.Transport{Proxy: outbound.Proxy, TLSClientConfig: tlsConfig}
	if tlsConfig != nil {
		// A private CA may have signed for both; the name and our certificate are for the server alone.
		tlsConfig = tlsConfig.Clone()
		tlsConfig.ServerName, tlsConfig.Certificates, tlsConfig.GetClientCertificate = "", nil, nil
	}
	c.proxied = &http.Transport{Proxy: outbound.Proxy, TLSClientConfig: tlsConfig}
	c.direct = c.directTransport(tlsConfig)
	c.http = &http.Client{Transport: c, Timeout: s.Limits.Timeout, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		// A secret is never sent on.
		if len(via) > maxRedirects || via[0].Method != http.MethodGet {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return c, nil
}

func (c *Client) directTransport(tlsConfig *tls.Config) *http.Transport {
	return &http.Transport{TLSClientConfig: tlsConfig, DialContext: (&net.Dialer{Control: c.checkResolved}).DialContext}
}

// Close drops the idle connections.
func (c *Client) Close() {
	for _, transport := range []*http.Transport{c.own, c.direct, c.proxied} {
		transport.CloseIdleConnections()
	}
}

func (c *Client) isOwn(address *url.URL) bool {
	return address.Scheme == c.target.Scheme && strings.EqualFold(address.Host, c.target.Host)
}

// check judges an address by its text.
func (c *Client) check(address *url.URL) error {
	switch {
	case address.User != nil:
		return fmt.Errorf("%w: the address holds credentials", ErrOutOfBounds)
	case c.isOwn(address):
		return nil
	case scopeOfName(address.Hostname()) > c.limit:
		return errInternalAddress
	case !Secure(address.String()):
		return fmt.Errorf("%w: the address is not https", ErrOutOfBounds)
	}
	return nil
}

var errInternalAddress = fmt.Errorf("%w: the address lies further inside the network than the server does", ErrOutOfBounds)

// checkResolved judges the address that a name turned out to have, just before it is dialled.
func (c *Client) checkResolved(_, hostAndPort string, _ syscall.RawConn) error {
	if address, err := netip.ParseAddrPort(hostAndPort); err != nil || scopeOf(address.Addr()) > c.limit {
		return errInternalAddress
	}
	return nil
}

// RoundTrip sends one request, if its address is within bounds.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	const name = "oauth"
	err := c.check(request.URL)
	if err == nil {
		err = c.scan.Admit(request.Context(), &client.Request{Probe: name, HTTPMethod: request.Method})
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	transport := c.direct
	if proxy, _ := outbound.Proxy(request); c.isOwn(request.URL) { // a bad proxy fails the request below
		transport = c.own
	} else if proxy != nil {
		transport = c.proxied
	}
	// The log says where it went. Both bodies may be credentials.
	ex := &record.Exchange{
		Time: time.Now(), Origin: record.OriginScan, From: record.Client, Probe: name, Outcome: record.OutcomeTransportError,
		HTTP: &record.HTTP{Method: request.Method, Path: request.URL.EscapedPath(), Request: record.Headers{{Name: "Host", Value: request.URL.Host}}},
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDocument)
		if ex.HTTP.Status, ex.Outcome = response.StatusCode, record.OutcomeOK; response.StatusCode >= http.StatusMultipleChoices {
			ex.Outcome = record.OutcomeHTTPError
		}
	}
	ex.Duration = time.Since(ex.Time)
	c.scan.Client.Observe(ex, nil)
	return response, err
}
