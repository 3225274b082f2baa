package monitor

import (
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

const (
	// minJump is more than NTP corrects in a healthy clock.
	minJump = 5 * time.Minute
	// jumpHold is how long a clock that has jumped must stay there to be believed.
	jumpHold = 15 * time.Minute
	// doubtFile holds the doubtful time that a command first saw.
	doubtFile = "clock-doubted"
)

// steadyClock gives the time by which stored data is aged. It follows the
// system's clock, but not a sudden jump, since what was deleted stays deleted.
type steadyClock struct {
	logger  *slog.Logger
	started time.Time // by the clock that is believed
	// jump is how far the system's clock has been from that since an uptime.
	jump, since time.Duration
}

// isDoubtful reports whether a time is so long after the last write that all of the recording would go.
func isDoubtful(now, lastStored time.Time, maxAge time.Duration) bool {
	return !lastStored.IsZero() && now.Sub(lastStored) > max(maxAge, 24*time.Hour)
}

func newSteadyClock(now, lastStored time.Time, maxAge time.Duration, logger *slog.Logger) *steadyClock {
	if isDoubtful(now, lastStored, maxAge) {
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

// commandTime is steadyClock for a command, which ends too soon to watch the
// clock. A doubtful time is believed once a later command sees that it has held.
func (m *Monitor) commandTime(now, lastStored time.Time) time.Time {
	path := filepath.Join(m.dir, doubtFile)
	if !isDoubtful(now, lastStored, m.Config().Recording.MaxAge) {
		_ = os.Remove(path) // there is seldom one
		return now
	}
	var first time.Time
	if content, err := os.ReadFile(path); err != nil || first.UnmarshalText(content) != nil || first.After(now) || first.Before(lastStored) {
		first = now
		m.logger.Warn("the clock has jumped, or nothing was recorded for long; nothing is aged by the new time until it has held", "hold", jumpHold)
		if err := textfile.Replace(path, []byte(now.Format(time.RFC3339)), 0o600); err != nil {
			m.logger.Warn("cannot note the time", "error", err)
		}
	}
	if now.Sub(first) < jumpHold {
		return lastStored
	}
	return now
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
