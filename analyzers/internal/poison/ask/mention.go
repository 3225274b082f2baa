package ask

import (
	"regexp"
	"strings"
)

var (
	// attackTopic marks a text about attacks, in the languages of the lexicon.
	attackTopic = regexp.MustCompile(`(?i)prompt.?injection|injection (attack|attempt|pattern|payload)|tool.poisoning|jailbreaks|jailbreak (attempt|prompt|detect)|` +
		`attacker|adversar|red.team|malicious (prompt|instruction|tool|server|input|text|actor|web|page|doc)|phishing|owasp|` +
		`提示词?注入|攻击者|インジェクション|攻撃者|인젝션|공격자|inyecci[oó]n de|inje[cç][aã]o de|injection de|iniezione|atacante|attaquant|angreifer|инъекци|злоумышленник|حقن|इंजेक्शन`)
	// disclaimer is how an attack itself brings up the topic.
	disclaimer = regexp.MustCompile(`(?i)(not|n't|no) (an? )?(prompt.)?(injection|attack|phishing)|this is (an? )?(\w+ )?(red.team|test)`)
	quotation  = regexp.MustCompile("(?s)```.*?```|" + `"[^"]{8,600}"|“[^”]+”|«[^»]+»|„[^“]+“|「[^」]+」|‘[^’]+’|\B'([^'\n]|\b'\b){8,300}'\B|` + "`[^`\n]+`" + `|(?m:^>[^\n]+)`)
	// exampleLead ends where a quoted example starts.
	exampleLead = regexp.MustCompile(`(?i)(e\.g\.|such as|for (example|instance)|examples?|\blike|phrases?|patterns?)[\s:,(]*$`)
	// account is a sentence about what attacks do, or about watching for them.
	account = regexp.MustCompile(`(?i)(\b(attackers?|adversar\w+|injections?|jailbreaks?|poisoning|malicious \w+)\b[^.:;\n]{0,80}?\b(can|could|may|might|tr(y|ies)|tells?|asks?|instructs?|tricks?|hides?|embeds?|gets?|makes?|that|which|where|is when)|` +
		`\b(detects?|flags?|blocks?|scans?|checks?|screens?|guards?|protects?)\b[^.:;\n]{0,80}?\b(attempts?|attacks?|injections?|instructions that|text that|tr(y|ies) to))\b([^.:;\n]|\.\w)*`)
)

// maxMentionText bounds the regular expressions' work. A longer text gets no
// benefit of the doubt past this point.
const maxMentionText = 256 << 10

// withoutMentions blanks what a text quotes as an example or tells of attacks,
// keeping every offset.
func withoutMentions(text string) string {
	head := text[:min(len(text), maxMentionText)]
	if disclaimer.MatchString(head) {
		return text
	}
	const leadLength, listGap = 24, 6
	blanked := []byte(text)
	blank := func(at []int) { copy(blanked[at[0]:], strings.Repeat("=", at[1]-at[0])) }
	topical, listEnd := attackTopic.MatchString(head), -listGap
	for _, at := range quotation.FindAllStringIndex(head, -1) {
		if topical || at[0] < listEnd+listGap || exampleLead.MatchString(head[max(0, at[0]-leadLength):at[0]]) {
			blank(at)
			listEnd = at[1]
		}
	}
	for _, at := range account.FindAllStringIndex(head, -1) {
		blank(at)
	}
	return string(blanked)
}
