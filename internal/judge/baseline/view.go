package baseline

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

// maxViews bounds the views that are remembered for one definition or one kind.
const maxViews = 64

// UnknownCapabilities marks the view of a session whose opening was not seen.
// Its client may have declared anything, so it is not one that declared nothing.
const UnknownCapabilities = "unknown"

// View is who a list was made for, written as revision/capabilities/identity.
type View string

var plainPart = regexp.MustCompile(`^[\w.,:-]{0,120}$`)

// NewView takes the client's sorted capability names, joined by commas, and a
// keyed hash of its identity. An odd or long part is replaced by its hash.
func NewView(revision record.Revision, capabilities, identity string) View {
	parts := []string{string(revision), strings.ReplaceAll(capabilities, "/", ":"), identity}
	for i, part := range parts {
		if !plainPart.MatchString(part) {
			parts[i] = fmt.Sprintf("%.6x", sha256.Sum256([]byte(part)))
		}
	}
	return View(strings.Join(parts, "/"))
}

func (v View) capabilities() []string {
	_, rest, _ := strings.Cut(string(v), "/")
	declared, _, _ := strings.Cut(rest, "/")
	return strings.FieldsFunc(declared, func(r rune) bool { return r == ',' })
}

func (v View) identity() string { return string(v[strings.LastIndexByte(string(v), '/')+1:]) }

func (v View) revision() record.Revision {
	revision, _, _ := strings.Cut(string(v), "/")
	return record.Revision(revision)
}

// outranks reports whether v can do what other can. Nearly every client offers
// roots, and servers rarely list by it, so that one does not count.
func (v View) outranks(other View) bool {
	mine := append(v.capabilities(), "roots", UnknownCapabilities)
	return !slices.ContainsFunc(other.capabilities(), func(name string) bool { return !slices.Contains(mine, name) })
}

func unite(a, b []View) []View {
	all := slices.Concat(a, b)
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), maxViews)]
}
