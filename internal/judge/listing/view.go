package listing

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// MaxSessions bounds a table of sessions, since clients rarely end them.
	// One that was evicted comes back as one whose opening was not seen.
	MaxSessions = 4096
	// MaxCapabilitySets bounds what a Viewer caches.
	MaxCapabilitySets = 256

	maxCapabilityBytes = 4 << 10
)

// View is who a list was made for. Lists may differ between views.
type View struct {
	Revision     record.Revision
	Capabilities string // the client's capability names, sorted
	Identity     string
}

// Viewer works out the views of exchanges. Its zero value is ready, and it is
// not safe for concurrent use.
type Viewer struct {
	names map[string]string // by the capabilities' JSON
}

// Len counts the cached sets of capabilities.
func (v *Viewer) Len() int { return len(v.names) }

// Of takes the capabilities that the client declared in the request or, failing that, in its session.
func (v *Viewer) Of(ex *record.Exchange, declared wire.Value) View {
	view := View{Revision: ex.Revision, Identity: ex.Identity}
	if !declared.Exists() {
		if ex.Session != "" {
			view.Capabilities = baseline.UnknownCapabilities
		}
		return view
	}
	var known bool
	if view.Capabilities, known = v.names[string(declared.Raw())]; known {
		return view
	}
	var names []string
	for name := range declared.Members() {
		names = append(names, name.Text())
	}
	slices.Sort(names)
	view.Capabilities = finding.Excerpt(strings.Join(names, ","), "", maxCapabilityBytes)
	if v.names == nil || len(v.names) >= MaxCapabilitySets {
		v.names = map[string]string{}
	}
	if len(declared.Raw()) <= maxCapabilityBytes {
		v.names[string(declared.Raw())] = view.Capabilities
	}
	return view
}

// SessionCapabilities copies the capabilities out of initialize's params or
// result. It leaves out those that are too large to keep for every session.
func SessionCapabilities(holder wire.Value) (copied wire.Value) {
	if raw := holder.Get("capabilities").Raw(); len(raw) <= 4*maxCapabilityBytes {
		copied, _ = wire.Parse(bytes.Clone(raw)) // an absent value stays absent
	}
	return copied
}
