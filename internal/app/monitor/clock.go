package monitor

import (
	"log/slog"
	"time"
)

const (
	// minJump is more than NTP corrects in a healthy clock.
	minJump = 5 * time.Minute
	// jumpHold is how long a clock that has jumped must stay there to be believed.
	jumpHold = 15 * time.Minute
)

// steadyClock gives the time by which stored data is aged. It follows the
// system's clock, but not a sudden jump, since what was deleted stays deleted.
type steadyClock struct {
	logger  *slog.Logger
	started time.Time // by the clock that is believed
	// jump is how far the system's clock has been from that since an uptime.
	jump, since time.Duration
}

// newSteadyClock doubts a start so long after the last write that all of the recording would go.
func newSteadyClock(now, lastStored time.Time, maxAge time.Duration, logger *slog.Logger) *steadyClock {
	if !lastStored.IsZero() && now.Sub(lastStored) > max(maxAge, 24*time.Hour) {
		now = lastStored
	}
	return &steadyClock{logger: logger, started: now.Round(0)}
}

// now takes the system's time, and the monotonic time since the start.
func (c *steadyClock) now(system time.Time, uptime time.Duration) time.Time {
	believed := c.started.Add(uptime)
	jump := system.Round(0).Sub(believed)
	switch {
	case jump.Abs() < minJump:
		if c.jump != 0 {
			c.logger.Info("the clock is right again")
		}
	case c.jump == 0 || (jump-c.jump).Abs() >= minJump:
		c.logger.Warn("the clock has jumped, or mcpvigil was stopped for long; nothing is aged by the new time until it has held",
			"jump", jump.Round(time.Second), "hold", jumpHold)
		c.jump, c.since = jump, uptime
		return believed
	case uptime-c.since < jumpHold:
		return believed
	default:
		c.logger.Warn("the clock has stayed where it jumped to, so stored data is aged by it from now on", "jump", jump.Round(time.Second))
	}
	c.started, c.jump = system.Round(0).Add(-uptime), 0
	return system
}

// maintainer returns the job that ages the store, for one goroutine at a time.
func (m *Monitor) maintainer() func() {
	started := time.Now()
	clock := newSteadyClock(started, m.store.LastStored(), m.Config().Recording.MaxAge, m.logger)
	return func() {
		now := time.Now()
		m.expireFlows(now)
		if err := m.store.Maintain(clock.now(now, now.Sub(started))); err != nil {
			m.logger.Warn("cannot trim the store", "error", err)
		}
	}
}
