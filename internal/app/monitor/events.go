package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// linkWait is how long an event is held back while its exchange is being stored.
const linkWait = 2 * time.Second

// Events returns what has happened to findings after a sequence.
func (m *Monitor) Events(after uint64, limit int) (state.EventPage, error) {
	if m.live == nil {
		return m.store.Events(after, limit, 0) // nothing else is being stored
	}
	return m.store.Events(after, limit, linkWait)
}

// eventLog is how far the daemon's log has followed the store's events.
type eventLog struct {
	sync.Mutex
	logged uint64
}

// startEventLog leaves out what happened before this run.
func (m *Monitor) startEventLog() error {
	page, err := m.Events(state.Latest, 0)
	m.live.events.logged = page.Next
	return err
}

// logEvents writes a line for each new event. It holds one back for up to wait.
func (m *Monitor) logEvents(wait time.Duration) {
	log := &m.live.events
	log.Lock()
	defer log.Unlock()
	for more := true; more; {
		page, err := m.store.Events(log.logged, 1000, wait)
		if err != nil {
			m.logger.Warn("cannot read what happened to findings", "error", err)
			return
		}
		if page.Lost > 0 {
			m.logger.Warn("findings changed faster than they could be logged", "lost", page.Lost)
		}
		for i := range page.Events {
			m.logEvent(&page.Events[i])
		}
		log.logged, more = page.Next, page.More
	}
}

func (m *Monitor) logEvent(event *state.Event) {
	level, line := slog.LevelInfo, "finding "+string(event.Event)
	if event.Event != state.EventClosed && event.Waiver == nil && event.Severity.AtLeast(record.SeverityMedium) {
		level = slog.LevelWarn
	}
	if event.Event == state.EventInstance {
		line = "finding gained an instance"
	}
	details := []any{
		"id", event.ID, "rule", event.Rule, "severity", event.Severity, "target", event.Target, "subject", event.Subject,
		"event", event.Event, "state", event.State, "origin", event.Origin, "waived", event.Waiver != nil, "message", event.Message,
	}
	if gained := event.Instances.All(); len(gained) > 0 {
		details = append(details, "instance", gained[0].ID, "exchange", gained[0].Exchange, "caller", gained[0].Caller, "new_instances", len(gained))
	}
	if event.InstancesOmitted > 0 {
		details = append(details, "instances_omitted", event.InstancesOmitted)
	}
	m.logger.Log(context.Background(), level, line, details...)
}
