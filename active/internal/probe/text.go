package probe

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// maxText bounds what is read of one reply.
const maxText = 512 << 10

// Text returns what a reply says: its values, one a line, without the
// protocol's own members. Text that was sent as Base64 is decoded.
func Text(reply *client.Reply) string {
	if !reply.IsResponse() {
		return string(reply.Body[:min(len(reply.Body), maxText)])
	}
	var out strings.Builder
	appendText(&out, reply.Error.Get("message"), 0)
	appendText(&out, reply.Error.Get("data"), 0)
	appendText(&out, reply.Result, 0)
	return strings.TrimSpace(out.String())
}

func appendText(out *strings.Builder, value wire.Value, depth int) {
	const deepest = 64
	if out.Len() >= maxText || depth > deepest {
		return
	}
	switch value.Kind() {
	case wire.Absent:
	case wire.String:
		out.Write(value.Bytes()[:min(len(value.Bytes()), maxText)])
		out.WriteByte('\n')
	case wire.Array:
		for item := range value.Items() {
			appendText(out, item, depth+1)
		}
	case wire.Object:
		for name, member := range value.Members() {
			switch name.Text() {
			case "type", "isError", "resultType", "_meta", "ttlMs", "cacheScope", "mimeType", "role":
			case "blob":
				if decoded, err := base64.StdEncoding.DecodeString(member.Text()); err == nil && utf8.Valid(decoded) {
					out.Write(decoded[:min(len(decoded), maxText)])
				}
			default:
				appendText(out, member, depth+1)
			}
		}
	default:
		out.Write(value.Raw())
		out.WriteByte('\n')
	}
}
