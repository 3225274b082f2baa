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

// Qualifiers are written among a view's capabilities. No client can declare one, as NewView admits no plus sign.
const (
	inSession = "+in-session" // the session had listed or called before
	newClient = "+new-client" // no such client had listed before
	emptyList = "+empty-list"

	// startsEmpty has a presence of its own once a kind's first list was empty.
	startsEmpty View = "/" + emptyList + "/"
)

func (v View) withCapabilities(capabilities []string) View {
	return View(string(v.revision()) + "/" + strings.Join(capabilities, ",") + "/" + v.identity())
}

func (v View) with(qualifier string) View {
	return v.withCapabilities(append(v.capabilities(), qualifier))
}

func (v View) without(qualifier string) View {
	return v.withCapabilities(slices.DeleteFunc(v.capabilities(), func(name string) bool { return name == qualifier }))
}

func (v View) has(qualifier string) bool { return slices.Contains(v.capabilities(), qualifier) }

// declared returns the capabilities that the client is known to have.
func (v View) declared() []string {
	return slices.DeleteFunc(v.capabilities(), func(name string) bool { return name == UnknownCapabilities || name[0] == '+' })
}

// within reports whether other is a client of the same revision that can do all that v can.
func (v View) within(other View) bool {
	theirs := other.declared()
	return v.revision() == other.revision() && !slices.ContainsFunc(v.declared(), func(name string) bool { return !slices.Contains(theirs, name) })
}

// Describe puts a view in words, as in "a 2025-11-25 client with sampling, caller 3fa9".
func (v View) Describe() string {
	described := strings.Join(strings.Fields("a "+string(v.revision())+" client"), " ")
	if declared := v.declared(); len(declared) > 0 {
		described += " with " + strings.Join(declared, "+")
	}
	if v.identity() != "" {
		described += ", caller " + v.identity()
	}
	if v.has(inSession) {
		described += ", partway through a session"
	}
	return described
}
