package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A server that takes connections is down only once it has cut so many requests in a row, over so long.
const (
	downAfterDrops = 3
	downAfterSpan  = 5 * time.Second
	// dropsLapse is how long after the last of them the run counts.
	dropsLapse = time.Minute
)

// drops is the run of requests that the server has cut off since its last reply.
type drops struct {
	unchecked atomic.Bool // no connection has been tried since the last

	mu          sync.Mutex
	count       int
	first, last time.Time
}

// add counts a drop, and reports whether the server is now taken for down.
func (d *drops) add(now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.count == 0 || now.Sub(d.last) > dropsLapse {
		d.count, d.first = 0, now
	}
	d.count, d.last = d.count+1, now
	d.unchecked.Store(true)
	return d.count >= downAfterDrops && now.Sub(d.first) >= downAfterSpan
}

func (d *drops) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count = 0
	d.unchecked.Store(false)
}

// ongoing reports whether accepting a connection would prove nothing of the server.
func (d *drops) ongoing(now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.count >= downAfterDrops && now.Sub(d.last) <= dropsLapse
}

// cannotConnect tells a server that is out of reach from one that has cut a single call.
func cannotConnect(err error) bool {
	var certificate *tls.CertificateVerificationError
	var notTLS tls.RecordHeaderError
	var network *net.OpError
	var timeout interface{ Timeout() bool }
	return errors.As(err, &certificate) || errors.As(err, &notTLS) || (errors.As(err, &timeout) && timeout.Timeout()) ||
		(errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect"))
}

// noteFailure takes a request to a URL that got no reply.
func (r *route) noteFailure(err error) {
	if (cannotConnect(err) || r.drops.add(time.Now())) && r.setUp(false) {
		r.logger.Warn("the server is unreachable", "error", err)
	}
}

// recheck connects to a server that is down or has just cut a request, so
// that its state is right while no agent calls.
func (r *route) recheck(ctx context.Context) {
	down, dropped := r.state.Load() == unreachable, r.drops.unchecked.Swap(false)
	if r.client == nil || r.client.Proxied() || (!down && !dropped) {
		return
	}
	switch accepts := r.client.Accepts(ctx); {
	case accepts && down && !r.drops.ongoing(time.Now()):
		r.setUp(true)
	case !accepts && ctx.Err() == nil:
		r.drops.clear() // this explains them, so a connection that holds will show the recovery
		if r.setUp(false) {
			r.logger.Warn("the server is unreachable", "error", "it keeps no connection")
		}
	}
}
