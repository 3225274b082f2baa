package enforce

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/mcpvigil/mcpvigil/configs"
)

// toolLists matches names against a target's allow and deny lists.
type toolLists struct {
	allowed, denied *regexp.Regexp // nil if there is no such list
}

func newToolLists(lists configs.ToolLists) (l toolLists) {
	if lists.Allow != nil {
		l.allowed = anyOf("s", lists.Allow)
	}
	if len(lists.Deny) > 0 {
		l.denied = anyOf("si", lists.Deny)
	}
	return l
}

func anyOf(flags string, patterns []string) *regexp.Regexp {
	quoted := make([]string, len(patterns))
	for i, pattern := range patterns {
		quoted[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\ufffd")), `\*`, ".*")
	}
	return regexp.MustCompile("(?" + flags + ")^(?:" + strings.Join(quoted, "|") + ")$")
}

// allow reads the deny list as a lenient server would read a name.
func (l toolLists) allow(name string) bool {
	bare, _, _ := strings.Cut(name, "\x00")
	bare = strings.TrimFunc(bare, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return (l.allowed == nil || (name != "" && l.allowed.MatchString(name))) &&
		(l.denied == nil || (!l.denied.MatchString(name) && !l.denied.MatchString(bare)))
}
