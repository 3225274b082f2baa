package proxy

import (
	"net/http"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/record"
)

const headerEncoding = "Content-Encoding"

// requestFacts is what is recorded of a request's head.
func requestFacts(r *http.Request) record.HTTP {
	facts := record.HTTP{Method: r.Method, Path: r.URL.EscapedPath(), Request: header.Recorded(r.Header, record.Header{Name: "Host", Value: r.Host})}
	if r.URL.RawQuery != "" {
		facts.Path += "?" + maskedQuery(r.URL.RawQuery)
	}
	return facts
}

func maskedQuery(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pairs[i] = name + "=" + header.Mask
		} else {
			pairs[i] = header.Mask // a bare word may be the secret
		}
	}
	return strings.Join(pairs, "&")
}
