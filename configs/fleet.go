package configs

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/naming"
)

// Role is a daemon's part in a fleet.
type Role string

// A replica relays and judges traffic. A collector stores what the replicas saw.
const (
	RoleReplica   Role = "replica"
	RoleCollector Role = "collector"
)

// Fleet joins daemons through NATS JetStream. Without a Role a daemon stands alone.
type Fleet struct {
	// NATS is the broker's URL, or several with commas between them.
	NATS string `yaml:"nats"`
	Role Role   `yaml:"role"`
	// Name labels this member's exchanges and metrics. The default is the host
	// name with a suffix that the data folder keeps.
	Name string `yaml:"name"`
	// CredentialsFile is a NATS .creds file, or holds an NKey seed.
	CredentialsFile string    `yaml:"credentials_file"`
	TLS             ClientTLS `yaml:"tls"`
	// Key is the secret for the hashes in placeholders. Without it the members agree on a
	// random one, which the broker then holds.
	Key string `yaml:"key"`
	// Collect is a collector's share of the targets. The default is all of them.
	Collect []string `yaml:"collect"`
	// StreamSize and StreamReplicas apply when the stream is created. The default
	// number of replicas is 3 in a cluster, and else 1.
	StreamSize     Bytes `yaml:"stream_size"`
	StreamReplicas int   `yaml:"stream_replicas"`
}

func (p *problems) fleet(f Fleet) {
	if f.Role != "" {
		oneOf(p, "fleet.role", f.Role, RoleReplica, RoleCollector)
	}
	if f.Role != "" && f.NATS == "" {
		p.add("fleet.role", "a %s needs a broker; pass --nats URL, or set fleet.nats", f.Role)
	}
	for address := range strings.SplitSeq(f.NATS, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		// The address may hold a password, so it is not quoted.
		if parsed, err := url.Parse(address); f.NATS != "" &&
			(err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme)) {
			p.add("fleet.nats", "this is not a broker's address; write one like nats://127.0.0.1:4222 or tls://nats.example.com:4222")
		}
	}
	if f.Name != "" && naming.CheckTarget(f.Name) != nil {
		p.add("fleet.name", "a name has up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	}
	p.keyPair("fleet.tls", f.TLS.CertFile, f.TLS.KeyFile)
	if f.Key != "" && len(strings.TrimSpace(f.Key)) < 16 {
		p.add("fleet.key", "it is too short; use at least 16 random characters")
	}
	for i, name := range f.Collect {
		if err := naming.CheckTarget(name); err != nil {
			p.add("fleet.collect."+strconv.Itoa(i), "%v", err)
		}
	}
	if f.Role != "" {
		p.atLeast("fleet.stream_size", f.StreamSize, 64<<10)
	}
	if f.StreamReplicas < 0 || f.StreamReplicas > 5 {
		p.add("fleet.stream_replicas", "must be from 1 to 5")
	}
}
