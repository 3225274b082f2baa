// Package naming says which names users may give, and derives the ids of instances.
package naming

import (
	"errors"
	"regexp"
	"unicode/utf8"
)

// A name becomes a path segment, a file name and a metric label.
var targetName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// CheckTarget says why name cannot be a target's, if it cannot.
func CheckTarget(name string) error {
	if !targetName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return errors.New("a target's name has up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	}
	return nil
}

// TestTokenKinds lists the ways in which a test token can be unfit.
func TestTokenKinds() []string {
	return []string{"expired", "revoked", "wrong-audience", "wrong-scope", "no-permission"}
}
