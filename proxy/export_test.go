package proxy

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// Tidy does the periodic upkeep as if it were now.
func (p *Proxy) Tidy(now time.Time) { p.tidy(context.Background(), now) }

// Servers returns the listeners' servers.
func (p *Proxy) Servers() []*http.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.servers)
}

// Open counts the requests and streams being relayed.
func (p *Proxy) Open() int {
	p.flights.mu.Lock()
	defer p.flights.mu.Unlock()
	return len(p.flights.open)
}
