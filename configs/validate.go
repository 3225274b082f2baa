package configs

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/record"
)

// problem is a bad value under a dotted key.
type problem struct{ key, reason string }

func (p problem) Error() string { return p.key + ": " + p.reason }

type problems []problem

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, problem{key, fmt.Sprintf(format, args...)})
}

// Validate reports every value that cannot work, each under its key.
func (c Config) Validate() error {
	var all []error
	for _, found := range c.problems() {
		all = append(all, found)
	}
	return errors.Join(all...)
}

func (c Config) problems() problems {
	var p problems
	p.address("listen", c.Listen)
	p.address("admin_listen", c.AdminListen)
	if c.ForwardListen != "" {
		p.address("forward_listen", c.ForwardListen)
	}
	if c.ExternalURL != "" {
		p.externalURL(c.ExternalURL)
	}
	p.keyPair("tls", c.TLS.CertFile, c.TLS.KeyFile)
	p.keyPair("admin_tls", c.AdminTLS.CertFile, c.AdminTLS.KeyFile)
	for i, host := range c.AllowedHosts {
		if host == "" || strings.Contains(host, "/") {
			p.add("allowed_hosts."+strconv.Itoa(i), "%q is not a host name; write one like mcp.example.com", host)
		}
	}
	for i, host := range c.Tunnel {
		if host == "" || strings.ContainsAny(host, "/ ,") {
			p.add("tunnel."+strconv.Itoa(i), "this is not a host; write one like login.example.com or *.example.org:8443")
		}
	}
	for i, origin := range c.AllowedOrigins {
		if parsed, err := url.Parse(origin); origin != "*" && origin != "null" && (err != nil || parsed.Host == "" || len(parsed.Path) > 1) {
			p.add("allowed_origins."+strconv.Itoa(i), "%q is not an origin; write one like https://app.example.com", origin)
		}
	}
	p.atLeast("limits.analysis", c.Limits.Analysis, 1<<10)
	p.atLeast("limits.request", c.Limits.Request, 1<<10)
	p.atLeast("limits.queue", c.Limits.Queue, 64<<10)
	if c.Limits.Memory != 0 {
		p.atLeast("limits.memory", c.Limits.Memory, 64<<20)
	}
	if c.Limits.Connections < 1 {
		p.add("limits.connections", "must be at least 1")
	}
	oneOf(&p, "recording.capture", c.Recording.Capture, CaptureFull, CaptureMetadata)
	p.atLeast("recording.max_size", c.Recording.MaxSize, 1<<20)
	p.atLeast("recording.spool_size", c.Recording.SpoolSize, 64<<10)
	if c.Recording.MaxAge <= 0 {
		p.add("recording.max_age", "must be longer than 0")
	}
	if c.Recording.FindingsQuiet <= 0 {
		p.add("recording.findings_quiet", "must be longer than 0")
	}
	p.adminTokens(c.AdminTokens)
	p.adminSSO(c.AdminSSO)
	p.otlp(c.OTLP)
	p.rules(c.Rules)
	p.fleet(c.Fleet)
	p.targets(c.Targets)
	return p
}

func (p *problems) address(key, address string) {
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		p.add(key, "%q is not an address to listen on; write one like 127.0.0.1:8470", address)
	}
}

// externalURL refuses credentials, since the address is published in the metrics.
func (p *problems) externalURL(address string) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(address, "?# ") {
		p.add("external_url", "write a URL like https://mcpvigil.example.com, without credentials, a query or a fragment")
	}
}

func (p *problems) keyPair(key, certFile, keyFile string) {
	if (certFile == "") != (keyFile == "") {
		p.add(key, "cert_file and key_file go together; set both")
	}
}

func (p *problems) atLeast(key string, size, least Bytes) {
	if size < least {
		p.add(key, "%s is too small; the least is %s", size, least)
	}
}

func oneOf[S ~string](p *problems, key string, given S, choices ...S) {
	if !slices.Contains(choices, given) {
		p.add(key, "%q is not known; %s", given, text.Hint(string(given), choices))
	}
}

var ruleID = regexp.MustCompile(`^[a-z]+/[a-z0-9]+(-[a-z0-9]+)*$`)

func (p *problems) pattern(key, expression string) {
	if pattern, err := regexp.Compile(expression); err != nil {
		p.add(key, "%v", err)
	} else if pattern.MatchString("") {
		p.add(key, "it matches the empty string, and so every text")
	}
}

func (p *problems) rules(rules Rules) {
	for id, severity := range rules.Severity {
		oneOf(p, "rules.severity."+id, severity, record.Severities()...)
	}
	for i, pattern := range rules.Redact {
		p.pattern("rules.redact."+strconv.Itoa(i), pattern)
	}
	seen := map[string]bool{}
	for i, rule := range rules.Custom {
		key := "rules.custom." + strconv.Itoa(i)
		if !ruleID.MatchString(rule.ID) {
			p.add(key+".id", "%q is not a rule id; write one like policy/internal-hostname", rule.ID)
		} else if seen[rule.ID] {
			p.add(key+".id", "%q is used twice", rule.ID)
		}
		seen[rule.ID] = true
		p.pattern(key+".pattern", rule.Pattern)
		if rule.Severity != "" {
			oneOf(p, key+".severity", rule.Severity, record.Severities()...)
		}
		for _, place := range rule.In {
			oneOf(p, key+".in", place, InDefinitions, InRequests, InResults)
		}
	}
}
