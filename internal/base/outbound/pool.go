package outbound

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"
)

// conn is a connection of a pool, whose mu guards users and expires.
type conn struct {
	*http.ClientConn
	socket      syscall.RawConn // nil if it is no system socket
	multiplexed bool
	exclusive   bool
	retires     time.Time // it takes no request after this
	expires     time.Time // nor after this, which comes sooner while it is idle
	users       int
}

// dialAttempt is a dial that other requests wait for, since one HTTP/2
// connection will serve them all.
type dialAttempt struct {
	done chan struct{}
	err  error
}

// pool holds the connections to one origin.
type pool struct {
	dial func(context.Context) (*conn, error)

	mu sync.Mutex
	// open is the idle HTTP/1.1 connections, the most recently used last, and
	// the HTTP/2 connections that are not retired.
	open         []*conn
	mayMultiplex bool
	dialing      *dialAttempt
	reaper       *time.Timer
	closed       bool
}

// acquire returns a connection with room reserved for one request. Release it.
// An exclusive one is new, and serves no other request.
func (p *pool) acquire(ctx context.Context, exclusive bool) (_ *conn, reused bool, _ error) {
	if exclusive {
		c, err := p.dial(ctx)
		if err == nil {
			c.users, c.exclusive = 1, true
		}
		return c, false, err
	}
	for ctx.Err() == nil {
		p.mu.Lock()
		if c := p.reserve(); c != nil {
			p.mu.Unlock()
			return c, true, nil
		}
		attempt := p.dialing
		if attempt == nil {
			attempt = &dialAttempt{done: make(chan struct{})}
			if p.mayMultiplex {
				p.dialing = attempt
			}
			p.mu.Unlock()
			c, err := p.connect(ctx, attempt)
			return c, false, err
		}
		p.mu.Unlock()
		select {
		case <-attempt.done:
			if attempt.err != nil {
				return nil, false, attempt.err
			}
		case <-ctx.Done():
		}
	}
	return nil, false, ctx.Err()
}

func (p *pool) connect(ctx context.Context, attempt *dialAttempt) (*conn, error) {
	c, err := p.dial(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(attempt.done)
	if p.dialing == attempt {
		p.dialing = nil
	}
	if err != nil {
		if ctx.Err() == nil { // one caller's leaving must not fail the others
			attempt.err = err
		}
		return nil, err
	}
	_ = c.Reserve() // if it has failed already, the request will say why
	c.users, p.mayMultiplex = 1, c.multiplexed
	if c.multiplexed && !p.closed {
		p.add(c)
	}
	return c, nil
}

// reserve must be called with p.mu held, like add and remove.
func (p *pool) reserve() *conn {
	now := time.Now()
	for i, c := range slices.Backward(p.open) {
		// Input on an idle HTTP/1.1 connection is the server closing it.
		stale := now.After(c.expires) || (!c.multiplexed && c.socket != nil && hasInput(c.socket))
		switch {
		case !stale && c.Reserve() == nil:
			c.users++
			if c.expires = c.retires; !c.multiplexed {
				p.remove(i)
			}
			return c
		case stale || c.users == 0:
			p.remove(i)
		}
	}
	return nil
}

// release ends a request. The connection may then be idle for so long.
func (p *pool) release(c *conn, idle time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.users--; c.users > 0 {
		return
	}
	if c.multiplexed {
		if !slices.Contains(p.open, c) {
			c.discard()
		}
		return // HTTP/2 closes by GOAWAY, which loses no request
	}
	if idle <= 0 || c.exclusive || p.closed || len(p.open) >= MaxIdle || c.Err() != nil {
		c.discard()
		return
	}
	if until := time.Now().Add(idle); until.Before(c.retires) {
		c.expires = until
	}
	p.add(c)
}

func (p *pool) add(c *conn) {
	p.open = append(p.open, c)
	if p.reaper == nil {
		p.reaper = time.AfterFunc(DefaultIdle, p.reap)
	}
}

// remove takes a connection out of service. Its last user closes it.
func (p *pool) remove(i int) {
	if c := p.open[i]; c.users == 0 {
		c.discard()
	}
	p.open = slices.Delete(p.open, i, i+1)
}

// discard does not wait, since closing TLS writes to a peer that may be gone.
func (c *conn) discard() { go c.Close() }

func (p *pool) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for i, c := range slices.Backward(p.open) {
		if now.After(c.expires) || c.Err() != nil {
			p.remove(i)
		}
	}
	if p.reaper = nil; len(p.open) > 0 {
		p.reaper = time.AfterFunc(DefaultIdle, p.reap)
	}
}

// drain takes every open connection out of service, and later ones too if final is set.
func (p *pool) drain(final bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = p.closed || final
	for i := range slices.Backward(p.open) {
		p.remove(i)
	}
}
