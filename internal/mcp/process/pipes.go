package process

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// pipes holds both ends of stdin, stdout and stderr, in that order. If the
// server writes straight to a file of the caller's, our end of stderr is nil.
type pipes struct {
	ours, theirs [3]*os.File
}

func openPipes(stderr io.Writer) (*pipes, error) {
	p := &pipes{}
	var errs [3]error
	p.theirs[0], p.ours[0], errs[0] = os.Pipe()
	p.ours[1], p.theirs[1], errs[1] = os.Pipe()
	if file, ok := stderr.(*os.File); ok {
		p.theirs[2] = file
	} else {
		p.ours[2], p.theirs[2], errs[2] = os.Pipe()
	}
	if err := errors.Join(errs[:]...); err != nil {
		p.closeTheirs()
		p.closeOurs()
		return nil, err
	}
	return p, nil
}

func (p *pipes) closeTheirs() {
	for i, file := range p.theirs {
		if p.ours[i] != nil {
			file.Close()
		}
	}
}

func (p *pipes) closeOurs() {
	for _, file := range p.ours {
		file.Close()
	}
}

// output is our end of a pipe that the server writes to.
type output struct{ file *os.File }

// end makes Read stop waiting, since a daemon that left the process group may
// hold the pipe open for ever.
func (o *output) end() { _ = o.file.SetReadDeadline(time.Unix(0, 1)) }

func (o *output) Read(buffer []byte) (int, error) {
	n, err := o.file.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return readBuffered(o.file, buffer)
	}
	return n, err
}

func (o *output) Close() error { return o.file.Close() }

const tailSize = 4 << 10

// tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

// drain reads to the end whatever becomes of the copy, so that a server never
// blocks on a full pipe.
func (t *tail) drain(from io.ReadCloser, copyTo io.Writer) {
	defer from.Close()
	buffer := make([]byte, tailSize)
	for {
		n, err := from.Read(buffer)
		t.mu.Lock()
		excess := max(0, len(t.kept)+n-tailSize)
		t.kept = append(append(t.kept[:0], t.kept[excess:]...), buffer[:n]...)
		t.mu.Unlock()
		if copyTo != nil && n > 0 {
			_, _ = copyTo.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	// A line that lost its start may hold half a secret, which no rule would know.
	if len(text) == tailSize {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}
