// Package header holds what MCP says about HTTP headers: their names, their
// encoding, how they mirror a request's body, and which of them are recorded.
package header

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// MCP's own headers, in the canonical form that [http.Header] uses.
const (
	Session     = "Mcp-Session-Id"
	Version     = "Mcp-Protocol-Version"
	Method      = "Mcp-Method"
	Name        = "Mcp-Name"
	ParamPrefix = "Mcp-Param-"
)

// The media types of MCP's bodies.
const (
	JSON        = "application/json"
	EventStream = "text/event-stream"
)

// Mask is recorded in place of a value that may be a credential.
const Mask = "***"

// MediaType returns a Content-Type in lower case and without its parameters.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// IsEventStream reports whether the body under these headers is server-sent events.
func IsEventStream(h http.Header) bool { return MediaType(h.Get("Content-Type")) == EventStream }

// Recorded returns the headers that MCP gives a meaning to, and any extra ones,
// sorted by name. Of Authorization it keeps only the scheme.
func Recorded(h http.Header, extra ...record.Header) record.Headers {
	kept := append(make(record.Headers, 0, min(len(h), 8)+len(extra)), extra...)
	for name, values := range h {
		switch name {
		case "Accept", "Content-Type", "Content-Encoding", "Host", "Origin", "Last-Event-Id", "Authorization",
			"Www-Authenticate", "X-Accel-Buffering", "Allow", "Retry-After", "Access-Control-Allow-Origin":
		default:
			if !strings.HasPrefix(name, "Mcp-") {
				continue
			}
		}
		for _, value := range values {
			if name == "Authorization" {
				value = authScheme(value)
			}
			kept = append(kept, record.Header{Name: name, Value: value})
		}
	}
	slices.SortStableFunc(kept, func(a, b record.Header) int { return strings.Compare(a.Name, b.Name) })
	return kept
}

// authScheme masks a first word that it does not know, which may be the credential.
func authScheme(authorization string) string {
	scheme, _, _ := strings.Cut(authorization, " ")
	for _, known := range [...]string{"Bearer", "Basic", "DPoP", "Digest", "Negotiate", "Token", "ApiKey", "AWS4-HMAC-SHA256"} {
		if strings.EqualFold(scheme, known) {
			return scheme
		}
	}
	return Mask
}
