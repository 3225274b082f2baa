package pipeline

import (
	"log/slog"
	"sync"
	"time"
)

// lossLogEvery is the least time between two lines about one target and reason.
const lossLogEvery = time.Minute

// lossLog is a Counter that also logs what is dropped: the first loss at once,
// and then a sum for each lossLogEvery in which there were more.
type lossLog struct {
	Counter
	logger *slog.Logger

	mu     sync.Mutex
	recent map[lossKey]*unlogged
}

type lossKey struct{ target, reason string }

type unlogged struct {
	count int64
	timer *time.Timer
}

func (l *lossLog) Dropped(target, reason string, count int64) {
	l.Counter.Dropped(target, reason, count)
	key := lossKey{target, reason}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent[key] == nil {
		// A timer writes even the first line, since the caller may be the relay and a log can block.
		l.recent[key] = &unlogged{timer: time.AfterFunc(0, func() { l.flush(key) })}
	}
	l.recent[key].count += count
}

func (l *lossLog) flush(key lossKey) {
	l.mu.Lock()
	var count int64
	if lost := l.recent[key]; lost != nil && lost.count > 0 {
		count, lost.count = lost.count, 0
		lost.timer.Reset(lossLogEvery)
	} else {
		delete(l.recent, key)
	}
	l.mu.Unlock()
	l.write(key, count)
}

func (l *lossLog) write(key lossKey, count int64) {
	switch {
	case count == 0:
	case key.reason == reasonFindingsFull:
		l.logger.Error("findings were dropped, as too many wait for the disk", "target", key.target, "reason", key.reason, "count", count)
	default:
		l.logger.Warn("exchanges were relayed but dropped from analysis or the recording", "target", key.target, "reason", key.reason, "count", count)
	}
}

// close logs what has not been logged yet.
func (l *lossLog) close() {
	l.mu.Lock()
	recent := l.recent
	l.recent = map[lossKey]*unlogged{}
	l.mu.Unlock()
	for key, lost := range recent {
		lost.timer.Stop()
		l.write(key, lost.count)
	}
}
