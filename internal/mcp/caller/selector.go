package caller

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	anonymousName = "@anonymous"
	wrappersName  = "@stdio"
	maxWho        = 16 << 10
)

// String is what a person gives to Select to get this caller.
func (id ID) String() string {
	switch {
	case id.Basis == Anonymous:
		return anonymousName
	case id.Basis != Wrappers:
		return id.Key
	case id.Key == "":
		return wrappersName
	}
	return wrappersName + "/" + id.Key
}

// Selector lists the recorded values that may stand for one caller. An empty one selects everybody.
type Selector []string

// Select reads how a person names a caller: a recorded hash, an ID's String, the
// identity header's value, a JWT's subject alone or after its issuer and a space,
// or a credential. hash is the data folder's keyed hash.
func Select(who string, hash func(string) string) (Selector, error) {
	who = strings.TrimSpace(who)
	if who == "" || len(who) > maxWho || !utf8.ValidString(who) || strings.ContainsFunc(who, unicode.IsControl) {
		return nil, errors.New("this is not a user; write a name like alice@example.com, a JWT's subject, or a recorded hash like 3fa9c01b77de")
	}
	spellings := []string{who, "Bearer " + who}
	// Older recordings hold a JWT's subject only together with its issuer.
	withIssuer := func(issuer, subject string) {
		spellings = append(spellings, issuer+"\x00\""+subject+`"`, issuer+"\x00"+subject)
	}
	withIssuer("", who)
	if issuer, subject, found := strings.Cut(who, " "); found {
		withIssuer(issuer, subject)
	}
	if issuer, subject := subjectOf(who); subject.Given() {
		spellings = append(spellings, issuer+"\x00"+wire.IDKey(subject))
	}
	selector := Selector{who}
	for _, spelling := range spellings {
		selector = append(selector, hash(Digest(spelling)))
	}
	return selector, nil
}

// Matches reports whether an analysed exchange is the caller's.
func (s Selector) Matches(ex *record.Exchange) bool {
	return len(s) == 0 || slices.Contains(s, Of(ex).String()) || slices.Contains(s, ex.Subject) || s.Given() == ex.Session
}

// Given is what the selector was made from, which alone can be a session's hash.
func (s Selector) Given() string { return s[0] }
