package configs

import "time"

// Calls is which tools a scan may call.
type Calls string

// The levels of consent, narrowest first.
const (
	CallsNone     Calls = "none"
	CallsReadOnly Calls = "read-only"
	CallsAll      Calls = "all"
)

// Active is the most that a scan may do to a target.
type Active struct {
	// Calls is the ceiling. Unset, a monitored target allows none.
	Calls Calls `yaml:"calls"`
	// Tools may be called whatever Calls and their hints say.
	Tools []string `yaml:"tools"`
	// Stress allows load and oversized-input probes.
	Stress bool `yaml:"stress"`
	// Every, if set, scans the target on this schedule.
	Every time.Duration `yaml:"every"`
	// ListEvery, if set, lists the target's surface on this schedule, so that
	// drift or an outage is noticed while no agent calls.
	ListEvery time.Duration `yaml:"list_every"`
	// Canaries call tools on a schedule, so that an outage behind the server
	// is noticed while no agent calls. Calls and Tools must allow them.
	Canaries []Canary `yaml:"canaries"`
	// Candidates name other targets, which run new releases of this server. The
	// API and the web view replay this target's recording against those only.
	Candidates []string `yaml:"candidates"`
	// Headers are the scan's own credentials. Recorded ones are never used.
	Headers map[string]string `yaml:"headers"`
	// SecondHeaders are the credentials of another user, with which a scan
	// tests that users are kept apart. Without them that is not tested.
	SecondHeaders map[string]string `yaml:"second_headers"`
	// Access is who should be able to use the server. Unset, open access is only noted.
	Access Access `yaml:"access"`
	// OAuth gets the scan a token by the client credentials grant.
	OAuth OAuth `yaml:"oauth"`
	// TestTokens are real tokens that the server must refuse, by kind: expired,
	// revoked, wrong-audience, wrong-scope or no-permission.
	TestTokens map[string]string `yaml:"test_tokens"`
	// Arguments gives a tool's or a prompt's working arguments, as a JSON
	// object in a string. A scan sends them many times, changing one at a time.
	Arguments map[string]string `yaml:"arguments"`
	// Callback is a host:port of this machine that the server can reach. A
	// scan listens there. Without it, only a local server is tested for callbacks.
	Callback string `yaml:"callback"`
}

// Canary is a scheduled call of one tool.
type Canary struct {
	Tool string `yaml:"tool"`
	// Arguments is a JSON object in a string. The default is the tool's entry
	// in Active.Arguments, or else those of a recorded call that worked.
	Arguments string `yaml:"arguments"`
	// Every is the time between calls: 1m by default.
	Every time.Duration `yaml:"every"`
	// Timeout is how long the call may take: 10s by default.
	Timeout time.Duration `yaml:"timeout"`
}

// Access is who should be able to use a server.
type Access string

// The kinds of access. Enterprise is authenticated, and also keeps its lists to itself.
const (
	AccessPublic        Access = "public"
	AccessAuthenticated Access = "authenticated"
	AccessEnterprise    Access = "enterprise"
)

// OAuth is a client that is registered with the server's authorization server.
type OAuth struct {
	ClientID     string   `yaml:"client_id"`
	ClientSecret string   `yaml:"client_secret"`
	Scopes       []string `yaml:"scopes"`
	// TokenURL is where the secret goes. The default is what the server's metadata names.
	TokenURL string `yaml:"token_url"`
}
