package bridge

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/clock"
	"github.com/mcpvigil/mcpvigil/internal/base/openfiles"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	// evictAfter keeps a session that is merely between two calls from being evicted.
	evictAfter = 2 * time.Second
	// slotWait is how long a newcomer waits for room, eviction included.
	slotWait = evictAfter + 3*process.Grace

	firstDelay   = 100 * time.Millisecond
	longestDelay = 30 * time.Second
	// longestWait is the longest back-off that a request sits out rather than fails.
	longestWait = 2 * time.Second
	// stableAfter is how long the shared child must live for a crash to be a first one.
	stableAfter = 10 * time.Second
)

// backoff spaces out the starts of a command that keeps failing.
type backoff struct {
	delay time.Duration
	until time.Time
	cause error
}

func (b *backoff) fail(cause error) {
	b.delay = min(max(2*b.delay, firstDelay), longestDelay)
	b.until, b.cause = time.Now().Add(b.delay), cause
}

// start runs a new child, within the back-off and the cap.
func (b *Bridge) start(ctx context.Context, shared bool) (*server, error) {
	if err := b.awaitBackoff(ctx, shared); err != nil {
		return nil, err
	}
	if err := b.takeSlot(ctx); err != nil {
		return nil, err
	}
	child, err := process.Start(b.command)
	if openfiles.Exhausted(err) { // no fault of the command
		b.mu.Lock()
		defer b.mu.Unlock()
		b.freeSlot()
		return nil, err
	}
	if err != nil {
		b.options.Logger.Warn("the command cannot be started", "error", err)
		b.options.Up(false)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.backoff(shared).fail(err)
		b.freeSlot()
		return nil, err
	}
	s := newServer(b, child, shared)
	b.servers[s] = struct{}{}
	go func() {
		defer b.freeSlot()
		s.run()
	}()
	if b.closed {
		s.retire()
		return nil, errClosed
	}
	return s, nil
}

// backoff is kept apart by era, since a server may crash in one alone.
func (b *Bridge) backoff(shared bool) *backoff {
	if shared {
		return &b.sharedBackoff
	}
	return &b.sessionBackoff
}

func (b *Bridge) awaitBackoff(ctx context.Context, shared bool) error {
	b.mu.Lock()
	state := *b.backoff(shared)
	b.mu.Unlock()
	wait := time.Until(state.until)
	if wait > longestWait {
		return fmt.Errorf("%w; it will not be started again for %s", state.cause, wait.Round(time.Second))
	}
	return clock.Sleep(ctx, wait)
}

// takeSlot makes room for one more child. At the cap it evicts the one that
// has been idle longest, since many clients never end their sessions.
func (b *Bridge) takeSlot(ctx context.Context) error {
	evicted := false
	for deadline := time.Now().Add(slotWait); time.Now().Before(deadline); {
		b.mu.Lock()
		if b.closed {
			b.mu.Unlock()
			return errClosed
		}
		select {
		case b.slots <- struct{}{}:
			b.running.Add(1)
			b.mu.Unlock()
			return nil
		default:
		}
		// A child that is on its way out will free a slot without an eviction.
		leaving := len(b.slots) > len(b.servers)
		idlest := b.idlest()
		if idlest != nil && (!evicted || !leaving) && time.Since(idlest.lastUsed) >= evictAfter {
			b.options.Logger.Info("stopping an idle child to make room; children.max sets the cap", "pid", idlest.process.Pid())
			idlest.retire()
			evicted = true
		}
		b.mu.Unlock()
		if idlest == nil && !leaving {
			break
		}
		if err := clock.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return refuse(http.StatusServiceUnavailable, wire.CodeInternal,
		fmt.Sprintf("All %d server processes are in use; retry later, or raise children.max", cap(b.slots)))
}

func (b *Bridge) freeSlot() {
	<-b.slots
	b.running.Done()
}

func (b *Bridge) idlest() *server {
	var idlest *server
	for s := range b.servers {
		if !s.busy() && (idlest == nil || s.lastUsed.Before(idlest.lastUsed)) {
			idlest = s
		}
	}
	return idlest
}
