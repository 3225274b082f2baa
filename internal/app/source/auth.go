package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/record"
)

var (
	unverifiedTLS = newPattern("rejectunauthorized tls_reject verify cert_none unverified", `["']?\brejectUnauthorized["']?\s*:\s*false\b|`+
		`process\.env\W{1,2}NODE_TLS_REJECT_UNAUTHORIZED\W{0,2}\s*=\s*["']?0|\bInsecureSkipVerify\s*[:=]\s*true\b|`+
		`\bverify(?:_ssl|_certs)?\s*=\s*False\b|=\s*(?:ssl\.)?CERT_NONE\b|\b_create_unverified_context\b`)
	// A branch, or a function whose name says so, makes it the operator's choice.
	optIn = regexp.MustCompile(`(?i)(^|\W)(if|elif|else|case|default|switch)\b|\s\?\s|^\s*[?:]\s|&&|insecure|unverified|no_?verify|` +
		`(skip|ignore|disable|allow)_?(tls|ssl|cert|verif|self)|ssl_?ignore`)
	// verify=False is also how a token is decoded without its key.
	connects = regexp.MustCompile(`(?i)requests|httpx|http|session|client|urllib|ssl|tls|cert|unauthorized|insecure|unverified|\.(get|post|put)\(`)
)

func checkUnverifiedTLS(p *pass) {
	for f, m := range p.find(unverifiedTLS) {
		line, _ := f.indent(f.lineOf(m.start))
		headers := f.headers(m.start)
		if !connects.MatchString(line + strings.Join(headers[:min(1, len(headers))], "")) {
			continue
		}
		found := problem{file: f, at: m.start, key: m.in(f.code), message: "TLS certificates are not verified"}
		if optIn.MatchString(f.before(m.start)) || strings.Contains(line, " else ") || slices.ContainsFunc(headers, optIn.MatchString) {
			found.severity, found.message = record.SeverityLow, "TLS verification can be switched off"
		}
		p.report(found)
	}
}

var (
	failureBranch = newPattern("catch except err", `\bcatch\s*(?:\([^)]*\))?\s*\{|^\s*except\b[^:]*:|\bif\s(?:.*;\s*)?err != nil \{`)
	condition     = newPattern("env auth key token secret dev debug", `\bif\s*\((.*?)\)\s*(?:\{|$|\breturn\b)|\bif\s+([^(].*?)\s*[:{]\s*(?:$|\breturn\b)`)

	grants = regexp.MustCompile(`^(?:return\s+)?(?:await\s+)?(?:next\(\s*\)|call_next\(|self\.app\(|\w+\.ServeHTTP\()|` +
		`^return\s+(?:[Tt]rue\b|\{\s*["']?(?:authenticated|authorized|allowed|valid)["']?\s*:\s*[Tt]rue)`)
	denies = regexp.MustCompile(`\b(?:40[13]|throw|raise|Unauthorized|Forbidden|StatusUnauthorized|StatusForbidden)\b`)

	function    = regexp.MustCompile(`^(?:export\s+|default\s+|async\s+|private\s+|public\s+|static\s+)*(?:def|function|func(?:\s*\([^)]*\))?|class|const|let|var)?\s*([\w$]+)\s*[(=:{]`)
	guardName   = regexp.MustCompile(`(?i)authenticat|authori[sz]|^auth$|auth_?(middleware|guard|check)|(require|check|verify|validate|ensure|with)_?(auth\b|auth_|token|api_?key|jwt|bearer|signature|permission|credential)|is_?valid_?(token|api_?key|key)|has_?permission`)
	notGuard    = regexp.MustCompile(`(?i)error|fail|need|should|skip|optional|expir|unauth|retry|refresh|revo[kc]|log_?out|config|enabled|url`)
	guardAction = regexp.MustCompile(`(?i)jwt\.?(verify|decode|parse)|(verify|validate)_?(access_?)?(token|jwt|api_?key)\(`)

	unsetSecret = regexp.MustCompile(`^(?:!|not )\s*(?:process\.env\.|os\.(?:getenv|environ\.get)\(["'])?([\w.]+)["')]*$|^(?:os\.Getenv\(")?([\w.]+)["')]* (?:===? (?:""|''|undefined)|is None)$`)
	serverHeld  = regexp.MustCompile(`(?:^|\.)[A-Z_]*(?:KEY|TOKEN|SECRET|PASSWORD)$|(?i:(expected|configured|config\.|settings\.|server).*(key|token|secret|password)$)`)
	devMode     = regexp.MustCompile(`(?i)["'](development|dev|local)["']|!==? ["']prod|(skip|disable|bypass|no)_?auth|auth_?(disabled|bypass)|\b(dev_?mode|debug|is_?dev)\b`)
)

// admits reports whether the block that a match opens lets a caller in.
func (f *file) admits(m match) bool {
	statements := f.body(m.start)
	header := m.in(f.code)
	inline := f.code[m.end:min(f.lineSpan(f.lineOf(m.start)).end, m.end+200)]
	if strings.HasSuffix(header, "return") {
		inline = "return" + inline
	}
	if inline = strings.TrimSpace(inline); inline != "" {
		statements = []string{inline}
	}
	return slices.ContainsFunc(statements, grants.MatchString) && !slices.ContainsFunc(statements, denies.MatchString)
}

// guardAround returns the name of the authentication check that holds an offset, if any.
func (f *file) guardAround(at int) string {
	for _, header := range f.headers(at) {
		name := function.FindStringSubmatch(header)
		switch {
		case name == nil || slices.Contains([]string{"if", "for", "while", "switch", "try", "else", "return", "dispatch", "__call__"}, name[1]):
		case guardName.MatchString(name[1]) && !notGuard.MatchString(name[1]):
			return name[1]
		default:
			return ""
		}
	}
	// A middleware is often anonymous.
	above := f.code[f.lines[max(0, f.lineOf(at)-8)]:at]
	if slices.ContainsFunc(f.headers(at), func(header string) bool { return strings.Contains(header, ".use(") }) && guardAction.MatchString(above) {
		return "a middleware"
	}
	return ""
}

func checkFailOpen(p *pass) {
	for f, m := range p.find(failureBranch) {
		if !f.admits(m) {
			continue
		}
		if guard := f.guardAround(m.end - 1); guard != "" {
			p.report(problem{file: f, at: m.end - 1, key: guard, message: guard + " lets the caller in when its check fails with an error"})
		}
	}
}

func checkBypass(p *pass) {
	for f, m := range p.find(condition) {
		found := problem{file: f, at: m.start}
		unset := unsetSecret.FindStringSubmatch(m.first())
		switch {
		case unset != nil && serverHeld.MatchString(unset[1]+unset[2]):
			found.key = "when " + unset[1] + unset[2] + " is not set"
		case devMode.MatchString(m.first()):
			found.key, found.severity = "in a development or bypass mode", record.SeverityLow
		default:
			continue
		}
		if guard := f.guardAround(m.start); guard != "" && f.admits(m) {
			found.message = guard + " lets every caller in " + found.key
			p.report(found)
		}
	}
}
