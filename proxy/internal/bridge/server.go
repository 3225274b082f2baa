package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// server is one child and the calls that wait for it.
type server struct {
	bridge  *Bridge
	process *process.Process
	shared  bool
	name    string // the id of its session
	started time.Time
	outbox  chan []byte
	retired chan struct{} // closed when it stops taking requests
	gone    chan struct{} // closed when failure is set

	unfinished replyScanner // a broken object that the next line may continue

	// The bridge's mu guards the rest.
	failure   error
	lastUsed  time.Time
	answered  bool
	lastID    int
	calls     map[string]*call                 // by the id that the child knows
	abandoned *simplelru.LRU[string, struct{}] // ids and tokens that nobody waits on any more

	revision  record.Revision // of a session
	listeners []*stream       // a session's GET streams, oldest first
	backlog   backlog         // what a session was sent while it had no stream

	era era // of the shared child
}

func newServer(b *Bridge, child *process.Process, shared bool) *server {
	abandoned, _ := simplelru.NewLRU[string, struct{}](maxCalls, nil) // It refuses only a size below one.
	now := time.Now()
	return &server{
		bridge: b, process: child, shared: shared, name: rand.Text(), started: now, lastUsed: now,
		outbox: make(chan []byte, 16), retired: make(chan struct{}), gone: make(chan struct{}),
		calls: map[string]*call{}, abandoned: abandoned, era: era{probed: make(chan struct{})},
	}
}

// run owns the child until it is gone.
func (s *server) run() {
	var helpers sync.WaitGroup
	helpers.Go(s.write)
	helpers.Go(s.supervise)
	s.fail(s.read())
	helpers.Wait()
}

// send queues one line for the child.
func (s *server) send(ctx context.Context, line []byte) error {
	select {
	case s.outbox <- line:
		return nil
	case <-s.gone:
		return s.failure
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) write() {
	for {
		select {
		case line := <-s.outbox:
			if _, err := s.process.Stdin.Write(line); err != nil {
				// Nothing can reach it any more, even if it lives.
				s.process.Stop(process.Grace)
				return
			}
		case <-s.gone:
			return
		}
	}
}

// supervise stops the child once it is retired, and retires it when idle.
func (s *server) supervise() {
	b := s.bridge
	timeout := b.options.Target.Children.IdleTimeout
	for wait := timeout; ; {
		select {
		case <-s.retired:
			s.process.Stop(process.Grace)
			return
		case <-time.After(wait):
		}
		b.mu.Lock()
		if wait = timeout - time.Since(s.lastUsed); s.busy() {
			wait = timeout
		} else if wait <= 0 {
			s.retire()
		}
		b.mu.Unlock()
	}
}

// read routes the child's output, and says why it ended.
func (s *server) read() error {
	defer s.process.Stdout.Close()
	limit := s.bridge.options.Limits.Request
	if wire.ReadLines(s.process.Stdout, int(limit), s.receive) != nil {
		return fmt.Errorf("the server wrote a line of more than %s (limits.request)", limit)
	}
	select {
	case <-s.process.Done():
		return fmt.Errorf("the server process ended (%s)", s.process.Wait())
	case <-time.After(time.Second):
		return errors.New("the server process closed its stdout")
	}
}

// fail ends every call that still waits.
func (s *server) fail(cause error) {
	b := s.bridge
	b.mu.Lock()
	_, crashed := b.servers[s]
	// Some older servers exit on any first message but initialize.
	probed := s.shared && !s.answered
	if crashed {
		s.countCrash(cause)
	}
	s.retire()
	s.failure = cause
	calls := s.calls
	s.calls = nil
	b.mu.Unlock()

	if crashed {
		b.options.Logger.Warn("a child ended unexpectedly", "error", cause, "pid", s.process.Pid(),
			"stderr", redact.Mask(s.process.StderrTail()))
		if !probed {
			b.options.Up(false)
		}
	}
	close(s.gone)
	for _, waiting := range calls {
		waiting.stream.fail(waiting.id, cause)
	}
}

// countCrash leaves out sessions that got going, so that one client whose
// calls crash the server does not lock out the others.
func (s *server) countCrash(cause error) {
	state := s.bridge.backoff(s.shared)
	if s.shared && time.Since(s.started) > stableAfter {
		*state = backoff{}
	}
	if s.shared || !s.answered {
		state.fail(cause)
	}
}

// retire takes the child out of service and has it stopped. mu must be held.
func (s *server) retire() {
	b := s.bridge
	if _, serving := b.servers[s]; !serving {
		return
	}
	delete(b.servers, s)
	delete(b.sessions, s.name)
	if b.shared == s {
		b.shared = nil
	}
	for _, listener := range s.listeners {
		listener.release()
	}
	s.listeners = nil
	close(s.retired)
}

// busy reports whether a client waits on the child. mu must be held.
func (s *server) busy() bool { return len(s.calls)+len(s.listeners) > 0 }
