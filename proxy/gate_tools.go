package proxy

import (
	"bytes"
	"io"
	"sync/atomic"

	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
	"github.com/mcpvigil/mcpvigil/record"
)

// listCounter counts the tool listings that a gate has admitted and not yet
// reviewed, so that a block on one tool costs the others' results nothing.
type listCounter struct {
	screen.ToolGate
	pending atomic.Int64
}

func (c *listCounter) Admit(method, name string) error {
	if method == "tools/list" {
		c.pending.Add(1)
	}
	return c.ToolGate.Admit(method, name)
}

func (c *listCounter) Review(message []byte, answers *record.Exchange) ([]byte, error) {
	// One that was asked for before the block was never counted.
	if answers != nil && answers.Method == "tools/list" && c.pending.Load() > 0 {
		c.pending.Add(-1)
	}
	return c.ToolGate.Review(message, answers)
}

// wanted returns the gate for the next message from one side, or nil.
func (c *listCounter) wanted(from record.Side) Gate {
	if !c.BlocksTools() || (from == record.Server && c.pending.Load() == 0) {
		return nil
	}
	return c
}

// gateSwitcher reads a stdio stream in parts that each pass either through a
// gate or around it. It changes over only between lines.
type gateSwitcher struct {
	source  io.Reader
	wanted  func() Gate
	gate    *Gate // for the part that was read last
	midLine bool
	rest    []byte // read from source, and not yet returned
	err     error
}

func (s *gateSwitcher) Read(p []byte) (int, error) {
	chunk := s.rest
	if len(chunk) == 0 {
		var n int
		n, s.err = s.source.Read(p)
		chunk = p[:n]
	}
	wanted := s.wanted()
	if !s.midLine {
		*s.gate = wanted
	}
	size := len(chunk)
	if wanted != nil || *s.gate != nil {
		if end := bytes.IndexByte(chunk, '\n'); end >= 0 {
			size = end + 1
		}
	}
	if size > 0 {
		s.midLine = chunk[size-1] != '\n'
	}
	if len(s.rest) > 0 {
		s.rest = s.rest[copy(p, chunk[:size]):]
	} else if size < len(chunk) {
		s.rest = bytes.Clone(chunk[size:])
	}
	if len(s.rest) > 0 {
		return size, nil
	}
	return size, s.err
}

// ungatedWriter passes on the parts that go around the gate.
type ungatedWriter struct {
	io.Writer
	gate *Gate
}

func (w ungatedWriter) Write(chunk []byte) (int, error) {
	if *w.gate != nil {
		return len(chunk), nil
	}
	return w.Writer.Write(chunk)
}
