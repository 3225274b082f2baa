package proxy

import (
	"bytes"
	"io"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
	"github.com/mcpvigil/mcpvigil/record"
)

func (w *wrapper) relayInput(stdin io.Reader) {
	readEnded := w.relay(record.Client, stdin, w.process.Stdin)
	w.update(func() { w.inputEnded, w.owed, w.lastActive = readEnded, w.conversation.Busy(), time.Now() })
	w.process.Stdin.Close()
	if !readEnded {
		// The server closed its stdin. Reading on shows when the client leaves.
		select {
		case <-w.process.Done():
		default:
			_, _ = io.Copy(io.Discard, stdin)
			w.update(func() { w.inputEnded = true })
		}
	}
}

func (w *wrapper) relayOutput() {
	defer close(w.outputEnded)
	defer w.process.Stdout.Close()
	if !w.relay(record.Server, w.process.Stdout, clientWriter{w}) {
		w.update(w.loseClient)
	}
}

// clientWriter delivers the server's output, and notes when it last owed a reply.
type clientWriter struct{ *wrapper }

func (w clientWriter) Write(chunk []byte) (int, error) {
	w.update(func() { w.writing = true })
	defer w.update(func() {
		w.writing = false
		// Output that answers nothing must not keep a server alive for ever.
		if w.owed {
			w.lastActive = time.Now()
		}
		w.owed = w.inputEnded && w.conversation.Busy()
	})
	return w.writeClient(chunk)
}

// relay copies until one end fails, and reports whether that was the reader.
// Bytes go on as they come, so a line may be of any length; but each line is
// observed before its end is forwarded, so no reply can overtake its request.
// Under a gate a line goes on only once it is whole and judged.
func (w *wrapper) relay(from record.Side, reader io.Reader, writer io.Writer) (readEnded bool) {
	line, gate := pairing.Collector{Limit: w.lineLimit}, w.gate
	if lists, switches := gate.(*listCounter); switches {
		switcher := &gateSwitcher{source: reader, wanted: func() Gate { return lists.wanted(from) }, gate: &gate}
		reader = readerFunc(func(p []byte) (int, error) {
			n, err := switcher.Read(p)
			// A block on one tool must not cost the others their large messages.
			if line.Limit = w.lineLimit; gate != nil {
				line.Limit = max(w.lineLimit, w.holdLimit)
			}
			return n, err
		})
	}
	splitter := wire.LineSplitter{Line: &line, Chunk: ungatedWriter{writer, &gate}, End: func(terminated bool) (err error) {
		if gate == nil {
			w.observe(from, line.Take())
		} else if out := w.screenLine(from, line.Take(), terminated); len(out) > 0 {
			_, err = writer.Write(out)
		}
		return err
	}}
	return splitter.Run(reader) == nil
}

func (w *wrapper) observe(from record.Side, line pairing.Frame) {
	if line.Omitted == "" && len(bytes.TrimSpace(line.Raw)) == 0 {
		return
	}
	line.Raw = bytes.TrimSuffix(line.Raw, []byte("\r"))
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.finished {
		w.conversation.Observe(from, line)
	}
}

// screenLine records a line, and returns what goes on in its place.
func (w *wrapper) screenLine(from record.Side, line pairing.Frame, terminated bool) []byte {
	line.IsLine = true
	out, reply := line.Raw, []byte(nil)
	if from == record.Server {
		out, _ = screen.Server(w.gate, &line, w.conversation)
	} else if refusal := screen.Client(w.gate, line, nil); refusal != nil {
		out, reply, line.Blocked = nil, refusal.Reply, refusal.Reason
	}
	w.observe(from, capped(line, w.lineLimit))
	if reply != nil {
		w.answerClient(append(reply, '\n'))
	}
	if line.Blocked != "" && out == nil {
		w.logger.Debug("a line was blocked", "from", from, "reason", line.Blocked)
		return nil
	}
	if terminated {
		return append(slices.Clip(out), '\n')
	}
	return out
}

// maxReplies bounds our answers that wait for a server to end its line.
const maxReplies = 1 << 20

// answerClient writes a line of ours, but never into the middle of the server's.
func (w *wrapper) answerClient(line []byte) {
	w.stdoutMu.Lock()
	defer w.stdoutMu.Unlock()
	switch {
	case !w.midLine:
		_, _ = w.stdout.Write(line) // the relay of output notices a client that has gone
	case len(w.replies) < maxReplies:
		w.replies = append(w.replies, line...)
	default:
		w.logger.Warn("a refusal was dropped, as the server has left a line unfinished")
	}
}

// writeClient writes the server's output, and our answers that waited for it.
func (w *wrapper) writeClient(text []byte) (int, error) {
	w.stdoutMu.Lock()
	defer w.stdoutMu.Unlock()
	size := len(text)
	if size > 0 {
		w.midLine = text[size-1] != '\n'
	}
	if len(w.replies) > 0 {
		if end := bytes.IndexByte(text, '\n') + 1; end > 0 {
			text, w.replies = slices.Concat(text[:end], w.replies, text[end:]), nil
		}
	}
	n, err := w.stdout.Write(text)
	return min(n, size), err
}
