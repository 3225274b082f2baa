package screen

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/proxy/internal/pairing"
	"github.com/mcpvigil/mcpvigil/record"
)

// Refusal is why a client's frame must not reach the server.
type Refusal struct {
	Reason string
	// Reply answers the requests in the frame. It is nil if there is none.
	Reply []byte
	// Status is what HTTP says along with Reply.
	Status int
}

// Client screens a client's frame, which passes or is refused as a whole. Outside
// HTTP, h is nil.
func Client(gate Gate, frame pairing.Frame, h http.Header) *Refusal {
	if frame.Omitted == "" && len(bytes.TrimSpace(frame.Raw)) == 0 && h[header.Method] == nil {
		return nil
	}
	root, err := parse(frame)
	if err == nil {
		err = checkCharset(h)
	}
	invalid := func(code int, err error) *Refusal {
		if tools, only := gate.(ToolGate); only && sparesBlockedTools(tools, frame, h) {
			return nil
		}
		reason := "the request was refused, as " + err.Error()
		refusal := &Refusal{reason, Errors(root, code, reason), http.StatusBadRequest}
		if frame.Omitted == record.OmittedTooLarge {
			refusal.Status = http.StatusRequestEntityTooLarge
		}
		return refusal
	}
	if err != nil {
		return invalid(wire.CodeInvalidRequest, err)
	}
	for _, message := range messagesOf(root) {
		envelope := wire.Open(message)
		if err := checkCall(&envelope); err != nil {
			return invalid(wire.CodeInvalidRequest, err)
		}
		if err := checkHeaders(&envelope, h); err != nil {
			return invalid(wire.CodeHeaderMismatch, err)
		}
		if err := admit(gate, &envelope); err != nil {
			return blocked(root, err.Error())
		}
	}
	return nil
}

func admit(gate Gate, message *wire.Envelope) (err error) {
	if !message.Method.Exists() {
		return nil
	}
	defer failClosed(&err)
	return gate.Admit(message.Method.Text(), message.Name())
}

// blocked answers a call with a failed result, which a model gets to read,
// where an error would end the run of some agents.
func blocked(root wire.Value, reason string) *Refusal {
	refusal := &Refusal{Reason: reason, Status: http.StatusOK}
	switch call := wire.Open(root); {
	case root.Kind() == wire.Array:
		refusal.Reason = "the whole batch was refused: " + reason
	case call.IsRequest() && call.Method.Is("tools/call") && !call.Params.Get("task").Given():
		refusal.Reply = toolFailure(&call, reason)
		return refusal
	}
	if refusal.Reply = Errors(root, codeBlocked, refusal.Reason); refusal.Reply == nil {
		refusal.Status = http.StatusForbidden
	}
	return refusal
}

func checkCall(message *wire.Envelope) error {
	if message.Root.Kind() != wire.Object {
		return errors.New("it is not a JSON-RPC message")
	}
	if err := unambiguous(message.Root, envelopeMembers); err != nil || !message.Method.Exists() {
		return err
	}
	switch isCall := message.Method.Is("tools/call"); {
	case message.Method.Kind() != wire.String:
		return errors.New("its method is not a string")
	case !isCall && alike(message.Method.Text(), "tools/call"):
		return errors.New("some servers would take its method for tools/call")
	case isCall && message.Params.Get("name").Kind() != wire.String:
		return errors.New("it does not name its tool by a string in params.name")
	}
	return unambiguous(message.Params, paramsMembers)
}

// checkHeaders keeps a gateway behind us, which may route by header, from acting on another call.
func checkHeaders(message *wire.Envelope, h http.Header) error {
	for _, method := range h[header.Method] {
		if !message.Method.Is(method) {
			return errors.New("its Mcp-Method header contradicts its body")
		}
	}
	named := message.Name()
	for _, name := range h[header.Name] {
		if text, valid := header.Decode(name); (!valid || text != named) && (named != "" || message.Method.Is("tools/call")) {
			return errors.New("its Mcp-Name header contradicts its body")
		}
	}
	return nil
}

// checkCharset refuses what a server would transcode: in UTF-7, letters can spell quotes.
func checkCharset(h http.Header) error {
	for _, contentType := range h["Content-Type"] {
		if !strings.Contains(strings.ToLower(contentType), "charset") {
			continue
		}
		if _, parameters, _ := mime.ParseMediaType(contentType); !alike(parameters["charset"], "utf8") {
			return fmt.Errorf("its type %.60q is not UTF-8", contentType)
		}
	}
	return nil
}
