package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

// secret is a place where the redactor sees a credential.
type secret struct {
	span
	hit redact.Hit
}

// findSecrets returns every place of each, in order.
func (f *file) findSecrets() (secrets []secret) {
	const maxValues, maxPlaces = 2000, 20
	_, hits := redact.New(nil).MessageSecrets([]byte(f.text))
	seen := map[string]bool{}
	for _, hit := range hits {
		value := hit.Value
		if !strings.Contains(f.text, value) { // It is written with escapes.
			value = strings.Trim(string(hit.At.Raw()), `"`)
		}
		if value == "" || seen[value] {
			continue
		}
		if seen[value] = true; len(seen) > maxValues {
			secrets = append(secrets, secret{span{0, len(f.text)}, redact.Hit{Class: redact.Unscanned}})
			break
		}
		for from, places := 0, 0; places < maxPlaces; places++ {
			at := strings.Index(f.text[from:], value)
			if at < 0 {
				break
			}
			from += at + len(value)
			secrets = append(secrets, secret{span{from - len(value), from}, hit})
		}
	}
	slices.SortFunc(secrets, func(a, b secret) int { return a.start - b.start })
	return secrets
}

var (
	// These kinds rest on a label rather than on a vendor's format.
	labelledKinds = []string{"credential", "password", "possible-secret", "url-password", "url-token", "cookie", "bearer-token", "basic-auth"}
	// What stands before a sample value, or before a key that ships in every copy by design.
	harmless = regexp.MustCompile(`(?i)public_?\w*(key|token)|publishable|anon_?key|example|sample|dummy|fake|placeholder|mock|\be\.g\.`)
	// Services whose keys for search and for usage reports are of that kind.
	publicKeyService = regexp.MustCompile(`(?i)posthog|segment\b|sentry|algolia|index_?name|analytics|telemetry|measurement|write_?key`)
	placeholderValue = regexp.MustCompile(`(?i)example|xxxx|your[_-]|change[_-]?me|\.\.\.|1234567|abcdef|[${<%]`)
	// Words, and names of variables and headers.
	plainWords = regexp.MustCompile(`^[A-Za-z_./:@ -]*\d{0,2}[A-Za-z_./:@ -]*$`)
	prose      = regexp.MustCompile(`(?i)\.(mdx?|rst|txt)$`)
)

func checkSecrets(p *pass) {
	for _, f := range p.files {
		ordinals := map[string]int{}
		for _, s := range f.secrets() {
			if s.hit.Class == redact.Unscanned {
				p.notReached(f.path + " was too costly to search")
				continue
			}
			severity := f.secretSeverity(s)
			if severity == "" {
				continue
			}
			// The value must not enter the id, even hashed.
			if ordinals[s.hit.Value] == 0 {
				ordinals[s.hit.Value] = len(ordinals) + 1
			}
			found := problem{
				file: f, at: s.start, key: fmt.Sprint(s.hit.Kind, ordinals[s.hit.Value]), severity: severity,
				message: fmt.Sprintf("a secret (%s) is written into %s", s.hit.Kind, f.path),
			}
			if severity == record.SeverityLow {
				found.confidence, found.message = record.ConfidencePossible, found.message+"; it may be a sample, or public by design"
			}
			p.report(found)
		}
	}
}

// secretSeverity rates a match. It is empty if the match is not a credential.
func (f *file) secretSeverity(s secret) record.Severity {
	value, labelled := s.hit.Value, slices.Contains(labelledKinds, s.hit.Kind)
	illustrates := f.auxiliary || prose.MatchString(f.path)
	switch {
	case slices.ContainsFunc(f.libraries, func(library span) bool { return library.holds(s.start) }):
		return ""
	case labelled && (illustrates || placeholderValue.MatchString(value) || plainWords.MatchString(value) && len(value) < 40 || strings.ContainsAny(value, " \n")):
		return ""
	case labelled && f.language != notCode && (!f.inString(s.start) || f.code[s.start] == ' '):
		return ""
	case illustrates, s.hit.Confidence == record.ConfidencePossible, placeholderValue.MatchString(value) && len(value) < 200,
		harmless.MatchString(f.text[max(f.lines[max(0, f.lineOf(s.start)-1)], s.start-200):s.start]):
		return record.SeverityLow
	case labelled && publicKeyService.MatchString(f.path+f.text[max(0, s.start-60):min(len(f.text), s.end+60)]):
		return record.SeverityLow
	case labelled || s.hit.Confidence != record.ConfidenceConfirmed:
		return record.SeverityMedium
	}
	return record.SeverityHigh
}

var defaultSecret = newPattern("env", `(?:process\.env(?:\.|\[["'])(\w+)["'\]]*\s*(?:\|\||\?\?)|`+
	`(?i:\b(?:environ\.get|\w*getenv\w*|envOr\w*))\(\s*["'](\w+)["']\s*(?:,|\)\s*(?:or\b|,)))\s*(?:default=)?["']([^"']+)["']`)

var (
	secretVariable = regexp.MustCompile(`(?:^|_)(?:SECRET|PASSWORD|TOKEN|(?:API|SECRET|SIGNING|ENCRYPTION|PRIVATE|ADMIN|MASTER)_?KEY)$`)
	// Secrets that protect this server, as opposed to credentials for another.
	guardVariable = regexp.MustCompile(`JWT|SESSION|SIGNING|COOKIE|ENCRYPTION|WEBHOOK|ADMIN|MASTER|^(?:MCP_|SERVER_)?(?:AUTH_|API_|BEARER_)?(?:SECRET|SECRET_KEY|TOKEN|KEY)$`)
	noValue       = regexp.MustCompile(`(?i)^(true|false|none|null|undefined|unset|missing|unknown|[01])$|[ <]|^your|not.?set`)
)

func checkDefaultSecrets(p *pass) {
	for f, m := range p.find(defaultSecret) {
		name, value := m.first(), m.groups[2]
		if !secretVariable.MatchString(name) || noValue.MatchString(value) {
			continue
		}
		found := problem{
			file: f, at: m.start, key: name, evidence: f.text[m.start:m.end-len(value)-1] + "***" + f.text[m.end-1:m.end],
			message: name + " falls back to a value that anyone with the source can read",
		}
		if !guardVariable.MatchString(name) {
			found.severity = record.SeverityLow
		}
		p.report(found)
	}
}
