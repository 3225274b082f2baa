package bridge

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	// maxUnread is how far a client may fall behind before its stream is cut.
	// Waiting for it would stall everybody else who uses the child.
	maxUnread = 64 << 20

	maxBacklog      = 256
	maxBacklogBytes = 8 << 20
)

var errTooSlow = errors.New("the client reads more slowly than the server writes")

// event is one message for a client.
type event struct {
	data  []byte
	final bool  // it is a response
	code  int64 // its JSON-RPC error code, if any
}

// stream queues messages for one HTTP response, and can be its SSE body.
type stream struct {
	ctx    context.Context
	hangUp context.CancelFunc
	// takesEvents is false if the client can be sent responses only.
	takesEvents bool
	// unframed is set if the body is one JSON message rather than SSE.
	unframed  bool
	unreadSet *unreadSet
	changed   chan struct{}
	forwarded chan struct{} // closed once a POST's messages are queued for the child

	mu      sync.Mutex
	queue   []event
	unread  int
	awaited int   // the stream ends when this reaches zero
	failure error // why the child did not answer
	cut     bool

	frame     [][]byte // what Read has left of the current event
	frameSize int
	charged   int64     // against the memory budget
	lastRead  time.Time // kept only while it is charged
}

func newStream(ctx context.Context, hangUp context.CancelFunc, awaited int, set *unreadSet) *stream {
	return &stream{ctx: ctx, hangUp: hangUp, awaited: awaited, unreadSet: set, changed: make(chan struct{}, 1), forwarded: make(chan struct{})}
}

func (s *stream) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// push never blocks.
func (s *stream) push(next event) {
	if !next.final && !s.takesEvents {
		return
	}
	s.update(func() {
		if s.cut || s.unread > maxUnread {
			s.cutOff()
			return
		}
		s.queue = append(s.queue, next)
		s.unread += len(next.data)
		s.charge()
		if next.final {
			s.awaited--
		}
	})
}

// cutOff drops what the client has not read. s.mu must be held.
func (s *stream) cutOff() {
	s.cut, s.queue, s.frame = true, nil, nil
	s.hangUp()
	s.charge()
}

// release stops waiting for one response.
func (s *stream) release() { s.update(func() { s.awaited-- }) }

// fail answers a call in the place of a dead child. On a stream that has
// begun, merely breaking off would leave most clients waiting for a timeout.
func (s *stream) fail(id []byte, cause error) {
	s.update(func() { s.failure = cause })
	s.pushError(id, cause)
}

// pushError answers a call in the child's place.
func (s *stream) pushError(id []byte, cause error) {
	s.push(event{data: wire.ErrorResponse(id, wire.CodeInternal, wire.OwnPrefix+cause.Error(), nil), final: true})
}

// peek returns what is queued, and whether nothing more will come.
func (s *stream) peek() (queued []event, complete bool, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue, s.awaited <= 0, s.failure
}

var eventStart, eventEnd = []byte("event: message\ndata: "), []byte("\n\n")

// nextFrame begins the next event, if there is one. s.mu must be held.
func (s *stream) nextFrame() error {
	switch {
	case s.cut:
		return errTooSlow
	case len(s.queue) > 0:
		data := s.queue[0].data
		s.queue[0], s.queue = event{}, s.queue[1:]
		s.unread, s.frameSize = s.unread-len(data), len(data)
		if s.frame = [][]byte{eventStart, data, eventEnd}; s.unframed {
			s.frame = s.frame[1:2]
		}
		return nil
	case s.awaited <= 0:
		return io.EOF
	}
	return s.ctx.Err()
}

func (s *stream) Read(buffer []byte) (int, error) {
	for {
		if n, err := s.readQueued(buffer); n > 0 || err != nil || len(buffer) == 0 {
			return n, err
		}
		select {
		case <-s.changed:
		case <-s.ctx.Done():
		}
	}
}

func (s *stream) readQueued(buffer []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.frame) == 0 {
		err = s.nextFrame()
	}
	for len(s.frame) > 0 && n < len(buffer) {
		copied := copy(buffer[n:], s.frame[0])
		n += copied
		if s.frame[0] = s.frame[0][copied:]; len(s.frame[0]) == 0 {
			s.frame = s.frame[1:]
		}
	}
	if len(s.frame) == 0 {
		s.frame, s.frameSize = nil, 0
	}
	if s.charge(); s.charged > 0 {
		s.lastRead = time.Now()
	}
	return n, err
}

func (s *stream) Close() error {
	s.hangUp()
	return nil
}

// backlog keeps the newest messages of a session that has no stream open, as
// between its handshake and its GET.
type backlog struct {
	held []heldEvent
	size int
}

type heldEvent struct {
	event
	request bool
}

func (b *backlog) add(next event, request bool) {
	b.held = append(b.held, heldEvent{next, request})
	b.size += len(next.data)
	for len(b.held) > maxBacklog || b.size > maxBacklogBytes && len(b.held) > 1 {
		b.size -= len(b.held[0].data)
		b.held = slices.Delete(b.held, 0, 1)
	}
}

func (b *backlog) flush(to *stream) {
	for _, held := range b.held {
		to.push(held.event)
	}
	*b = backlog{}
}

// flushRequests serves clients that never open a GET stream, whose server
// would otherwise wait for ever.
func (b *backlog) flushRequests(to *stream) {
	b.held = slices.DeleteFunc(b.held, func(held heldEvent) bool {
		if held.request {
			to.push(held.event)
			b.size -= len(held.data)
		}
		return held.request
	})
}
