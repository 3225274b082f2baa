package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	headerSession  = "Mcp-Session-Id"
	headerEncoding = "Content-Encoding"
	mask           = "***"
)

// requestFacts is what is recorded of a request's head.
func requestFacts(r *http.Request) record.HTTP {
	facts := record.HTTP{Method: r.Method, Path: r.URL.EscapedPath(), Request: keptHeaders(r.Header, record.Header{Name: "Host", Value: r.Host})}
	if r.URL.RawQuery != "" {
		facts.Path += "?" + maskedQuery(r.URL.RawQuery)
	}
	return facts
}

// keptHeaders picks the headers that MCP gives a meaning to, sorted by name.
func keptHeaders(header http.Header, more ...record.Header) record.Headers {
	kept := append(make(record.Headers, 0, min(len(header), 8)+len(more)), more...)
	for name, values := range header {
		switch name {
		case "Accept", "Content-Type", headerEncoding, "Origin", "Last-Event-Id", "Authorization",
			"Www-Authenticate", "X-Accel-Buffering", "Allow", "Retry-After", "Access-Control-Allow-Origin":
		default:
			if !strings.HasPrefix(name, "Mcp-") {
				continue
			}
		}
		for _, value := range values {
			if name == "Authorization" {
				value = schemeOf(value)
			}
			kept = append(kept, record.Header{Name: name, Value: value})
		}
	}
	slices.SortStableFunc(kept, func(a, b record.Header) int { return strings.Compare(a.Name, b.Name) })
	return kept
}

// schemeOf never returns a first word that it does not know, which may be the credential.
func schemeOf(authorization string) string {
	scheme, _, _ := strings.Cut(authorization, " ")
	for _, known := range [...]string{"Bearer", "Basic", "DPoP", "Digest", "Negotiate", "Token", "ApiKey", "AWS4-HMAC-SHA256"} {
		if strings.EqualFold(scheme, known) {
			return scheme
		}
	}
	return mask
}

func maskedQuery(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pairs[i] = name + "=" + mask
		} else {
			pairs[i] = mask // a bare word may be the secret
		}
	}
	return strings.Join(pairs, "&")
}

// identityOf digests who is calling. A JWT's subject outlasts the token.
func identityOf(header http.Header, identityHeader string) string {
	var who string
	if identityHeader != "" {
		who = header.Get(identityHeader)
	}
	if who == "" {
		credential := cmp.Or(header.Get("Authorization"), header.Get("X-Api-Key"))
		if credential == "" {
			return ""
		}
		who = cmp.Or(subjectOf(credential), credential)
	}
	sum := sha256.Sum256([]byte(who))
	return hex.EncodeToString(sum[:16])
}

// subjectOf reads a JWT without verifying it, which is the server's job.
func subjectOf(credential string) string {
	if strings.Count(credential, ".") != 2 {
		return ""
	}
	payload := credential[strings.IndexByte(credential, '.')+1 : strings.LastIndexByte(credential, '.')]
	text, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	claims, _ := wire.Parse(text) // what is no JWT has no subject
	if subject := claims.Get("sub"); subject.Given() {
		return claims.Get("iss").Text() + "\x00" + wire.IDKey(subject)
	}
	return ""
}
