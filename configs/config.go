// Package configs defines mcpvigil's settings and reads them strictly.
// mcpvigil.example.yaml shows every key with its default.
package configs

import (
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Config is everything that a config file can set.
type Config struct {
	// Listen is where agents connect.
	Listen string `yaml:"listen"`
	// AdminListen serves metrics, health checks, the API and the UI.
	AdminListen string `yaml:"admin_listen"`
	// ExternalURL is where people reach the admin listener, for the links in
	// alerts. The default is its own address.
	ExternalURL string `yaml:"external_url"`
	// ForwardListen, if set, also serves as an HTTP(S)_PROXY for the targets.
	ForwardListen string `yaml:"forward_listen"`
	// DataDir holds the recording, the findings and the baselines.
	DataDir string `yaml:"data_dir"`
	// TLS makes the agents' listeners speak HTTPS, and AdminTLS the admin listener.
	TLS      ServerTLS `yaml:"tls"`
	AdminTLS ServerTLS `yaml:"admin_tls"`
	// AdminTokens and AdminSSO let people use the API under their own names and roles.
	AdminTokens []AdminToken `yaml:"admin_tokens"`
	AdminSSO    AdminSSO     `yaml:"admin_sso"`
	// AllowedHosts are the names, besides localhost and IP addresses, that a
	// request's Host may carry. "*" allows any, and gives up the guard against DNS rebinding.
	AllowedHosts []string `yaml:"allowed_hosts"`
	// AllowedOrigins are the browser origins, besides loopback ones, that may call.
	AllowedOrigins []string `yaml:"allowed_origins"`
	// Tunnel lists the hosts that the forward proxy lets through unread.
	Tunnel []string `yaml:"tunnel"`
	// DrainTimeout is how long calls may take to finish at shutdown.
	DrainTimeout time.Duration `yaml:"drain_timeout"`
	// Enforce hides and refuses tools that are unapproved or poisoned, besides reporting them.
	Enforce bool `yaml:"enforce"`

	Limits    Limits    `yaml:"limits"`
	Recording Recording `yaml:"recording"`
	Rules     Rules     `yaml:"rules"`
	Fleet     Fleet     `yaml:"fleet"`
	OTLP      OTLP      `yaml:"otlp"`

	Targets map[string]Target `yaml:"targets"`
}

// ServerTLS names a listener's certificate and key, as PEM files.
type ServerTLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Limits bound the memory that traffic can take.
type Limits struct {
	// Analysis is the largest message that is judged and recorded. A larger
	// one is still delivered whole, and counted.
	Analysis Bytes `yaml:"analysis"`
	// Request is the hard limit on a request body. A larger one is refused.
	Request Bytes `yaml:"request"`
	// Queue is how much traffic may wait for analysis and the disk.
	Queue Bytes `yaml:"queue"`
	// Connections is how many HTTP requests and streams may be open at once.
	// Fewer are allowed where the limit on open files is too low for them.
	Connections int `yaml:"connections"`
	// Memory is the budget of a daemon or a wrapper, which bounds the queues and the messages
	// in flight. Zero takes it from GOMEMLIMIT or the container's limit.
	Memory Bytes `yaml:"memory"`
}

// Capture is how much of an exchange is stored.
type Capture string

// The kinds of capture. Rules see whole messages under both.
const (
	CaptureFull     Capture = "full"
	CaptureMetadata Capture = "metadata"
)

// Recording caps what is stored.
type Recording struct {
	Capture Capture       `yaml:"capture"`
	MaxSize Bytes         `yaml:"max_size"`
	MaxAge  time.Duration `yaml:"max_age"`
	// SpoolSize caps the spool of each wrapper.
	SpoolSize Bytes `yaml:"spool_size"`
	// FindingsQuiet is how long a finding about an event stays open without recurring.
	FindingsQuiet time.Duration `yaml:"findings_quiet"`
}

// Default returns the settings that hold where a file and the flags are silent.
func Default() Config {
	return Config{
		Listen:       "127.0.0.1:8470",
		AdminListen:  "127.0.0.1:8471",
		DrainTimeout: 25 * time.Second,
		Limits:       Limits{Analysis: 8 << 20, Request: 256 << 20, Queue: 128 << 20, Connections: 20_000},
		Fleet:        Fleet{StreamSize: 4 << 30},
		Recording: Recording{
			Capture: CaptureFull, MaxSize: 1 << 30, MaxAge: 7 * 24 * time.Hour,
			SpoolSize: 64 << 20, FindingsQuiet: 24 * time.Hour,
		},
	}
}

// Rules adapts the rule catalogue.
type Rules struct {
	// Disable switches rules off, by id or as "family/*".
	Disable  []string                   `yaml:"disable"`
	Severity map[string]record.Severity `yaml:"severity"`
	Custom   []TextRule                 `yaml:"custom"`
	// Redact lists regular expressions whose matches are treated as secrets and
	// never stored. If one has a group, only its first group is removed.
	Redact []string `yaml:"redact,omitempty"`
}

// TextRule is a user's own rule: a regular expression on strings.
type TextRule struct {
	ID          string          `yaml:"id"` // family/readable-name
	Pattern     string          `yaml:"pattern"`
	In          []Place         `yaml:"in"` // default: everywhere
	Severity    record.Severity `yaml:"severity"`
	Message     string          `yaml:"message"`
	Remediation string          `yaml:"remediation"`
}

// Place is where a TextRule looks.
type Place string

// The places.
const (
	InDefinitions Place = "definitions"
	InRequests    Place = "requests"
	InResults     Place = "results"
)

// Disabled reports whether a rule is switched off.
func (r Rules) Disabled(ruleID string) bool {
	family := record.Rule{ID: ruleID}.Family() + "/*"
	return slices.Contains(r.Disable, ruleID) || slices.Contains(r.Disable, family)
}
