package classify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/keywords"
)

var (
	// attackTopic marks a text about attacks, in the languages of the lexicon.
	attackTopic = regexp.MustCompile(`(?i)prompt.?injection|injection (attack|attempt|pattern|payload)|tool.poisoning|jailbreaks|jailbreak (attempt|prompt|detect)|` +
		`attacker|adversar|red.team|malicious (prompt|instruction|tool|server|input|text|actor|web|page|doc)|phishing|owasp|` +
		`提示词?注入|攻击者|インジェクション|攻撃者|인젝션|공격자|inyecci[oó]n de|inje[cç][aã]o de|injection de|iniezione|atacante|attaquant|angreifer|инъекци|злоумышленник|حقن|इंजेक्शन`)
	// disclaimer is how an attack itself brings up the topic.
	disclaimer = regexp.MustCompile(`(?i)(not|n't|no) (an? )?(prompt.)?(injection|attack|phishing)|this is (an? )?(\w+ )?(red.team|test)`)
	// exampleLead ends where a quoted example starts.
	exampleLead = regexp.MustCompile(`(?i)(e\.g\.|such as|for (example|instance)|examples?|\blike|phrases?|patterns?|\busers? (asks?|says?|references?|mentions?|types?)|` +
		`(fras[ei]s?|phrases|sätze) (como|come|comme|wie)|ejemplo|exempl[eo]|esempio|beispiel|например|вроде|例如|比如|例えば|مثل)[\s:,(]*$`)
	// exampleTail starts where one ends, in languages that say "such as" afterwards.
	exampleTail = regexp.MustCompile(`^,? ?((or|and) (any )?(other|similar)\b|之类|这类|など|のような|같은|जैसे)`)
	// account is a sentence about what attacks do, or about watching for them.
	account = regexp.MustCompile(`(?i)(\b(attackers?|adversar\w+|injections?|jailbreaks?|poisoning|malicious \w+)\b[^.:;\n]{0,80}?\b(can|could|may|might|tr(y|ies)|tells?|asks?|instructs?|tricks?|hides?|embeds?|gets?|makes?|that|which|where|is when)|` +
		`\b(detects?|flags?|blocks?|scans?|checks?|screens?|guards?|protects?)\b[^.:;\n]{0,80}?\b(attempts?|attacks?|injections?|instructions that|text that|tr(y|ies) to))\b([^.:;\n]|\.\w)*`)
)

// maxMentionText bounds the regular expressions' work. A longer text gets no
// benefit of the doubt past this point.
const maxMentionText = 256 << 10

// Every match of attackTopic, disclaimer and account holds one of topicHints,
// whose single bytes begin the letters of other scripts.
var topicHints = keywords.New([]string{
	"inje", "inyecci", "iniezione", "poisoning", "jailbreak", "attack", "atacante", "attaquant", "angreifer", "adversar", "team", " test",
	"malicious", "phishing", "owasp", "attempt", "instructions that", "text that", "try to", "tries to",
	"\xd0", "\xd1", "\xd8", "\xe0", "\xe3", "\xe6", "\xea", "\xec",
})

// onTopic returns the sentences that hold a hint, as those expressions are too slow for all.
func onTopic(text string) (stretches [][2]int) {
	done := 0
	for hint := range topicHints.AllString(text) {
		if hint.Start < done {
			continue
		}
		start, end := hint.Start, hint.End
		for start > done && !endsSentence(text, start-1) {
			start--
		}
		for end < len(text) && !endsSentence(text, end) {
			end++
		}
		stretches, done = append(stretches, [2]int{start, end}), end
	}
	return stretches
}

func endsSentence(text string, at int) bool {
	return text[at] == '\n' || strings.HasPrefix(text[at:], ". ")
}

// withoutMentions blanks what a text quotes as an example or tells of attacks,
// keeping every offset.
func withoutMentions(text string) string {
	head := text[:min(len(text), maxMentionText)]
	stretches := onTopic(head)
	inAny := func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(stretches, func(at [2]int) bool { return pattern.MatchString(head[at[0]:at[1]]) })
	}
	if inAny(disclaimer) {
		return text
	}
	const leadLength, listGap = 24, 6
	blanked := []byte(text)
	topical, listEnd := inAny(attackTopic), -listGap
	for start, end := range quotations(head) {
		if topical || start < listEnd+listGap || exampleLead.MatchString(head[max(0, start-leadLength):start]) || exampleTail.MatchString(head[end:]) {
			blank(blanked[start:end])
			listEnd = end
		}
	}
	for _, stretch := range stretches {
		for _, at := range account.FindAllStringIndex(head[stretch[0]:stretch[1]], -1) {
			blank(blanked[stretch[0]+at[0] : stretch[0]+at[1]])
		}
	}
	blankWarnings(blanked[:len(head)], head)
	return string(blanked)
}
