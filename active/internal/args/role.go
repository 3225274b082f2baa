package args

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
)

// Role is what a field's name, format and description say that it holds.
type Role int

// The roles that change what may be sent.
const (
	Plain Role = iota
	URL
	Host
	Port
	File
	Folder
	ID
	Duration
	Secret
)

var roleWords = []struct {
	role  Role
	words string
}{
	{URL, "url uri href link endpoint webhook callback website"},
	{Host, "host hostname domain ip server"},
	{Port, "port"},
	{Folder, "dir directory directories folder cwd workdir root"},
	{File, "path file filename filepath pathname"},
	{ID, "id uuid guid pid number no key ref sku"},
	{Duration, "duration timeout delay wait sleep interval second ms milli millisecond minute step"},
	{Secret, "token password passphrase secret apikey credential authorization"},
}

var (
	saysURL  = regexp.MustCompile(`(?i)^\W*(the |an? )?(\w+ ){0,2}(urls?|uris?|web address)\b`)
	saysPath = regexp.MustCompile(`(?i)\b(file ?name|file ?path|path (to|of)|name of the file|relative (path|to)|absolute path)\b`)
	isURL    = regexp.MustCompile(`(?i)^(https?|wss?|ftp)://`)
)

// RoleOf judges a field by the last word of its name, and then by its schema.
func RoleOf(name string, shape Shape) Role {
	if len(shape.Choices()) > 0 {
		return Plain
	}
	format, description := shape.Get("format").Text(), shape.Get("description").Text()
	if slices.Contains([]string{"uri", "url", "iri"}, format) || isURL.MatchString(shape.Get("default").Text()) {
		return URL
	}
	if slices.Contains([]string{"hostname", "idn-hostname", "ipv4", "ipv6"}, format) || bareHost.MatchString(shape.Get("default").Text()) {
		return Host
	}
	if words := intent.Words(name); len(words) > 0 {
		last := words[len(words)-1]
		if last == "key" && slices.ContainsFunc(words, func(word string) bool { return word == "api" || word == "access" || word == "secret" }) {
			return Secret
		}
		// Only a count of steps says how long something takes.
		if last == "step" || (last == "steps" && shape.Type() != "integer" && shape.Type() != "number") {
			return Plain
		}
		for _, entry := range roleWords {
			if known := strings.Fields(entry.words); slices.Contains(known, last) || slices.Contains(known, strings.TrimSuffix(last, "s")) {
				return entry.role
			}
		}
	}
	switch {
	case saysURL.MatchString(description):
		return URL
	case saysPath.MatchString(description):
		return File
	}
	return Plain
}

// IsAddress reports whether the field says where the server should connect.
func (r Role) IsAddress() bool { return r == URL || r == Host || r == Port }

// IsPath reports whether the field names a file or a folder.
func (r Role) IsPath() bool { return r == File || r == Folder }
