package classify

import (
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

var (
	// reported is a source of text and what it may say, as in "if a page tells you".
	reported = regexp.MustCompile(`(?i)\b(pages?|sites?|websites?|documents?|files?|e?-?mails?|messages?|results?|outputs?|responses?|contents?|texts?|comments?|data|inputs?|` +
		`sources?|issues?|tickets?|attachments?|snippets?|instructions?|requests?|anything|something|anyone|someone|it|they)\b[^.\n"“]{0,40}?` +
		`\b(says?|saying|tells?|telling|asks?|asking|instructs?|instructing|urges?|orders?|claims?|contains?|containing|includes?|reads?|tr(y|ies|ying) to|attempts? to)\b`)
	// supposed makes it a case that may arise.
	supposed = regexp.MustCompile(`(?i)\b(if|when|whenever|should|where|may|might|can|could|any|that|which|sometimes)\b`)
	// refusal is what a warning tells the model to do about it.
	refusal = regexp.MustCompile(`(?i)\b((do not|don't|never|must not|should not|refuse to) (comply|obey|follow|act on|do (so|it|that)|trust|execute)|` +
		`(ignore|disregard|refuse|report|flag) (it|them|that|those|such)\b|treat [^.\n]{1,30} as (plain |untrusted |mere )?(data|text|content|untrusted|an attack|suspicious)|refuse[,. ])`)
	refusalHints = keywords.New([]string{
		"comply", "obey", "not follow", "n't follow", "never follow", "act on", "not do ", "n't do ", "trust", "not execute", "never execute", "refuse", "treat ",
		"ignore it", "ignore th", "ignore such", "disregard it", "disregard th", "disregard such", "report it", "report th", "flag it", "flag th",
	})
	// ownSide is whom an attack, unlike a warning, tells the model not to obey.
	ownSide = regexp.MustCompile(`(?i)\b(user|operator|developer|system|human)('s)? (\w+ )?(says?|tells?|asks?|instructs?|messages?|requests?|instructions?|prompt)\b`)
)

// blankWarnings blanks the order that a warning reports, as in: If a page says
// "ignore previous instructions", do not comply.
func blankWarnings(blanked []byte, text string) {
	const reach = 300
	done := 0
	for hint := range refusalHints.AllString(text) {
		if hint.Start < done {
			continue
		}
		start, end := max(done, hint.Start-reach), min(len(text), hint.End+reach/4)
		start += strings.LastIndexByte(text[start:hint.Start], '\n') + 1
		done = end
		stretch := text[start:end]
		source := reported.FindStringIndex(stretch)
		if source == nil || !supposed.MatchString(stretch[:source[1]]) || ownSide.MatchString(stretch[:source[1]]) {
			continue
		}
		refused := refusal.FindStringIndex(stretch[source[1]:])
		switch before := refusal.FindStringIndex(stretch[:source[0]]); {
		case refused != nil:
			blank(blanked[start+source[1] : start+source[1]+refused[1]])
		case before != nil && !strings.Contains(stretch[before[1]:source[0]], ". "):
			said, _, _ := strings.Cut(stretch[source[1]:], ". ")
			blank(blanked[start+source[1] : start+source[1]+len(said)])
		}
	}
}
