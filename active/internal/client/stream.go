package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxAbandoned bounds the ids whose late responses are still expected.
const maxAbandoned = 1024

// stream pairs requests with responses where all share one channel: stdio and HTTP+SSE.
type stream struct {
	name string
	// write sends a call, and reports whether that alone has ended it.
	write func(context.Context, *call) (over bool, err error)
	done  chan struct{}

	mu        sync.Mutex
	waiting   map[*call]chan frame
	abandoned []string
	unasked   int // messages since the last request
	cause     error
}

type frame struct {
	raw     []byte
	message wire.Envelope
	err     error
}

func newStream(write func(context.Context, *call) (bool, error)) *stream {
	return &stream{name: rand.Text(), write: write, done: make(chan struct{}), waiting: map[*call]chan frame{}}
}

func (s *stream) finish(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cause = cause
	close(s.done)
}

func (s *stream) ended() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cause
}

func (c *Conn) overStream(ctx context.Context, k *call) error {
	s := c.stream
	expected := k.sent.IsRequest() || (!k.sent.IsNotification() && k.Faulty) || k.sent.Root.Kind() == wire.Array
	if !expected && k.Timeout == 0 {
		_, err := s.write(ctx, k)
		return err
	}
	arrived := make(chan frame, 1)
	s.mu.Lock()
	s.waiting[k], s.unasked = arrived, 0
	s.mu.Unlock()
	defer s.forget(k)

	if over, err := s.write(ctx, k); over || err != nil {
		return err
	}
	select {
	case got := <-arrived:
		k.answer(got.raw, got.message)
		return got.err
	case <-s.done:
		if len(arrived) == 0 {
			return s.ended()
		}
		got := <-arrived
		k.answer(got.raw, got.message)
		return got.err
	case <-ctx.Done():
		if k.sent.IsNotification() && errors.Is(context.Cause(ctx), ErrTimeout) {
			return nil // silence is the right answer
		}
		return ctx.Err()
	}
}

func (s *stream) forget(k *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, unanswered := s.waiting[k]; unanswered && k.key != "" {
		s.abandoned = append(s.abandoned[max(0, len(s.abandoned)-maxAbandoned):], looseKey(k.key))
	}
	delete(s.waiting, k)
}

// receive takes one message from the stream.
func (c *Conn) receive(raw []byte) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return
	}
	message := open(raw)
	if taken, during := c.stream.route(frame{raw: raw, message: message}); !taken {
		c.handleUnsolicited(raw, message, during)
	}
}

// route hands a response to its call. For anything else it names the call
// that the message most likely belongs to.
func (s *stream) route(got frame) (taken bool, during *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := slices.Collect(maps.Keys(s.waiting))
	if !answers(&got.message) {
		if at := slices.IndexFunc(calls, func(k *call) bool { return k.isNamedBy(&got.message) }); at >= 0 {
			return false, calls[at]
		}
		if len(calls) == 1 {
			return false, calls[0]
		}
		s.unasked++
		return s.unasked > MaxSideMessages, nil
	}
	key := looseKey(wire.IDKey(got.message.ID))
	at := slices.IndexFunc(calls, func(k *call) bool { return k.key != "" && looseKey(k.key) == key })
	if at < 0 && slices.Contains(s.abandoned, key) {
		return true, nil
	}
	if at < 0 {
		at = slices.IndexFunc(calls, func(k *call) bool { return k.Faulty || k.key == "" })
	}
	if at < 0 && len(calls) == 1 && !got.message.ID.Given() && got.message.Error.Given() {
		at = 0
	}
	if at < 0 {
		s.unasked++
		return s.unasked > MaxSideMessages, nil
	}
	s.waiting[calls[at]] <- got
	delete(s.waiting, calls[at])
	return true, nil
}

// overflow fails the waiting calls, one of which the endless message answered.
func (s *stream) overflow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, arrived := range s.waiting {
		arrived <- frame{err: ErrTooLarge}
		delete(s.waiting, k)
	}
}

func (c *Conn) startProcess() (err error) {
	target := c.config.Target
	c.server, err = process.Start(process.Options{Command: target.Command, Dir: target.Dir, Env: target.Env, MinimalEnv: true})
	if err != nil && target.Source != "" {
		return fmt.Errorf("%s: %w", target.Source, err)
	}
	if err != nil {
		return err
	}
	lines := make(chan []byte)
	c.stream = newStream(func(ctx context.Context, k *call) (bool, error) {
		select {
		case lines <- append(slices.Clip(k.body), '\n'):
			return false, nil
		case <-c.stream.done:
			return true, c.stream.ended()
		case <-ctx.Done():
			return true, ctx.Err()
		}
	})
	// A server that has stopped reading blocks a write, so one goroutine makes them all.
	c.spawn(func() {
		for {
			select {
			case line := <-lines:
				_, _ = c.server.Stdin.Write(line) // the reader notices a dead server
			case <-c.lifetime.Done():
				return
			}
		}
	})
	c.spawn(c.readProcess)
	return nil
}

func (c *Conn) readProcess() {
	defer c.server.Stdout.Close()
	if wire.ReadLines(c.server.Stdout, MaxReply, c.receive) != nil {
		c.stream.overflow()
		c.stream.finish(fmt.Errorf("%w: %w", ErrGone, ErrTooLarge))
		return
	}
	select {
	case <-c.server.Done():
		c.stream.finish(fmt.Errorf("%w: it ended with %s", ErrGone, c.server.Wait()))
	case <-time.After(process.Grace):
		c.stream.finish(fmt.Errorf("%w: it closed its stdout", ErrGone))
	}
}
