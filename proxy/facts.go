package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/header"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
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

// identityOf digests who is calling. A JWT's subject outlasts the token.
func identityOf(h http.Header, identityHeader string) string {
	var who string
	if identityHeader != "" {
		who = h.Get(identityHeader)
	}
	if who == "" {
		credential := cmp.Or(h.Get("Authorization"), h.Get("X-Api-Key"))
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
