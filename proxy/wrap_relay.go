package proxy

import (
	"bytes"
	"io"
	"time"

	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// pipeSize is what a pipe holds on Linux, and so the most that one read brings.
const pipeSize = 64 << 10

func (w *wrapper) relayInput(stdin io.Reader) {
	readEnded := w.relay(record.Client, stdin, w.process.Stdin.Write)
	w.update(func() { w.inputEnded, w.owed, w.lastActive = readEnded, w.conversation.Waiting(), time.Now() })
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
	readEnded := w.relay(record.Server, w.process.Stdout, func(chunk []byte) (int, error) {
		w.update(func() { w.writing = true })
		defer w.update(func() {
			w.writing = false
			// Chatter that answers nothing must not keep a server alive for ever.
			if w.owed {
				w.lastActive = time.Now()
			}
			w.owed = w.inputEnded && w.conversation.Waiting()
		})
		return w.writeClient(chunk)
	})
	if !readEnded {
		w.update(w.loseClient)
	}
}

// relay copies until one end fails, and reports whether that was the reader.
// Bytes go on as they come, so a line may be of any length; but each line is
// observed before its end is forwarded, so no reply can overtake its request.
func (w *wrapper) relay(from record.Side, reader io.Reader, write func([]byte) (int, error)) (readEnded bool) {
	if w.gate != nil {
		return w.relayScreened(from, reader, write)
	}
	buffer := make([]byte, pipeSize)
	line := pairing.Collector{Limit: w.lineLimit}
	for {
		n, readErr := reader.Read(buffer)
		for piece := range bytes.Lines(buffer[:n]) {
			piece, complete := bytes.CutSuffix(piece, []byte("\n"))
			_, _ = line.Write(piece)
			if complete {
				w.observe(from, line.Take())
			}
		}
		if readErr != nil {
			w.observe(from, line.Take())
		}
		if n > 0 {
			if _, err := write(buffer[:n]); err != nil {
				return false
			}
		}
		if readErr != nil {
			return true
		}
	}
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
