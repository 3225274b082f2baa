package screen

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// codeBlocked lies outside the range that JSON-RPC and MCP reserve.
const codeBlocked = -31403

// Errors answers each request in root, and returns nil if there is none.
func Errors(root wire.Value, code int, reason string) []byte {
	return errorsFor(root, (*wire.Envelope).IsRequest, code, reason)
}

func errorsFor(root wire.Value, wanted func(*wire.Envelope) bool, code int, reason string) []byte {
	// A batch of tiny requests must not draw a far larger answer.
	const most = 4096
	var answers [][]byte
	for _, message := range messagesOf(root) {
		if envelope := wire.Open(message); wanted(&envelope) && hasPlainID(&envelope) && len(answers) < most {
			answers = append(answers, wire.ErrorResponse(envelope.ID.Raw(), code, wire.OwnPrefix+reason, nil))
		}
	}
	switch {
	case answers == nil:
		return nil
	case root.Kind() != wire.Array:
		return answers[0]
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(answers, []byte(",")))
}

// hasPlainID keeps whole objects, which nothing has screened, out of our answers.
func hasPlainID(message *wire.Envelope) bool {
	return message.ID.Kind() == wire.String || message.ID.Kind() == wire.Number
}

func toolFailure(call *wire.Envelope, reason string) []byte {
	text, _ := json.Marshal(wire.OwnPrefix + reason) // a string cannot fail
	resultType := ""
	if call.Meta(wire.MetaProtocolVersion).Exists() {
		resultType = `"resultType":"complete",`
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{%s"content":[{"type":"text","text":%s}],"isError":true}}`,
		call.ID.Raw(), resultType, text)
}
