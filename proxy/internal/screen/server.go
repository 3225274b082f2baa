package screen

import (
	"bytes"
	"errors"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// Calls finds the client's unanswered request with exactly this id.
type Calls interface {
	Unanswered(id wire.Value) *record.Exchange
}

// Server screens a server's frame, before pairing has seen it. It returns the
// bytes to deliver and whether they differ. If it withholds the frame, it sets
// frame.Blocked and returns errors for the responses that it can make out.
func Server(gate Gate, frame *pairing.Frame, calls Calls) (delivered []byte, changed bool) {
	if frame.Omitted == "" && bytes.IndexByte(frame.Raw, '{') < 0 {
		return frame.Raw, false // noise that no reader can take for a message
	}
	root, err := parse(*frame)
	if err == nil {
		delivered, err = review(gate, frame.Raw, root, calls)
	}
	if _, only := gate.(ToolGate); only && err != nil && frame.Omitted == "" {
		return frame.Raw, false // a blocked tool that it lists is still refused
	}
	if err != nil {
		frame.Blocked = "the server's reply was withheld, as " + err.Error()
		return errorsFor(root, (*wire.Envelope).IsResponse, wire.CodeInternal, frame.Blocked), true
	}
	return delivered, !bytes.Equal(delivered, frame.Raw)
}

func review(gate Gate, raw []byte, root wire.Value, calls Calls) (delivered []byte, err error) {
	defer failClosed(&err)
	done := 0
	for _, message := range messagesOf(root) {
		envelope := wire.Open(message)
		if err := checkReply(&envelope); err != nil {
			return nil, err
		}
		var answers *record.Exchange
		if envelope.IsResponse() {
			answers = calls.Unanswered(envelope.ID)
		}
		reviewed, err := gate.Review(message.Raw(), answers)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(reviewed, message.Raw()) {
			delivered = append(append(delivered, raw[done:message.Offset()]...), reviewed...)
			done = message.Offset() + len(message.Raw())
		}
	}
	if done == 0 {
		return raw, nil
	}
	return append(delivered, raw[done:]...), nil
}

func checkReply(message *wire.Envelope) error {
	if message.Root.Kind() == wire.Array {
		return errors.New("it nests one batch in another")
	}
	if err := unambiguous(message.Root, envelopeMembers); err != nil {
		return err
	}
	return unambiguous(message.Result, resultMembers)
}
