package caller

import (
	"cmp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxLabel bounds a name, version or id that is copied out of a message.
const maxLabel = 128

// Describe fills in the client, trace id and request id that a request states.
// Text that the sender chose passes through redact.
func Describe(ex *record.Exchange, request *wire.Envelope, redact func(string) string) {
	label := func(value wire.Value) string {
		if value.Kind() == wire.Number && len(value.Raw()) < 10 {
			return string(value.Raw()) // too short to be anyone's number
		}
		return text.Clip(redact(scalar(value)), maxLabel)
	}
	meta := request.Params.Get("_meta")
	info := meta.Get(wire.MetaClientInfo)
	if ex.Method == "initialize" {
		info = request.Params.Get("clientInfo")
	}
	if info.Exists() && ex.From != record.Server {
		ex.Client, ex.ClientVersion = label(info.Get("name")), label(info.Get("version"))
	}
	if request.ID.Exists() {
		ex.RequestID = label(request.ID)
	}
	ex.TraceID = cmp.Or(TraceID(meta.Get("traceparent").Text()), ex.TraceID)
}

// TraceID returns the trace id in a W3C traceparent, or nothing.
func TraceID(traceparent string) string {
	const start, end, shortest = 3, 35, 55
	if len(traceparent) < shortest || traceparent[start-1] != '-' || traceparent[end] != '-' || !IsHex(traceparent[start:end]) {
		return ""
	}
	return strings.Clone(traceparent[start:end])
}

// IsHex reports whether value has only lower-case hexadecimal digits.
func IsHex(value string) bool { return strings.Trim(value, "0123456789abcdef") == "" }

func scalar(value wire.Value) string {
	if value.Kind() == wire.Number {
		return string(value.Raw())
	}
	return value.Text()
}
