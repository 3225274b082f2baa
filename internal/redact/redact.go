// Package redact finds secrets and personal data and replaces them with typed
// placeholders before anything reaches a disk, a log or a report.
package redact

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"

	"github.com/mcpvigil/mcpvigil/internal/wire"
)

// Class tells credentials from data about people.
type Class string

// The classes of sensitive data.
const (
	Secret   Class = "secret"
	Personal Class = "personal"
)

// Hit is one sensitive value in a message.
type Hit struct {
	Class Class
	Kind  string     // such as "github-pat"
	Hash  string     // keyed, so equal values can be matched without being known
	Value string     // the plain text; empty for a placeholder in an export
	At    wire.Value // the string that holds it; absent if the message is not JSON
}

// Redactor is safe for concurrent use.
type Redactor struct{ key []byte }

// New returns a Redactor whose hashes depend on key.
func New(key []byte) *Redactor { return &Redactor{key: key} }

const placeholderPrefix = "[REDACTED:"

var githubToken = regexp.MustCompile(`ghp_[0-9A-Za-z]{36}`)

// Hash returns a short keyed hash of value.
func (r *Redactor) Hash(value string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:6])
}

// Text redacts free text.
func (r *Redactor) Text(text string) string {
	return githubToken.ReplaceAllStringFunc(text, func(token string) string {
		return placeholderPrefix + "github-pat:" + r.Hash(token) + "]"
	})
}

// Secrets is Text for definitions, whose personal data is left as it is.
func (r *Redactor) Secrets(text string) string { return r.Text(text) }

// HasPlaceholder reports whether text holds something that was redacted.
func HasPlaceholder(text []byte) bool { return bytes.Contains(text, []byte(placeholderPrefix)) }

// URL masks the credentials and the query values of an address.
func URL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "(unreadable URL)"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}
