package pairing

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Frame is one unit of a transport: a line, a body or an event's data. It
// may hold a message, a batch or noise.
type Frame struct {
	record.Message
	outline []byte // stands in for Raw when that is too large
}

// Whole makes a Frame of bytes that the caller gives up.
func Whole(raw []byte) Frame {
	return Frame{Message: record.Message{Raw: raw, Size: len(raw), Time: time.Now()}}
}

// Collector gathers a Frame from chunks in bounded memory. Past Limit it keeps
// only an outline, which is enough to pair the message wherever its id stands.
type Collector struct {
	Limit int // zero is no limit

	raw      []byte
	size     int
	outliner *outliner
}

// Expect makes room for a frame of a known size.
func (c *Collector) Expect(size int) {
	if c.size == 0 && size > 0 && size <= c.Limit {
		c.raw = make([]byte, 0, size)
	}
}

// Write copies a chunk. It never fails.
func (c *Collector) Write(chunk []byte) (int, error) {
	c.size += len(chunk)
	if c.outliner == nil && c.Limit > 0 && c.size > c.Limit {
		c.outliner = new(outliner)
		c.outliner.write(c.raw)
		c.raw = nil
	}
	if c.outliner != nil {
		c.outliner.write(chunk)
	} else {
		c.raw = append(c.raw, chunk...)
	}
	return len(chunk), nil
}

// Len returns how many bytes were written since the last Take.
func (c *Collector) Len() int { return c.size }

// Take returns the frame and starts the next.
func (c *Collector) Take() Frame {
	frame := Whole(c.raw)
	if c.outliner != nil {
		frame.Size, frame.Omitted, frame.outline = c.size, record.OmittedTooLarge, c.outliner.out
	}
	*c = Collector{Limit: c.Limit}
	return frame
}
