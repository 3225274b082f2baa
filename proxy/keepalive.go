package proxy

import "time"

var keepaliveComment = []byte(": keepalive\n\n")

// keepalive puts comments into a quiet event stream. The pump's lock guards it,
// and a nil one does nothing.
type keepalive struct {
	timer     *time.Timer
	interval  time.Duration
	lastWrite time.Time
	between   bool // all that the agent has had ends between two events
	stopped   bool
}

// keepAlive sends a comment now, and whenever the stream has been quiet for the interval.
func (p *pump) keepAlive(interval time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keepalive = &keepalive{interval: interval, between: true}
	p.comment()
	p.keepalive.timer = time.AfterFunc(interval, p.commentIfQuiet)
}

func (p *pump) commentIfQuiet() {
	p.mu.Lock()
	defer p.mu.Unlock()
	k := p.keepalive
	if k.stopped {
		return
	}
	wait := k.interval - time.Since(k.lastWrite)
	if wait <= 0 {
		wait = k.interval
		if k.between {
			p.comment()
		}
	}
	k.timer.Reset(wait)
}

func (p *pump) comment() {
	_, _ = p.flight.w.Write(keepaliveComment) // a failure ends the request by its context
	p.flushLocked()
	p.keepalive.wrote(true)
}

func (k *keepalive) wrote(between bool) {
	if k != nil {
		k.lastWrite, k.between = time.Now(), between
	}
}

func (k *keepalive) stop() {
	if k != nil {
		k.stopped = true
		k.timer.Stop()
	}
}
