package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpvigil/mcpvigil/internal/base/certwatch"
	"github.com/mcpvigil/mcpvigil/internal/base/openfiles"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/base/resources"
)

type withResources = private.Field[func() resources.Relay] //nolint:unused // embedded, and read through private.Get

var errExhausted = errors.New("mcpvigil has run out of open files or sockets, and did not send the call; raise its limit (ulimit -n)")

// fitOpenFiles bounds the listeners' connections by the limit on open files.
func (p *Proxy) fitOpenFiles(limit int) {
	p.files = openfiles.Divide(limit)
	p.errOutOfFiles = fmt.Errorf("too many requests and streams are open for mcpvigil's limit of %d open files; raise it (ulimit -n)", limit)
	// Both ends of a tunnel are counted there, and neither is a server's connection any more.
	p.connections.Room = func() int { return p.files.Agents - p.tunnels.count()/2 }
	p.connections.Full = func() {
		if p.refusals.Allow() {
			p.options.Logger.Warn("closed an agent's idle connection to stay within the limit on open files; raise it (ulimit -n)", "limit", limit)
		}
	}
}

// requestLimit returns how many requests and streams may be open, and the refusal of one more.
func (p *Proxy) requestLimit(routing *routing) (int, error) {
	if p.files.Requests < routing.limits.Connections {
		return p.files.Requests, p.errOutOfFiles
	}
	return routing.limits.Connections, errTooMany
}

func (p *Proxy) noteExhaustion(err error) {
	if !openfiles.Exhausted(err) {
		return
	}
	if p.refused.Add(1); p.refusals.Allow() {
		p.options.Logger.Warn("refused a request", "status", http.StatusServiceUnavailable, "reason", errExhausted, "error", err)
	}
}

// watchCertificates has a goroutine of its own, as maintenance may wait for a server.
func (p *Proxy) watchCertificates(ctx context.Context) {
	certwatch.Poll(ctx, func() {
		routing := p.routing.Load()
		routing.certificates.Refresh()
		for _, route := range routing.routes {
			if route.certificates.Refresh() {
				route.client.Reconnect()
			}
		}
	})
}

func (p *Proxy) resources() resources.Relay {
	routing := p.routing.Load()
	status := resources.Relay{Certificates: routing.certificates.Statuses(""), Refused: p.refused.Load(), Closed: p.connections.Closed()}
	status.RequestLimit, _ = p.requestLimit(routing)
	status.Requests = p.inflight.count()
	for _, route := range routing.routes {
		status.Certificates = append(status.Certificates, route.certificates.Statuses(route.name)...)
	}
	return status
}
