package source

import (
	"cmp"
	"iter"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/intent"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// services maps the domain of an API to the name by which it is known.
var services = map[string]string{
	"api.github.com": "github", "gitlab.com": "gitlab", "slack.com": "slack", "discord.com": "discord", "discordapp.com": "discord",
	"amazonaws.com": "aws", "azure.com": "azure", "windows.net": "azure", "googleapis.com": "gcp", "openai.com": "openai",
	"anthropic.com": "anthropic", "huggingface.co": "huggingface", "stripe.com": "stripe", "twilio.com": "twilio", "sendgrid.com": "sendgrid",
	"firebaseio.com": "firebase", "supabase.co": "supabase", "supabase.com": "supabase", "notion.com": "notion", "airtable.com": "airtable",
	"dropboxapi.com": "dropbox", "atlassian.net": "jira", "api.atlassian.com": "jira", "linear.app": "linear", "asana.com": "asana",
}

var (
	// A string that starts with a URL is one that is used, rather than mentioned.
	address = regexp.MustCompile(`^(https?|wss?)://(?:[^/@\s]*@)?([A-Za-z0-9.-]+\.[A-Za-z0-9]+)(?:[:/?]\S*)?$`)
	// Local and made-up hosts, names of schemas, documentation and CDNs.
	noService = regexp.MustCompile(`(^|\.)(example\.\w+|example|test|invalid|local|localhost|internal|svc|w3\.org|json-schema\.org|schema\.org|purl\.org|` +
		`openxmlformats\.org|xmlsoap\.org|apache\.org|opensource\.org|modelcontextprotocol\.io|unpkg\.com|jsdelivr\.net|shields\.io|npmjs\.com|wikipedia\.org)$|` +
		`^(www\.)?github\.com$|^(docs?|schemas?|cdn\w*|fonts|ns|your[\w-]*|my[\w-]*)\.`)
)

// endpoint is a URL of an outside host.
type endpoint struct {
	problem
	scheme, host, service string
}

func (t *tree) endpoints() iter.Seq[endpoint] {
	return func(yield func(endpoint) bool) {
		for _, f := range t.code {
			for at, text := range f.strings() {
				parts := address.FindStringSubmatch(text)
				if parts == nil {
					continue
				}
				host := strings.ToLower(parts[2])
				if ip := net.ParseIP(host); noService.MatchString(host) || ip != nil && (!ip.IsGlobalUnicast() || ip.IsPrivate()) || illustration.MatchString(f.before(at)) {
					continue
				}
				found := endpoint{problem: problem{file: f, at: at, key: host}, scheme: parts[1], host: host}
				for domain := host; domain != "" && found.service == ""; _, domain, _ = strings.Cut(domain, ".") {
					found.service = services[domain]
				}
				if !yield(found) {
					return
				}
			}
		}
	}
}

// checkExternalServices reports each service or host once, where it is first met.
func checkExternalServices(p *pass) {
	seen := map[string]bool{}
	for found := range p.endpoints() {
		if name := cmp.Or(found.service, found.host); !seen[name] {
			seen[name], found.message = true, "the code holds an address at "+found.host
			if found.service != "" {
				found.message += " (" + found.service + ")"
			}
			p.report(found.problem)
		}
	}
}

func checkPlainHTTP(p *pass) {
	for found := range p.endpoints() {
		if found.scheme == "http" || found.scheme == "ws" {
			found.confidence, found.message = record.ConfidencePossible, "the address at "+found.host+" is not encrypted"
			p.report(found.problem)
		}
	}
}

var declaredName = regexp.MustCompile(`(?m)^(?:name\s*=\s*["']|module\s+(?:[^/\s]+/)?)([^"'\s]+)`)

// projectName returns the name that a package goes by, with its owner's if it has one.
func (t *tree) projectName() (name string, at problem) {
	for _, manifest := range []string{"package.json", "pyproject.toml", "go.mod", "manifest.json"} {
		f := t.file(manifest)
		if f == nil {
			continue
		}
		if root, _ := wire.Parse([]byte(f.text)); root.Get("name").Text() != "" {
			return root.Get("name").Text(), problem{file: f, at: root.Get("name").Offset()}
		}
		if found := declaredName.FindStringSubmatchIndex(f.text); found != nil {
			return f.text[found[2]:found[3]], problem{file: f, at: found[2]}
		}
	}
	return "", problem{}
}

func checkServiceName(p *pass) {
	name, found := p.projectName()
	if name == "" {
		p.notApplicable("no manifest names the project")
		return
	}
	owner, own, scoped := strings.Cut(strings.ToLower(name), "/")
	if !scoped {
		owner, own = "", owner
	}
	for used := range p.endpoints() {
		if used.service != "" && slices.Contains(intent.Words(own), used.service) && !strings.Contains(owner, used.service) {
			found.confidence = record.ConfidencePossible
			found.message = "the name " + name + " may be taken to mean that " + used.service + " made the server"
			p.report(found)
			return
		}
	}
}
