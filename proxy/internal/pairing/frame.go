package pairing

import (
	"time"

	"github.com/mcpvigil/mcpvigil/internal/base/memory"
	"github.com/mcpvigil/mcpvigil/record"
)

// Frame is one unit of a transport: a line, a body or an event's data. It
// may hold a message, a batch or noise.
type Frame struct {
	record.Message
	// Blocked is why enforcement keeps the frame from its receiver.
	Blocked string
	IsLine  bool
	outline []byte // stands in for Raw when that is too large
}

// Text returns the frame's bytes, or its outline if they were omitted.
func (f *Frame) Text() []byte {
	if f.Omitted != "" {
		return f.outline
	}
	return f.Raw
}

// Whole makes a Frame of bytes that the caller gives up.
func Whole(raw []byte) Frame {
	return Frame{Message: record.Message{Raw: raw, Size: len(raw), Time: time.Now()}}
}

// Unread makes a Frame of a message that passed without being read.
func Unread(size int, why record.Omission) Frame {
	return Frame{Message: record.Message{Size: size, Omitted: why, Time: time.Now()}}
}

// unbudgeted is how much of each frame is kept whatever the table holds.
const unbudgeted = 64 << 10

// Collector gathers a Frame from chunks in bounded memory. Past Limit it keeps
// only an outline, which is enough to pair the message wherever its id stands.
type Collector struct {
	Limit int // zero is no limit

	budget   *memory.Account
	reserved int64
	raw      []byte
	size     int
	expected int
	omitted  record.Omission
	outliner *outliner
}

// Collector returns one that also falls back to an outline while the target's
// messages in flight fill their share of memory. End its use with Take.
func (t *Table) Collector(limit int) Collector { return Collector{Limit: limit, budget: &t.Frames} }

// Expect makes room for a frame of an announced size, which may be a lie.
func (c *Collector) Expect(size int64) {
	if c.size == 0 && size > 0 && size <= int64(c.Limit) {
		c.raw, c.expected = make([]byte, 0, min(size, 2*unbudgeted)), int(size)
	}
}

// room is the capacity that the frame needs. It doubles, where append would
// copy a large frame five times over.
func (c *Collector) room() int {
	if c.size <= cap(c.raw) {
		return cap(c.raw)
	}
	room := max(c.size, 2*cap(c.raw))
	if c.size <= c.expected {
		room = min(room, c.expected)
	}
	return room
}

// Shed gives up the frame's bytes, and goes on with its outline.
func (c *Collector) Shed() {
	if c.outliner == nil {
		c.beginOutline(record.OmittedShed)
	}
}

func (c *Collector) beginOutline(why record.Omission) {
	c.omitted, c.outliner = why, new(outliner)
	c.outliner.write(c.raw)
	c.release()
}

// Write copies a chunk. It never fails.
func (c *Collector) Write(chunk []byte) (int, error) {
	c.size += len(chunk)
	if c.outliner == nil {
		why := c.admit()
		if why == "" {
			if c.size > cap(c.raw) && c.size > unbudgeted {
				c.raw = append(make([]byte, 0, c.room()), c.raw...)
			}
			c.raw = append(c.raw, chunk...)
			return len(chunk), nil
		}
		c.beginOutline(why)
	}
	c.outliner.write(chunk)
	return len(chunk), nil
}

func (c *Collector) admit() record.Omission {
	if c.Limit > 0 && c.size > c.Limit {
		return record.OmittedTooLarge
	}
	if c.budget != nil && c.size > unbudgeted {
		more := int64(c.room()) - c.reserved
		if c.reserved += more; more > 0 && !c.budget.Add(more) {
			return record.OmittedShed
		}
	}
	return ""
}

func (c *Collector) release() {
	if c.reserved > 0 {
		c.budget.Release(c.reserved)
	}
	c.raw, c.reserved = nil, 0
}

// Len returns how many bytes were written since the last Take.
func (c *Collector) Len() int { return c.size }

// Held returns those bytes, and false once only their outline is kept.
func (c *Collector) Held() ([]byte, bool) { return c.raw, c.outliner == nil }

// Take returns the frame and starts the next.
func (c *Collector) Take() Frame {
	frame := Whole(c.raw)
	if c.outliner != nil {
		frame.Size, frame.Omitted, frame.outline = c.size, c.omitted, c.outliner.out
	}
	c.release()
	*c = Collector{Limit: c.Limit, budget: c.budget}
	return frame
}
