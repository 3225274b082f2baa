package probe

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxInlineArguments is the longest JSON that a reproduce command spells out.
const maxInlineArguments = 2000

// AllFamilies is the Family of a Problem that only a whole scan shows again.
const AllFamilies = "*"

// NeedsOthers notes that a tool cannot be reached alone, so that its reproduce commands call the others too.
func (r *results) NeedsOthers(about About) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dependent[about] = true
}

// reproduce returns a command that runs one family again, on one tool if there
// is one. It never calls a tool that this scan could not.
func (r *results) reproduce(family string, about About, arguments string) string {
	config := r.config
	words := []string{"mcpvigil", "scan", "--seed", strconv.FormatUint(config.Seed, 10)}
	if family == AllFamilies {
		about = Server
	} else {
		words = append(words, "--only", cmp.Or(family, "listing"))
	}
	flag := func(name string, values ...string) {
		for _, value := range values {
			words = append(words, "--"+name+"="+value)
		}
	}
	if family != "" && about.Kind == record.KindTool && !r.dependent[about] && text.Line(about.Name) == about.Name && r.name(about) == about.Name {
		flag("tool", about.Name)
	} else {
		if config.Consent.Calls != configs.CallsNone || len(config.Consent.Only)+len(config.Consent.Also) == 0 {
			flag("calls", string(config.Consent.Calls))
		}
		flag("tool", config.Consent.Only...)
		flag("skip-tool", config.Consent.Skip...)
	}
	if arguments != "" && !strings.Contains(about.Name, "=") && r.Scrub(arguments, maxInlineArguments) == arguments {
		flag("arguments", about.Name+"="+arguments)
	} else if slices.Contains(config.ReplayWrites, about.Name) {
		flag("replay-writes", about.Name)
	}
	if config.Client.Revision != "" {
		flag("mcpspec", string(config.Client.Revision))
	}
	words = append(words, config.Invocation...)
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// shellWord quotes a word for a POSIX shell, on one line.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(text.Line(word), "'", `'\''`) + "'"
}
