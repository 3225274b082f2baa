package configs

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Target is one MCP server. It has either a URL or a Command.
type Target struct {
	URL string `yaml:"url"`
	// Transport may be "sse" for a server that speaks only HTTP+SSE. Relaying
	// needs no hint; a scan uses it instead of detecting the transport.
	Transport record.Transport `yaml:"transport"`
	// Headers are set on every request to the server, the agents' included.
	Headers map[string]string `yaml:"headers"`
	TLS     ClientTLS         `yaml:"tls"`

	Command  []string          `yaml:"command"`
	Env      map[string]string `yaml:"env"`
	Dir      string            `yaml:"cwd"`
	Children Children          `yaml:"children"`

	// InheritEnv, if false, leaves the command only Env and what programs need
	// in order to start, such as PATH and HOME.
	InheritEnv *bool `yaml:"inherit_env"`

	// Host serves the target for this host name, and Listen on its own
	// address, both at the server's own paths rather than under /NAME.
	Host   string `yaml:"host"`
	Listen string `yaml:"listen"`
	// Paths are further path prefixes to forward.
	Paths []string `yaml:"paths"`
	// PreserveHost sends the agent's Host header rather than the server's own.
	PreserveHost bool `yaml:"preserve_host"`
	// FollowRedirects follows a 307 or 308 within the server, rather than relaying it.
	FollowRedirects bool `yaml:"follow_redirects"`
	// RewriteResource puts our address into OAuth resource metadata. Tokens
	// then name us as their audience, which the server has to accept.
	RewriteResource bool `yaml:"rewrite_resource"`
	// KeepAlive, if set, sends an SSE comment when a stream opens and whenever
	// it has been quiet this long, for load balancers that cut idle streams.
	KeepAlive time.Duration `yaml:"keepalive"`
	// IdentityHeader names the header that says who is calling. The default is
	// the subject of a JWT, else the credential.
	IdentityHeader string `yaml:"identity_header"`
	// Identities says whether callers are recorded by name. The default is only as a keyed hash.
	Identities Identities `yaml:"identities"`
	// Capture, if set, overrides Recording.Capture for this target.
	Capture Capture `yaml:"capture"`
	// Content says whose text the server returns, for the rules that follow values
	// from results into calls. The default is to go by each tool's openWorldHint.
	Content Content `yaml:"content"`

	// Enforce, if set, overrides the config's own Enforce for this target.
	Enforce *bool `yaml:"enforce"`
	// Tools and MaskSecrets take effect when they are set, with or without Enforce.
	Tools ToolLists `yaml:"tools"`
	// MaskSecrets replaces the secrets in results before the agent gets them.
	MaskSecrets bool `yaml:"mask_secrets"`

	Drift  Drift  `yaml:"drift"`
	Active Active `yaml:"active"`

	// Source is the file and line that define the target, for error messages.
	Source string `yaml:"-"`
}

// Identities is how a target's callers are recorded.
type Identities string

// The values of Target.Identities.
const (
	// IdentitiesHash records a keyed hash, which a search by name still finds.
	IdentitiesHash Identities = "hash"
	// IdentitiesClear also records the identity header's value or the JWT's subject, but never a credential.
	IdentitiesClear Identities = "clear"
)

// Content is whose text a server returns.
type Content string

// The values of Target.Content.
const (
	// ContentUntrusted may have been written by anyone, as web pages are.
	ContentUntrusted Content = "untrusted"
	// ContentPrivate is the user's own, and should not go where untrusted text points.
	ContentPrivate Content = "private"
)

// ToolLists limit the tools that agents see and call. A * in a name stands for anything.
type ToolLists struct {
	// Allow, unless it is nil, blocks every tool that it does not name.
	Allow []string `yaml:"allow"`
	// Deny overrides Allow, and ignores case.
	Deny []string `yaml:"deny"`
}

// Enforces reports whether a target's unapproved and poisoned tools are blocked.
func (c Config) Enforces(target string) bool {
	if own := c.Targets[target].Enforce; own != nil {
		return *own
	}
	return c.Enforce
}

// ClientTLS is how a server is verified and how we prove ourselves to it.
// Verification cannot be switched off.
type ClientTLS struct {
	CAFile     string `yaml:"ca_file"`
	CertFile   string `yaml:"cert_file"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name"`
}

// Children bounds the processes of a command target. Zero means the default.
type Children struct {
	Max         int           `yaml:"max"`
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

// Drift tunes the comparison with the baseline.
type Drift struct {
	// Ignore lists fields that vary by design, as paths in which * stands for
	// one step: /tools/*/description, /server/serverInfo/version.
	Ignore []string `yaml:"ignore"`
}
