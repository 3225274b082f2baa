package wire

import (
	"encoding/json"
	"fmt"
)

// The error codes that JSON-RPC and MCP define.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeResourceNotFound   = -32002
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
	CodeURLElicitation     = -32042
)

// OwnPrefix starts the text of an error that mcpvigil gives in a server's place.
const OwnPrefix = "mcpvigil: "

// ErrorResponse writes a JSON-RPC error. The id and the data are JSON, and may be nil.
func ErrorResponse(id []byte, code int, message string, data []byte) []byte {
	if id == nil {
		id = []byte("null")
	}
	if data != nil {
		data = fmt.Appendf(nil, `,"data":%s`, data)
	}
	quoted, _ := json.Marshal(message) // a string cannot fail
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s%s}}`, id, code, quoted, data)
}
