package args

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
)

var (
	// bareHost knows only the common endings, as most others are those of files too.
	bareHost = regexp.MustCompile(`(?i)^(?://|git@)?(?:localhost|(?:\d{1,3}\.){3}\d{1,3}|\[?[0-9a-f]{0,4}::[0-9a-f:]*\d\]?|www\.[\w.-]+|` +
		`(?:[\w-]+\.)+(?:com|net|org|io|dev|ai|co|gov|edu|info|cloud|internal|local|lan|corp|uk|de|cn|eu))(?:$|[:/])`)
	saysID = regexp.MustCompile(`(?i)\b(?:id|identifier|index)\b`)
)

// NamesAddress reports whether a server might connect to what a text names.
func NamesAddress(text string) bool {
	return strings.Contains(text, "://") || bareHost.MatchString(text)
}

func hasWord(name, words string) bool {
	known := strings.Fields(words)
	return slices.ContainsFunc(intent.Words(name), func(word string) bool {
		return slices.Contains(known, word) || slices.Contains(known, strings.TrimSuffix(word, "s"))
	})
}

// isFilter reports whether a field narrows what a tool acts on, so that less of it means more.
func isFilter(name string) bool {
	// "if_match" is a precondition, which a made-up value never meets.
	return !hasWord(name, "if") && hasWord(name, "filter query where condition criteria pattern prefix glob regex match selector search")
}

// namesThing reports whether a made-up value in the field keeps a tool away from all that is real.
func namesThing(name string, shape Shape) bool {
	switch kind := shape.Type(); {
	case len(shape.Choices()) > 0, kind == "boolean", hasWord(name, "reason comment message confirm confirmation"):
		return false
	case kind == "integer", kind == "number":
		return RoleOf(name, shape) == ID
	}
	return RoleOf(name, shape) != Secret
}

// needs reports whether an optional member must be given all the same. Left out,
// it would fall back on a third party's address, a long wait, or everything.
// Unbounded is set if nothing else says what the tool is to act on.
func (g *Generator) needs(name string, member Shape, unbounded bool) bool {
	role, preset := RoleOf(name, member), member.Get("default").Exists()
	if preset && (role.IsAddress() || role == Duration) {
		return true
	}
	return g.Risk != Reads && namesThing(name, member) && (unbounded || isFilter(name) || (preset && (role.IsPath() || role == ID)))
}

// picksRow reports whether a number may choose a real thing, as "issue" does for close_issue.
func (g *Generator) picksRow(name string, shape Shape) bool {
	words := intent.Words(name)
	return g.Risk != Reads && shape.Type() == "integer" && (hasWord(name, "index idx row") || saysID.MatchString(shape.Get("description").Text()) ||
		(len(words) == 1 && hasWord(g.Tool, words[0]) && !hasWord(name, "count limit size amount")))
}

// SafeChoices returns the choices without those that ask to destroy, unless there are no others.
func (s Shape) SafeChoices(risk Risk) []any {
	mild := slices.DeleteFunc(s.Choices(), func(choice any) bool {
		text, _ := choice.(string)
		return intent.Of(text, "").Stated.Any(intent.Destroys) || (risk != Reads && hasWord(text, "all everything"))
	})
	if len(mild) == 0 {
		return s.Choices()
	}
	return mild
}

// HasRiskyDefault reports whether leaving the field out would have the server use an address or a wait of its own.
func (f Field) HasRiskyDefault() bool {
	return (f.Role.IsAddress() || f.Role == Duration) && f.Shape.Get("default").Exists()
}
