package mcptest

import (
	"encoding/base64"
	"math/rand/v2"
)

// Secrets makes up credentials from a seed, so that none is written in the source.
type Secrets struct{ *rand.Rand }

// NewSecrets returns a maker whose values depend only on seed.
func NewSecrets(seed uint64) Secrets { return Secrets{rand.New(rand.NewPCG(seed, seed))} }

// From returns size random characters of alphabet.
func (s Secrets) From(alphabet string, size int) string {
	out := make([]byte, size)
	for i := range out {
		out[i] = alphabet[s.IntN(len(alphabet))]
	}
	return string(out)
}

// Key returns size random letters and digits, of which at least one is a digit.
func (s Secrets) Key(size int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	return s.From(alphabet, size/2) + s.From("0123456789", 1) + s.From(alphabet, size-size/2-1)
}

// Hex returns size hexadecimal digits.
func (s Secrets) Hex(size int) string { return s.From("0123456789abcdef", size) }

// GitHub returns a personal access token.
func (s Secrets) GitHub() string { return "ghp" + "_" + s.Key(36) }

// AWS returns an access key id.
func (s Secrets) AWS() string { return "AK" + "IA" + s.From("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16) }

// JWT returns a signed token.
func (s Secrets) JWT() string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"sub":"`+s.Key(12)+`"}`)) + "." + s.Key(43)
}

// PEM returns a private key.
func (s Secrets) PEM() string {
	const label = "PRIVATE KEY-----\n"
	return "-----BEGIN " + label + s.Key(64) + "\n" + s.Key(64) + "\n" + s.Key(22) + "==\n-----END " + label[:len(label)-1]
}

// Card returns a card number with a valid check digit.
func (s Secrets) Card() string {
	number, sum := "4539"+s.From("0123456789", 11), 0
	for i, c := range []byte(number) {
		d := int(c - '0')
		if i%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return number + string(rune('0'+(10-sum%10)%10))
}
