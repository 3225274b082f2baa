package caller

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Claims are what a request's headers say of its sender. They are the fields of
// record.Exchange with the same names, before analysis.
type Claims struct {
	Identity, Subject, User, TraceID string
}

// FromHeaders reads who is calling. A JWT's subject outlasts the token. The
// user's name is kept only if named is set, and is never a credential.
func FromHeaders(h http.Header, identityHeader string, named bool) Claims {
	claims := Claims{TraceID: TraceID(h.Get("Traceparent"))}
	credential := cmp.Or(h.Get("Authorization"), h.Get("X-Api-Key"))
	var name string
	if identityHeader != "" {
		name = h.Get(identityHeader)
	}
	if name != "" {
		claims.Identity = Digest(name)
		named = named && name != credential && name != h.Get("X-Api-Key") && name != h.Get("Cookie")
	} else if issuer, subject := subjectOf(credential); subject.Given() {
		name = scalar(subject)
		claims.Identity, claims.Subject = Digest(issuer+"\x00"+wire.IDKey(subject)), Digest(name)
	} else if credential != "" {
		claims.Identity = Digest(credential)
	}
	if named {
		claims.User = name
	}
	return claims
}

// Stamp copies the claims into an exchange.
func (c Claims) Stamp(ex *record.Exchange) {
	ex.Identity, ex.Subject, ex.User, ex.TraceID = c.Identity, c.Subject, c.User, c.TraceID
}

// Digest is the form in which the relay passes on a name or a credential.
func Digest(who string) string {
	sum := sha256.Sum256([]byte(who))
	return hex.EncodeToString(sum[:16])
}

// subjectOf reads a JWT without verifying it, which is the server's job.
func subjectOf(credential string) (issuer string, subject wire.Value) {
	if strings.Count(credential, ".") != 2 {
		return "", wire.Value{}
	}
	payload := credential[strings.IndexByte(credential, '.')+1 : strings.LastIndexByte(credential, '.')]
	text, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	claims, _ := wire.Parse(text) // what is no JWT has no subject
	return claims.Get("iss").Text(), claims.Get("sub")
}
