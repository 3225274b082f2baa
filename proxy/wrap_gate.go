package proxy

import (
	"bytes"
	"io"
	"slices"

	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/proxy/internal/screen"
	"github.com/mcpvigil/mcpvigil/record"
)

// relayScreened is relay under a gate: a line goes on only once it is whole and judged.
func (w *wrapper) relayScreened(from record.Side, reader io.Reader, write func([]byte) (int, error)) (readEnded bool) {
	buffer := make([]byte, pipeSize)
	line := pairing.Collector{Limit: w.lineLimit}
	pass := func(end string) bool {
		out := w.screenLine(from, line.Take(), end)
		if len(out) == 0 {
			return true
		}
		_, err := write(out)
		return err == nil
	}
	for {
		n, readErr := reader.Read(buffer)
		for piece := range bytes.Lines(buffer[:n]) {
			piece, complete := bytes.CutSuffix(piece, []byte("\n"))
			if _, _ = line.Write(piece); complete && !pass("\n") {
				return false
			}
		}
		if readErr != nil {
			return pass("")
		}
	}
}

// screenLine records a line, and returns what goes on in its place.
func (w *wrapper) screenLine(from record.Side, line pairing.Frame, end string) []byte {
	line.IsLine = true
	out, reply := line.Raw, []byte(nil)
	if from == record.Server {
		out, _ = screen.Server(w.gate, &line, w.conversation)
	} else if refusal := screen.Client(w.gate, line, nil); refusal != nil {
		out, reply, line.Blocked = nil, refusal.Reply, refusal.Reason
	}
	w.observe(from, line)
	if reply != nil {
		_, _ = w.writeClient(append(reply, '\n')) // the relay of output notices a client that has gone
	}
	if line.Blocked != "" && out == nil {
		w.logger.Debug("a line was blocked", "from", from, "reason", line.Blocked)
		return nil
	}
	return slices.Concat(out, []byte(end))
}

// writeClient keeps our answers and the server's lines apart.
func (w *wrapper) writeClient(text []byte) (int, error) {
	w.stdoutMu.Lock()
	defer w.stdoutMu.Unlock()
	return w.stdout.Write(text)
}
