package upstream

import (
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/outbound"
)

// pool holds idle connections, the most recently used last.
type pool struct {
	mu      sync.Mutex
	idle    []*conn
	reaper  *time.Timer
	reaping bool
	closed  bool
}

// take returns a connection that has not been idle too long, or nil.
func (p *pool) take() *conn {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			return nil
		}
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		p.mu.Unlock()
		if time.Now().Before(c.expires) {
			return c
		}
		c.socket.Close()
	}
}

func (p *pool) put(c *conn, idle time.Duration) {
	if c.expires = time.Now().Add(idle); c.expires.After(c.retires) {
		c.expires = c.retires
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == outbound.MaxIdle {
		c.socket.Close()
		return
	}
	p.idle = append(p.idle, c)
	p.reapLater()
}

func (p *pool) reapLater() {
	if !p.reaping && len(p.idle) > 0 {
		p.reaper, p.reaping = time.AfterFunc(outbound.DefaultIdle, p.reap), true
	}
}

func (p *pool) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.idle = slices.DeleteFunc(p.idle, func(c *conn) bool {
		expired := now.After(c.expires)
		if expired {
			c.socket.Close()
		}
		return expired
	})
	p.reaping = false
	p.reapLater()
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.socket.Close()
	}
	if p.reaper != nil {
		p.reaper.Stop()
	}
	p.idle, p.closed = nil, true
}
