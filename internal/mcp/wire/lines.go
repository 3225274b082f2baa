package wire

import (
	"bytes"
	"errors"
	"io"
)

// pipeSize is what a pipe holds on Linux, and so the most that one read brings.
const pipeSize = 64 << 10

// ErrTooLong means that a line or an event's data was over the reader's limit.
var ErrTooLong = errors.New("a message is too long")

// LineSplitter frames a stdio stream. It holds no line itself, so one may be of any length.
type LineSplitter struct {
	// Line receives each line's bytes as they come, without the line feed.
	Line io.Writer
	// End is called after each line, and for the rest, perhaps empty, at which
	// the stream ends. Only then is terminated false.
	End func(terminated bool) error
	// Chunk, if set, receives what each read brought, after End was called for the lines in it.
	Chunk io.Writer
}

// Run reads a stream until it ends, which gives nil, or until one of s's fields returns an error.
func (s LineSplitter) Run(stream io.Reader) error {
	buffer := make([]byte, pipeSize)
	for ended := false; !ended; {
		n, err := stream.Read(buffer)
		ended = err != nil // a pipe that fails has ended like any other
		err = s.split(buffer[:n], ended)
		if err == nil && n > 0 && s.Chunk != nil {
			_, err = s.Chunk.Write(buffer[:n])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s LineSplitter) split(chunk []byte, last bool) error {
	for piece := range bytes.Lines(chunk) {
		piece, terminated := bytes.CutSuffix(piece, lineFeed)
		_, err := s.Line.Write(piece)
		if err == nil && terminated {
			err = s.End(true)
		}
		if err != nil {
			return err
		}
	}
	if last {
		return s.End(false)
	}
	return nil
}

// ReadLines gives use each line that is not blank, without its LF or CRLF, to
// keep. It returns nil at the stream's end, or [ErrTooLong].
func ReadLines(stream io.Reader, limit int, use func(line []byte)) error {
	held := &boundedBuffer{limit: limit}
	return LineSplitter{Line: held, End: func(bool) error {
		if line := held.take(); len(bytes.TrimSpace(line)) > 0 {
			use(bytes.TrimSuffix(line, []byte("\r")))
		}
		return nil
	}}.Run(stream)
}

// OneLine fits valid JSON, in which a line break can only be white space, into one line.
func OneLine(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, lineFeed, []byte(" ")), []byte("\r"), []byte(" "))
}

// boundedBuffer collects one message, and fails for good once that is too long.
type boundedBuffer struct {
	limit int
	data  []byte
	err   error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.err != nil || len(b.data)+len(p) > b.limit {
		b.err = ErrTooLong
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *boundedBuffer) take() (data []byte) {
	data, b.data = b.data, nil
	return data
}
