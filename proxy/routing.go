package proxy

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/certwatch"
	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
	"github.com/mcpvigil/mcpvigil/internal/mcp/hostguard"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/proxy/internal/bridge"
	"github.com/mcpvigil/mcpvigil/proxy/internal/upstream"
)

// routing is one config in force. It never changes.
type routing struct {
	routes       []*route // by name
	byName       map[string]*route
	byHost       map[string]*route
	only         *route // a sole target, which is served without a prefix
	guard        hostguard.Guard
	limits       configs.Limits
	tunnel       []string
	certificates *certwatch.Watcher // the listeners'
}

// route is a target under one config.
type route struct {
	*target
	config   configs.Target
	limits   configs.Limits
	server   *url.URL
	address  string // the server's host and port; empty for a command
	endpoint string // the escaped path of its MCP endpoint
	prefix   string // what the main listener puts before the server's paths
	headers  http.Header
	client   *upstream.Client // nil for a command

	certificates *certwatch.Watcher // nil for a command
}

func (p *Proxy) newRouting(config configs.Config, old *routing) (*routing, error) {
	defaults := configs.Default().Limits
	config.Limits.Analysis = cmp.Or(config.Limits.Analysis, defaults.Analysis)
	config.Limits.Request = cmp.Or(config.Limits.Request, defaults.Request)
	config.Limits.Connections = cmp.Or(config.Limits.Connections, defaults.Connections)
	fresh := &routing{
		byName: map[string]*route{}, byHost: map[string]*route{},
		guard: hostguard.New(config), limits: config.Limits, tunnel: lowered(config.Tunnel),
	}
	var err error
	files := certwatch.Files{Cert: config.TLS.CertFile, Key: config.TLS.KeyFile}
	if fresh.certificates, err = certwatch.New("tls", files, config.TLS.Load, p.options.Logger); err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Targets)) {
		route, err := p.newRoute(name, config, old.byName[name])
		if err != nil {
			fresh.discard(old)
			return nil, fmt.Errorf("target %q: %w", name, err)
		}
		fresh.add(route, len(config.Targets) == 1)
	}
	return fresh, nil
}

func (rt *routing) add(r *route, sole bool) {
	rt.routes, rt.byName[r.name] = append(rt.routes, r), r
	switch {
	case r.config.Host != "":
		rt.byHost[hostguard.HostName(r.config.Host)] = r
	case r.config.Listen != "":
	case sole:
		rt.only = r
	default:
		r.prefix = r.namePrefix()
	}
}

// discard closes what a config that was refused had opened.
func (rt *routing) discard(old *routing) {
	for _, r := range rt.routes {
		if kept := old.byName[r.name]; kept == nil || kept.target != r.target {
			r.close()
		}
	}
}

func (p *Proxy) newRoute(name string, config configs.Config, old *route) (*route, error) {
	r := &route{config: config.Targets[name], limits: config.Limits, headers: http.Header{}}
	if old != nil && sameServer(old.config, r.config) {
		r.target = old.target
	} else {
		r.target = p.newTarget(name)
	}
	for header, value := range r.config.Headers {
		r.headers.Set(header, value)
	}
	if len(r.config.Command) == 0 {
		return r, r.connectURL(config.ForwardListen)
	}
	r.server, r.endpoint = &url.URL{Scheme: "http", Host: "localhost"}, "/mcp"
	if r.command != nil {
		return r, nil
	}
	var err error
	target := r.target
	r.command, err = bridge.New(bridge.Options{
		Name: name, Target: r.config, Limits: r.limits, Observe: p.options.Observe,
		Up: func(up bool) { target.setUp(up) }, Logger: p.options.Logger,
	})
	return r, err
}

func sameServer(a, b configs.Target) bool {
	return a.URL == b.URL && slices.Equal(a.Command, b.Command) && maps.Equal(a.Env, b.Env) && a.Dir == b.Dir &&
		a.Children == b.Children && process.InheritsEnv(a) == process.InheritsEnv(b)
}

func (r *route) connectURL(forwardListen string) error {
	server, err := url.Parse(r.config.URL)
	if err != nil || (server.Scheme != "http" && server.Scheme != "https") || server.Hostname() == "" {
		// The URL is not quoted, since it may hold a credential.
		return errors.New("needs a command, or a url like http://127.0.0.1:3000/mcp")
	}
	files := certwatch.Files{Cert: r.config.TLS.CertFile, Key: r.config.TLS.KeyFile, CA: r.config.TLS.CAFile}
	if r.certificates, err = certwatch.New("tls", files, r.config.TLS.Load, r.logger); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	if server.User != nil && r.headers.Get("Authorization") == "" {
		password, _ := server.User.Password()
		r.headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(server.User.Username()+":"+password)))
	}
	via, err := outboundProxy(server, forwardListen)
	if err != nil {
		return err
	}
	r.server, r.address, r.endpoint = server, strings.ToLower(outbound.Address(server)), cmp.Or(server.EscapedPath(), "/")
	r.client = upstream.New(server, via, r.certificates.Config)
	return nil
}

// outboundProxy obeys HTTP(S)_PROXY and NO_PROXY, unless they point at ourselves.
func outboundProxy(server *url.URL, forwardListen string) (*url.URL, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(server)
	if err != nil {
		return nil, errors.New("HTTP_PROXY or HTTPS_PROXY cannot be used")
	}
	host, port, _ := net.SplitHostPort(forwardListen)
	if proxy != nil && proxy.Port() == port && (hostguard.IsLoopback(proxy.Hostname()) || strings.EqualFold(proxy.Hostname(), host)) {
		return nil, nil
	}
	return proxy, nil
}

func (r *route) closeClient() {
	if r.client != nil {
		r.client.Close()
	}
}

func lowered(texts []string) []string {
	result := make([]string, len(texts))
	for i, text := range texts {
		result[i] = strings.ToLower(text)
	}
	return result
}
