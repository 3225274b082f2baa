package redact

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The kinds that this package names. The others are gitleaks' rule ids. They
// stand in recordings, so none may be renamed.
const (
	kindPrivateKey     = "private-key"
	kindAPIKey         = "api-key"
	kindJWT            = "jwt"
	kindBearer         = "bearer-token"
	kindBasic          = "basic-auth"
	kindCookie         = "cookie"
	kindURLPassword    = "url-password"
	kindURLToken       = "url-token"
	kindPassword       = "password"
	kindPasswordHash   = "password-hash"
	kindWebhook        = "webhook-token"
	kindCredential     = "credential"
	kindPossibleSecret = "possible-secret"
	kindCustom         = "custom"

	kindCard         = "payment-card"
	kindCardCode     = "card-code"
	kindPossibleCard = "possible-card"
	kindIBAN         = "iban"
	kindSSN          = "us-ssn"
	kindNationalID   = "national-id"
	kindPossibleID   = "possible-id"

	kindUnscanned = "unscanned"
)

type kind struct {
	class      Class
	confidence record.Confidence
}

var ownKinds = map[string]kind{
	kindPrivateKey:     {Secret, record.ConfidenceConfirmed},
	kindAPIKey:         {Secret, record.ConfidenceConfirmed},
	kindJWT:            {Secret, record.ConfidenceLikely},
	kindBearer:         {Secret, record.ConfidenceLikely},
	kindBasic:          {Secret, record.ConfidenceLikely},
	kindCookie:         {Secret, record.ConfidencePossible},
	kindURLPassword:    {Secret, record.ConfidenceLikely},
	kindURLToken:       {Secret, record.ConfidencePossible}, // signed and shared links are meant to be handed out
	kindPassword:       {Secret, record.ConfidenceLikely},
	kindPasswordHash:   {Secret, record.ConfidenceLikely},
	kindWebhook:        {Secret, record.ConfidenceConfirmed},
	kindCredential:     {Secret, record.ConfidenceLikely},
	kindPossibleSecret: {Secret, record.ConfidencePossible},
	kindCustom:         {Secret, record.ConfidencePossible},
	kindCard:           {Personal, record.ConfidenceConfirmed},
	kindCardCode:       {Personal, record.ConfidenceLikely},
	kindPossibleCard:   {Personal, record.ConfidencePossible},
	kindIBAN:           {Personal, record.ConfidenceConfirmed},
	kindSSN:            {Personal, record.ConfidenceLikely},
	kindNationalID:     {Personal, record.ConfidenceLikely},
	kindPossibleID:     {Personal, record.ConfidencePossible},
	kindUnscanned:      {Unscanned, record.ConfidencePossible},
}

func kindNamed(name string) (kind, bool) {
	if k, own := ownKinds[name]; own {
		return k, true
	}
	k, known := catalog().kinds[name]
	return k, known
}

func newHit(name string, value []byte, start, end int) Hit {
	k, _ := kindNamed(name)
	return Hit{Class: k.class, Kind: name, Confidence: k.confidence, Value: string(value), start: start, end: end}
}

// rank decides which of two overlapping hits names the place.
func (h *Hit) rank() int {
	rank := 0
	switch h.Confidence {
	case record.ConfidenceConfirmed:
		rank = 6
	case record.ConfidenceLikely:
		rank = 3
	}
	switch h.Kind {
	case kindCredential, kindPassword, kindPossibleSecret, kindAPIKey, kindWebhook, kindNationalID, kindPossibleID:
		return rank
	case kindBearer:
		return rank + 1
	}
	return rank + 2
}

const (
	hashDigits     = 12
	maxPlaceholder = 96
)

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\[REDACTED:[a-z0-9-]+):[0-9a-f]{12}\]`)
})

// WithoutHashes drops the keyed hashes from the placeholders in text, which
// is then the same under every key.
func WithoutHashes(text string) string {
	if !strings.Contains(text, wire.PlaceholderPrefix) {
		return text
	}
	return placeholderPattern().ReplaceAllString(text, "$1]")
}

// placeholderAt reads the placeholder that starts at text[at]. Its kind must
// be a known one, or a forged placeholder could shelter a secret.
func placeholderAt(text []byte, at int) (Hit, bool) {
	rest, found := bytes.CutPrefix(text[at:min(len(text), at+maxPlaceholder)], []byte(wire.PlaceholderPrefix))
	body, _, closed := bytes.Cut(rest, []byte("]"))
	name, digest, _ := bytes.Cut(body, []byte(":"))
	if _, known := kindNamed(string(name)); !found || !closed || !known || len(digest) != hashDigits || !hexDigits.all(digest) {
		return Hit{}, false
	}
	hit := newHit(string(name), nil, at, at+len(wire.PlaceholderPrefix)+len(body)+1)
	hit.Hash = string(digest)
	return hit, true
}
