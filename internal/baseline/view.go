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

func (v View) parts() (revision record.Revision, capabilities []string, identity string) {
	first, rest, _ := strings.Cut(string(v), "/")
	declared, identity, _ := strings.Cut(rest, "/")
	return record.Revision(first), strings.FieldsFunc(declared, func(r rune) bool { return r == ',' }), identity
}

func (v View) revision() record.Revision {
	revision, _, _ := strings.Cut(string(v), "/")
	return record.Revision(revision)
}

// outranks reports whether v is the same caller as other, with at least its capabilities.
func (v View) outranks(other View) bool {
	_, mine, identity := v.parts()
	_, theirs, otherIdentity := other.parts()
	return identity == otherIdentity && !slices.ContainsFunc(theirs, func(name string) bool { return !slices.Contains(mine, name) })
}

func unite(a, b []View) []View {
	all := slices.Concat(a, b)
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), maxViews)]
}
