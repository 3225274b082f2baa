package configs

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/record"
)

func (p *problems) targets(targets map[string]Target) {
	owners := map[[2]string]string{}
	claim := func(name, what, value, key string) {
		slot := [2]string{what, strings.ToLower(value)}
		if other, taken := owners[slot]; taken && value != "" && !strings.HasSuffix(value, ":0") {
			p.add(key, "the %s %q already belongs to the target %q", what, value, other)
		}
		owners[slot] = name
	}
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		target, key := targets[name], "targets."+name
		if err := naming.CheckTarget(name); err != nil {
			p.add(key, "%v", err)
		}
		claim(name, "name", name, key)
		claim(name, "host", target.Host, key+".host")
		claim(name, "address", target.Listen, key+".listen")
		p.target(key, target)
		p.active(key+".active", target.Active)
		for i, candidate := range target.Active.Candidates {
			if _, found := targets[candidate]; !found {
				p.add(key+".active.candidates."+strconv.Itoa(i), "no target is named %q; add one for the new release", candidate)
			}
		}
	}
}

func (p *problems) target(key string, target Target) {
	switch hasCommand := len(target.Command) > 0; {
	case target.URL == "" && !hasCommand:
		p.add(key, "needs a url or a command")
	case target.URL != "" && hasCommand:
		p.add(key, "has both a url and a command; keep one")
	case hasCommand && target.Command[0] == "":
		p.add(key+".command", "the program's name is empty")
	case !hasCommand:
		p.serverURL(key+".url", target.URL)
	}
	if target.Transport != "" {
		oneOf(p, key+".transport", target.Transport, record.TransportHTTP, record.TransportSSE, record.TransportStdio)
	}
	if target.Transport == record.TransportStdio && target.URL != "" {
		p.add(key+".transport", "stdio goes with a command, not with a url")
	} else if target.Transport == record.TransportSSE && len(target.Command) > 0 {
		p.add(key+".transport", "a command is served over Streamable HTTP only; leave this out")
	}
	oneOf(p, key+".identities", cmp.Or(target.Identities, IdentitiesHash), IdentitiesHash, IdentitiesClear)
	oneOf(p, key+".capture", cmp.Or(target.Capture, CaptureFull), CaptureFull, CaptureMetadata)
	if target.Content != "" {
		oneOf(p, key+".content", target.Content, ContentUntrusted, ContentPrivate)
	}
	if target.Listen != "" {
		p.address(key+".listen", target.Listen)
	}
	if strings.Contains(target.Host, "/") {
		p.add(key+".host", "%q is not a host name; write one like mcp.example.com", target.Host)
	}
	p.keyPair(key+".tls", target.TLS.CertFile, target.TLS.KeyFile)
	p.headers(key+".headers", target.Headers)
	p.rooted(key+".paths", target.Paths, "/files")
	p.rooted(key+".drift.ignore", target.Drift.Ignore, "/tools/*/description")
	if target.Children.Max < 0 {
		p.add(key+".children.max", "cannot be negative")
	}
}

// serverURL never quotes the address, which may hold a credential.
func (p *problems) serverURL(key, address string) {
	const example = "write one like http://127.0.0.1:3000/mcp"
	parsed, err := url.Parse(address)
	switch {
	case !strings.Contains(address, "://"):
		p.add(key, "the URL does not start with http:// or https://; %s", example)
	case strings.TrimSpace(address) != address:
		p.add(key, "the URL begins or ends with a space")
	case err != nil:
		p.add(key, "the URL's host, port or escapes cannot be read; %s", example)
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		p.add(key, "the URL's scheme %q is neither http nor https; %s", parsed.Scheme, example)
	case parsed.Hostname() == "":
		p.add(key, "the URL has no host; %s", example)
	case parsed.Port() != "":
		if port, err := strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
			p.add(key, "the URL's port %s is not between 1 and 65535", parsed.Port())
		}
	}
}

func (p *problems) headers(key string, headers map[string]string) {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			p.add(key+"."+name, "this is not a header name")
		} else if !httpguts.ValidHeaderFieldValue(value) {
			p.add(key+"."+name, "the value holds a line break or a control character")
		}
	}
}

func (p *problems) rooted(key string, paths []string, example string) {
	for i, path := range paths {
		if !strings.HasPrefix(path, "/") {
			p.add(key+"."+strconv.Itoa(i), "%q does not start with a slash; write one like %s", path, example)
		}
	}
}

func (p *problems) canaries(activeKey string, active Active) {
	for i, canary := range active.Canaries {
		key := activeKey + ".canaries." + strconv.Itoa(i)
		switch {
		case canary.Tool == "":
			p.add(key, "needs a tool")
		case slices.ContainsFunc(active.Canaries[:i], func(other Canary) bool { return other.Tool == canary.Tool }):
			p.add(key+".tool", "%q already has a canary", canary.Tool)
		case (active.Calls == "" || active.Calls == CallsNone) && !slices.Contains(active.Tools, canary.Tool):
			p.add(key+".tool", "calling %q is more than the target allows; set %s.calls to read-only, or name the tool in %[2]s.tools", canary.Tool, activeKey)
		}
		if given := strings.TrimSpace(canary.Arguments); canary.Arguments != "" && (!strings.HasPrefix(given, "{") || !json.Valid([]byte(given))) {
			p.add(key+".arguments", `this is not a JSON object; write one in quotes, like '{"id": "A-1"}'`)
		}
		if canary.Every != 0 && canary.Every < time.Second {
			p.add(key+".every", "must be at least 1s")
		}
		if canary.Timeout < 0 || canary.Timeout > 10*time.Minute {
			p.add(key+".timeout", "must be between 0 and 10m")
		}
	}
}

func (p *problems) active(key string, active Active) {
	if active.Calls != "" {
		oneOf(p, key+".calls", active.Calls, CallsNone, CallsReadOnly, CallsAll)
	}
	if active.Every > 0 && active.Every < time.Second {
		p.add(key+".every", "must be at least 1s")
	}
	if active.ListEvery > 0 && active.ListEvery < time.Second {
		p.add(key+".list_every", "must be at least 1s")
	}
	p.canaries(key, active)
	p.headers(key+".headers", active.Headers)
	p.headers(key+".second_headers", active.SecondHeaders)
	if active.Access != "" {
		oneOf(p, key+".access", active.Access, AccessPublic, AccessAuthenticated, AccessEnterprise)
	}
	if oauth := active.OAuth; oauth.ClientID == "" && (oauth.ClientSecret != "" || oauth.TokenURL != "") {
		p.add(key+".oauth", "needs a client_id")
	}
	for kind := range active.TestTokens {
		oneOf(p, key+".test_tokens."+kind, kind, naming.TestTokenKinds()...)
	}
}
