package clientsetup

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// A config holds credentials of every make, many of which no rule knows by
// shape. A wrong guess here costs one needless variable, so names count too.
var (
	filePath = regexp.MustCompile(`^(~?/|\.\.?[/\\]|[A-Za-z]:[/\\])`)
	scheme   = regexp.MustCompile(`(?i)^(bearer|basic|token|bot)( +|$)`)

	userInfo   = regexp.MustCompile(`://(?:[^/@:\s]*:([^\s]+)|([^/@:\s]{16,}))@`)
	assignment = regexp.MustCompile(`([\w.-]+)\\?["']?(?:=|: ?| +)`)
	assigned   = regexp.MustCompile(`(?i)^(?:\\?["'](?:(?:bearer|basic|token) +)?([^"'\\]+)|(?:(?:bearer|basic|token) +)?([^\s"'&;]+))`)
	word       = regexp.MustCompile(`[\w+=.~-]{16,}`)
	random     = regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	digest     = regexp.MustCompile(`(sha256:|[@#])$`)

	redactor = sync.OnceValue(func() *redact.Redactor { return redact.New([]byte(rand.Text())) })
)

// secret is a credential within a text, and the name that it goes by there.
type secret struct {
	start, end int
	name       string
}

// findSecrets returns the credentials in the value of a setting, in order and apart.
func findSecrets(name, text string) []secret {
	if redact.MayBeSecretName(name) && !isHarmless(text) {
		return []secret{{len(scheme.FindString(text)), len(text), name}}
	}
	var found []secret
	add := func(start, end int, name string) {
		overlaps := func(other secret) bool { return start < other.end && other.start < end }
		if !slices.ContainsFunc(found, overlaps) {
			found = append(found, secret{start, end, name})
		}
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		add(0, len(text), "key")
	}
	for _, at := range userInfo.FindAllStringSubmatchIndex(text, -1) {
		add(max(at[2], at[4]), max(at[3], at[5]), "password")
	}
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		key, rest := text[at[2]:at[3]], text[at[1]:]
		// Only a flag takes its value after a bare space.
		if spaced := text[at[3]] == ' '; !redact.MayBeSecretName(key) || spaced && key[0] != '-' {
			continue
		}
		if value := assigned.FindStringSubmatchIndex(rest); value != nil {
			if start, end := max(value[2], value[4]), max(value[3], value[5]); !isHarmless(rest[start:end]) {
				add(at[1]+start, at[1]+end, key)
			}
		}
	}
	for _, at := range word.FindAllStringIndex(text, -1) {
		candidate := text[at[0]:at[1]]
		looksRandom := isRandom(candidate) && !filePath.MatchString(text) && !digest.MatchString(text[:at[0]])
		if looksRandom || redactor().Secrets(candidate) != candidate {
			add(at[0], at[1], "secret")
		}
	}
	slices.SortFunc(found, func(a, b secret) int { return a.start - b.start })
	return found
}

func isHarmless(value string) bool {
	value = value[len(scheme.FindString(value)):]
	_, notSwitch := strconv.ParseBool(value)
	return value == "" || notSwitch == nil || strings.HasPrefix(value, "${") || strings.HasPrefix(value, "--") ||
		filePath.MatchString(value) && !isRandom(value)
}

func isRandom(text string) bool {
	return slices.ContainsFunc(random.FindAllString(text, -1), func(run string) bool {
		return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	})
}

// replaceSecrets returns text with each credential, and the text around them, rewritten.
func replaceSecrets(name, text string, plain func(string) string, hidden func(secret) string) string {
	var rewritten strings.Builder
	from := 0
	for _, found := range findSecrets(name, text) {
		rewritten.WriteString(plain(text[from:found.start]) + hidden(found))
		from = found.end
	}
	return rewritten.String() + plain(text[from:])
}

// flagBefore returns the flag whose value is the word at index, if any.
func flagBefore(words []clientconfig.Value, index int) string {
	if index == 0 {
		return ""
	}
	if flag := words[index-1].String(); strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") {
		return flag
	}
	return ""
}

// masked is a value as it may be shown.
func masked(name string, value clientconfig.Value) string {
	return replaceSecrets(name, value.String(), strings.Clone, func(secret) string { return "***" })
}

func maskedCommand(words []clientconfig.Value) string {
	shown := make([]string, len(words))
	for i, word := range words {
		shown[i] = masked(flagBefore(words, i), word)
	}
	return joinWords(shown)
}

func joinWords(words []string) string {
	shown := slices.Clone(words)
	for i, word := range shown {
		if word == "" || strings.ContainsAny(word, " \t") {
			shown[i] = `"` + word + `"`
		}
	}
	return strings.Join(shown, " ")
}
