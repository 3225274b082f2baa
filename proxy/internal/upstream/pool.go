package upstream

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A server that closes an idle connection just as we write to it fails a call
// that we must not resend. So we always close first: servers wait at least 2 s
// by default, and those that say how long are believed, less a margin.
const (
	defaultIdle = time.Second
	longestIdle = 30 * time.Second
)

// pool holds idle connections, the most recently used last.
type pool struct {
	mu      sync.Mutex
	idle    []*conn
	reaper  *time.Timer
	reaping bool
	closed  bool
}

func idleTime(header http.Header) time.Duration {
	for _, line := range header["Keep-Alive"] {
		_, hint, _ := strings.Cut(line, "timeout=")
		hint, _, _ = strings.Cut(hint, ",")
		if seconds, err := strconv.ParseUint(strings.TrimSpace(hint), 10, 16); err == nil {
			offered := time.Duration(seconds) * time.Second
			return min(max(offered-time.Second, offered/2), longestIdle)
		}
	}
	return defaultIdle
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
	c.expires = time.Now().Add(idle)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == maxIdle {
		c.socket.Close()
		return
	}
	p.idle = append(p.idle, c)
	p.reapLater()
}

func (p *pool) reapLater() {
	if !p.reaping && len(p.idle) > 0 {
		p.reaper, p.reaping = time.AfterFunc(defaultIdle, p.reap), true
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
