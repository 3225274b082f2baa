package proxy

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elazarl/goproxy"

	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
)

// leafReuse is how long a host's certificate is served before a new one is signed.
const leafReuse = 24 * time.Hour

// forwarder is the HTTP(S)_PROXY. goproxy does CONNECT, the tunnels and the
// certificates. Its own interception loses cancellations, so what we intercept
// is served by net/http and takes the same path as reverse traffic.
type forwarder struct {
	proxy       *Proxy
	connect     *goproxy.ProxyHttpServer
	passthrough *httputil.ReverseProxy // cleartext requests to the hosts of the tunnel list
	intercepted *connListener
	sign        func(host string, ctx *goproxy.ProxyCtx) (*tls.Config, error)

	mu     sync.Mutex
	leaves map[string]leaf // by the address of a target
}

type leaf struct {
	config *tls.Config
	signed time.Time
}

// ServeForward serves as an HTTP(S)_PROXY for the targets' own URLs. It reads
// their TLS under the CA in caDir, and refuses all other hosts but those of
// the config's tunnel list. It returns nil after Shutdown.
func (p *Proxy) ServeForward(l net.Listener, caDir string) error {
	ca, err := loadCA(caDir)
	if err != nil {
		l.Close()
		return err
	}
	logger := slog.NewLogLogger(p.options.Logger.Handler(), slog.LevelDebug)
	dialer := outbound.Dialer()
	// http.Transport repeats a request only on a connection that it has reused.
	direct := &http.Transport{DialContext: dialer.DialContext, DisableCompression: true, DisableKeepAlives: true}
	fw := &forwarder{
		proxy: p, connect: goproxy.NewProxyHttpServer(), intercepted: newConnListener(l.Addr()),
		sign: goproxy.TLSConfigFromCA(ca), leaves: map[string]leaf{},
		passthrough: &httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport: direct, FlushInterval: -1, ErrorLog: logger,
		},
	}
	fw.connect.Logger, fw.connect.Tr = logger, direct
	fw.connect.ConnectDialWithReq = func(r *http.Request, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(r.Context(), network, address)
		if err != nil {
			return nil, err
		}
		return p.tunnels.track(conn, nil), nil
	}
	fw.connect.OnRequest().HandleConnectFunc(fw.decide)

	var inner sync.WaitGroup
	defer inner.Wait()
	defer fw.intercepted.Close()
	inner.Go(func() { _ = p.serve(fw.intercepted, http.HandlerFunc(fw.serveIntercepted), false) }) // it ends only by being closed
	return p.serve(l, fw, false)
}

func (fw *forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, routing := fw.proxy, fw.proxy.routing.Load()
	if r.URL.Host == "" {
		p.refuse(w, http.StatusForbidden, "this is the forward proxy; name it in HTTP_PROXY and HTTPS_PROXY rather than in a server's URL")
		return
	}
	address := strings.ToLower(outbound.Address(r.URL))
	limit, tooMany := p.requestLimit(routing)
	isTarget := routing.serverAt(address) != nil
	switch {
	case !isTarget && !routing.tunnels(address):
		p.refuse(w, http.StatusForbidden, fmt.Sprintf("%.100q is not the server of a target; to let it through unread, add it to tunnel", address))
	case r.Method == http.MethodConnect && p.tunnels.count() >= 2*limit:
		p.refused.Add(1)
		p.refuse(w, http.StatusServiceUnavailable, tooMany.Error())
	case r.Method == http.MethodConnect:
		fw.connect.ServeHTTP(&trackingHijacker{ResponseWriter: w, tunnels: &p.tunnels}, r)
	case isTarget:
		p.relay(w, r, routing, routing.matchServer(address, r))
	default:
		_ = http.NewResponseController(w).EnableFullDuplex() // or a reply may be cut
		fw.passthrough.ServeHTTP(w, r)
	}
}

func (fw *forwarder) decide(_ string, ctx *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
	routing, address := fw.proxy.routing.Load(), strings.ToLower(outbound.Address(ctx.Req.URL))
	switch route := routing.serverAt(address); {
	case route != nil:
		intercept := func(_ *http.Request, agent net.Conn, ctx *goproxy.ProxyCtx) { fw.intercept(route, agent, ctx) }
		return &goproxy.ConnectAction{Action: goproxy.ConnectHijack, Hijack: intercept}, address
	case routing.tunnels(address):
		return &goproxy.ConnectAction{Action: goproxy.ConnectAccept}, address
	}
	return &goproxy.ConnectAction{Action: goproxy.ConnectReject}, address
}

// intercept takes the server's place in a tunnel. Some clients tunnel to cleartext servers too.
func (fw *forwarder) intercept(route *route, agent net.Conn, ctx *goproxy.ProxyCtx) {
	var conn net.Conn = &interceptedConn{Conn: agent, server: serverAddress(route.address)}
	_, err := io.WriteString(agent, "HTTP/1.1 200 Connection established\r\n\r\n")
	if err == nil && route.server.Scheme == "https" {
		conn, err = fw.handshake(route, conn, ctx)
	}
	if err != nil || !fw.intercepted.deliver(conn) {
		agent.Close()
	}
}

func (fw *forwarder) handshake(route *route, agent net.Conn, ctx *goproxy.ProxyCtx) (net.Conn, error) {
	config, err := fw.leafFor(route.address, ctx)
	if err != nil {
		return nil, err
	}
	deadline, cancel := context.WithTimeout(context.Background(), headerTimeout)
	defer cancel()
	conn := tls.Server(agent, config)
	if err = conn.HandshakeContext(deadline); err != nil && fw.proxy.refusals.Allow() {
		route.logger.Warn("an agent broke off TLS with the forward proxy; it must trust the certificate that `mcpvigil ca` prints", "error", err)
	}
	return conn, err
}

func (fw *forwarder) leafFor(address string, ctx *goproxy.ProxyCtx) (*tls.Config, error) {
	fw.mu.Lock()
	defer fw.mu.Unlock()
	if known, found := fw.leaves[address]; found && time.Since(known.signed) < leafReuse {
		return known.config, nil
	}
	signed, err := fw.sign(address, ctx)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: signed.Certificates, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}
	fw.leaves[address] = leaf{config, time.Now()}
	return config, nil
}

// serveIntercepted routes by the tunnel's address, never by the Host inside it.
func (fw *forwarder) serveIntercepted(w http.ResponseWriter, r *http.Request) {
	routing := fw.proxy.routing.Load()
	address, _ := r.Context().Value(http.LocalAddrContextKey).(serverAddress)
	fw.proxy.relay(w, r, routing, routing.matchServer(string(address), r))
}

func (rt *routing) serverAt(address string) *route {
	if at := slices.IndexFunc(rt.routes, func(r *route) bool { return r.address == address }); at >= 0 {
		return rt.routes[at]
	}
	return nil
}

// matchServer picks, of the targets on one server, the one with the best claim to the request.
func (rt *routing) matchServer(address string, r *http.Request) (best destination) {
	claim := -1
	for _, route := range rt.routes {
		if route.address != address || address == "" {
			continue
		}
		to := route.at("", r.URL.EscapedPath())
		strength := 2 * int(to.purpose)
		if to.hasConfiguredQuery(r.URL.RawQuery) {
			strength++ // targets may differ in their query alone
		}
		if strength > claim {
			best, claim = to, strength
		}
	}
	best.forward = true
	return best
}

// tunnels reports whether the config lets an address through unread. An entry
// without a port means the two ports of the web.
func (rt *routing) tunnels(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	return slices.ContainsFunc(rt.tunnel, func(entry string) bool {
		entryHost, entryPort, err := net.SplitHostPort(entry)
		if err != nil {
			return (port == "443" || port == "80") && hostguard.MatchesAny([]string{hostguard.HostName(entry)}, host)
		}
		return (entryPort == port || entryPort == "*") && hostguard.MatchesAny([]string{entryHost}, host)
	})
}
