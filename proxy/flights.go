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
	// lastWords is how long an agent has to read the end of a reply that we stop.
	lastWords = 500 * time.Millisecond
)

var (
	errTooMany  = errors.New("too many requests and streams are open; raise limits.connections")
	errStopping = errors.New("mcpvigil is shutting down")
	errCut      = errors.New("mcpvigil shut down before the call ended; raise drain_timeout")
)

// flights is the requests being relayed.
type flights struct {
	mu      sync.Mutex
	open    map[*flight]struct{}
	closing bool
}

func (fs *flights) enter(f *flight, limit int) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	switch {
	case fs.closing:
		return errStopping
	case len(fs.open) >= limit:
		return errTooMany
	case fs.open == nil:
		fs.open = map[*flight]struct{}{}
	}
	fs.open[f] = struct{}{}
	return nil
}

func (fs *flights) leave(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	delete(fs.open, f)
}

func (fs *flights) uses(t *target) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for f := range fs.open {
		if f.route.target == t {
			return true
		}
	}
	return false
}

// drain admits no more flights and returns when none is left.
func (fs *flights) drain(ctx context.Context) (err error) {
	for fs.stopDue(ctx.Err() != nil) > 0 {
		err = ctx.Err()
		time.Sleep(drainPoll)
	}
	return err
}

// stopDue stops the standing flights, or all, and counts those that have not left.
func (fs *flights) stopDue(all bool) int {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.closing = true
	for f := range fs.open {
		switch {
		case f.stopped:
		case f.standing():
			f.stop(errStopping)
		case all:
			f.stop(errCut)
		}
	}
	return len(fs.open)
}

// stop also frees a flight that waits for an agent which neither reads nor writes.
func (f *flight) stop(cause error) {
	f.stopped = true
	f.cancel(cause)
	control, deadline := http.NewResponseController(f.w), time.Now().Add(lastWords)
	_, _ = control.SetWriteDeadline(deadline), control.SetReadDeadline(deadline) // an embedder's writer may have none
}
