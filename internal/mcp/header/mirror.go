package header

import (
	"encoding/base64"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	// Annotation is the schema keyword that has an argument copied to a header.
	Annotation = "x-mcp-header"
	// VersionInSpec is [Version] as the specification spells it, for messages.
	VersionInSpec = "MCP-Protocol-Version"

	encodedPrefix, encodedSuffix = "=?base64?", "?="
)

// Encode returns text as a header's value, in Base64 unless it can stand as it is.
func Encode(text string) string {
	decoded, _ := Decode(text)
	if decoded == text && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	return EncodeBase64(text)
}

// EncodeBase64 is [Encode] for a value that must be in Base64.
func EncodeBase64(text string) string {
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
}

// Decode undoes [Encode]. A value is invalid if what its markers enclose is not Base64.
func Decode(value string) (text string, valid bool) {
	encoded, opens := strings.CutPrefix(value, encodedPrefix)
	if encoded, closes := strings.CutSuffix(encoded, encodedSuffix); opens && closes {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		return string(decoded), err == nil
	}
	return value, true
}

// Param is a tool's argument that is copied to a header.
type Param struct {
	Header string
	Path   []string
}

// Params returns the annotated arguments of an input schema. Only a token that
// is reached through properties alone counts.
func Params(input wire.Value) (params []Param) {
	schema.Walk(input, func(s schema.Subschema) bool {
		if label := s.Get(Annotation).Text(); len(s.Path) > 0 && httpguts.ValidHeaderFieldName(label) {
			params = append(params, Param{ParamPrefix + label, s.Path})
		}
		return true
	})
	return params
}

// Mirror is a header of a stateless request, and the part of the body that it
// must repeat. If that is absent or null, the header is not sent.
type Mirror struct {
	Header string
	Value  wire.Value
}

// AppendMirrors appends those of a request to a tool with these params, or of any other request.
func AppendMirrors(mirrors []Mirror, request *wire.Envelope, params []Param) []Mirror {
	mirrors = append(mirrors, Mirror{VersionInSpec, request.Meta(wire.MetaProtocolVersion)}, Mirror{Method, request.Method})
	switch string(request.Method.Bytes()) {
	case "tools/call", "prompts/get":
		mirrors = append(mirrors, Mirror{Name, request.Params.Get("name")})
	case "resources/read":
		mirrors = append(mirrors, Mirror{Name, request.Params.Get("uri")})
	case "tasks/get", "tasks/update", "tasks/cancel":
		mirrors = append(mirrors, Mirror{Name, request.Params.Get("taskId")})
	}
	return AppendParams(mirrors, request.Params.Get("arguments"), params)
}

// AppendParams appends the mirrors of arguments. Objects and arrays have none.
func AppendParams(mirrors []Mirror, arguments wire.Value, params []Param) []Mirror {
	for _, param := range params {
		value := arguments
		for _, step := range param.Path {
			value = value.Get(step)
		}
		if kind := value.Kind(); kind != wire.Object && kind != wire.Array {
			mirrors = append(mirrors, Mirror{param.Header, value})
		}
	}
	return mirrors
}

// Encoded returns the value to send.
func (m Mirror) Encoded() string {
	if m.Value.Kind() == wire.String {
		return Encode(m.Value.Text())
	}
	return string(m.Value.Raw())
}

// Matches reports whether a value that was sent says what the body does.
func (m Mirror) Matches(sent string) bool {
	if m.Header == VersionInSpec || m.Header == Method {
		return m.Value.Is(sent) // these are never encoded
	}
	text, valid := Decode(sent)
	if want, isNumber := m.Value.Float(); isNumber {
		number, err := strconv.ParseFloat(text, 64)
		return valid && err == nil && number == want
	}
	return valid && (m.Value.Is(text) || m.Value.Kind() != wire.String && text == string(m.Value.Raw()))
}
