package proxy

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// Maintain does the periodic maintenance as if it were now.
func (p *Proxy) Maintain(now time.Time) { p.maintain(context.Background(), now) }

// Servers returns the listeners' servers.
func (p *Proxy) Servers() []*http.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.servers)
}

// Open counts the requests and streams being relayed.
func (p *Proxy) Open() int { return p.inflight.count() }
