package proxy

import "time"

var keepaliveComment = []byte(": keepalive\n\n")

// keepalive puts comments into a quiet event stream. The copier's lock guards it,
// and a nil one does nothing.
type keepalive struct {
	timer     *time.Timer
	interval  time.Duration
	lastWrite time.Time
	between   bool // all that the agent has had ends between two events
	stopped   bool
}

// keepAlive sends a comment now, and whenever the stream has been quiet for the interval.
func (c *copier) keepAlive(interval time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keepalive = &keepalive{interval: interval, between: true}
	c.comment()
	c.keepalive.timer = time.AfterFunc(interval, c.commentIfQuiet)
}

func (c *copier) commentIfQuiet() {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.keepalive
	if k.stopped {
		return
	}
	wait := k.interval - time.Since(k.lastWrite)
	if wait <= 0 {
		wait = k.interval
		if k.between {
			c.comment()
		}
	}
	k.timer.Reset(wait)
}

func (c *copier) comment() {
	_, _ = c.request.w.Write(keepaliveComment) // a failure ends the request by its context
	c.flushLocked()
	c.keepalive.wrote(true)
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
