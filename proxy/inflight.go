package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"
)

const (
	drainPoll = 10 * time.Millisecond
	// flushGrace is how long an agent has to read the end of a reply that we stop.
	flushGrace = 500 * time.Millisecond
)

var (
	errTooMany  = errors.New("too many requests and streams are open; raise limits.connections")
	errStopping = errors.New("mcpvigil is shutting down")
	errCut      = errors.New("mcpvigil shut down before the call ended; raise drain_timeout")
)

// inflightSet is the requests being relayed.
type inflightSet struct {
	mu      sync.Mutex
	open    map[*inflight]struct{}
	closing bool
}

func (set *inflightSet) enter(f *inflight, limit int, tooMany error) error {
	set.mu.Lock()
	defer set.mu.Unlock()
	switch {
	case set.closing:
		return errStopping
	case len(set.open) >= limit:
		return tooMany
	case set.open == nil:
		set.open = map[*inflight]struct{}{}
	}
	set.open[f] = struct{}{}
	return nil
}

func (set *inflightSet) leave(f *inflight) {
	set.mu.Lock()
	defer set.mu.Unlock()
	delete(set.open, f)
}

func (set *inflightSet) count() int {
	set.mu.Lock()
	defer set.mu.Unlock()
	return len(set.open)
}

func (set *inflightSet) uses(t *target) bool {
	set.mu.Lock()
	defer set.mu.Unlock()
	for f := range set.open {
		if f.route.target == t {
			return true
		}
	}
	return false
}

// drain admits no more requests and returns when none is left.
func (set *inflightSet) drain(ctx context.Context) (err error) {
	for set.stopDue(ctx.Err() != nil) > 0 {
		err = ctx.Err()
		time.Sleep(drainPoll)
	}
	return err
}

// stopDue stops the standing streams, or all, and counts those that have not left.
func (set *inflightSet) stopDue(all bool) int {
	set.mu.Lock()
	defer set.mu.Unlock()
	set.closing = true
	for f := range set.open {
		switch {
		case f.stopped:
		case f.standing():
			f.stop(errStopping)
		case all:
			f.stop(errCut)
		}
	}
	return len(set.open)
}

// stop also frees a request that waits for an agent which neither reads nor writes.
func (f *inflight) stop(cause error) {
	f.stopped = true
	f.cancel(cause)
	control, deadline := http.NewResponseController(f.w), time.Now().Add(flushGrace)
	_, _ = control.SetWriteDeadline(deadline), control.SetReadDeadline(deadline) // an embedder's writer may have none
}
