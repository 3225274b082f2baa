package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/assess"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// Target is the state of one monitored server.
type Target struct {
	Name string `json:"name"`
	// Address is the URL or command, with secrets masked. It and Up are left
	// out for a target that the daemon does not relay, such as a wrapper's.
	Address string `json:"address,omitempty"`
	// Up is whether the server can be reached, and is also left out until that has been tried.
	Up           *bool                `json:"up,omitempty"`
	State        TargetState          `json:"state"`
	FailingTools []record.FailingTool `json:"failing_tools,omitempty"`
	Canaries     []Canary             `json:"canaries,omitempty"`
	// Enforced is set if this daemon blocks the target's unapproved and poisoned tools.
	Enforced bool `json:"enforced"`

	// TrustLevel is left out until something has been tested.
	TrustLevel record.TrustLevel `json:"trust_level,omitempty"`
	// Findings counts the open ones that are not waived, by severity.
	Findings map[record.Severity]int `json:"findings"`
	Waived   int                     `json:"waived"`

	Ceiling     *Ceiling  `json:"ceiling,omitempty"` // left out if the daemon cannot scan the target
	RunningScan string    `json:"running_scan,omitempty"`
	LastScan    time.Time `json:"last_scan,omitzero"` // the end of the last whole one
}

// Ceiling is the most that a scan may do to a target.
type Ceiling struct {
	Calls  configs.Calls `json:"calls"`
	Tools  []string      `json:"tools,omitempty"`
	Stress bool          `json:"stress"`
}

// Targets describes the configured targets and all that have stored data, in order of name.
func (m *Monitor) Targets() []Target {
	targets := []Target{}
	for _, name := range m.targetNames() {
		targets = append(targets, m.describe(name))
	}
	return targets
}

// Target describes one target.
func (m *Monitor) Target(name string) (Target, error) {
	if err := m.CheckTarget(name); err != nil {
		return Target{}, err
	}
	return m.describe(name), nil
}

func (m *Monitor) targetNames() []string {
	names := slices.AppendSeq(m.store.Targets(), maps.Keys(m.Config().Targets))
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckTarget fails with ErrNotFound, and a hint, unless the target is known.
func (m *Monitor) CheckTarget(name string) error {
	names := m.targetNames()
	if slices.Contains(names, name) {
		return nil
	}
	if _, err := os.Stat(baseline.Path(m.dir, name)); err == nil && naming.CheckTarget(name) == nil {
		return nil
	}
	hint := "this data folder has none yet"
	if len(names) > 0 {
		hint = text.Hint(name, names)
	}
	return kindError{ErrNotFound, fmt.Sprintf("no target is named %q; %s", name, hint)}
}

func (m *Monitor) describe(name string) Target {
	target := Target{Name: name, Findings: map[record.Severity]int{}}
	if config, configured := m.Config().Targets[name]; configured && m.live != nil {
		target.Address = redact.Address(config.URL, config.Command)
		target.Ceiling = &Ceiling{cmp.Or(config.Active.Calls, configs.CallsNone), config.Active.Tools, config.Active.Stress}
	}
	m.describeHealth(&target)
	if run := m.runningScan(name); run != nil {
		target.RunningScan = run.id
	}
	findings, err := m.store.Findings(storage.FindingQuery{Target: name})
	if err != nil {
		m.logger.Warn("cannot read the findings", "target", name, "error", err)
		return target
	}
	for _, finding := range findings {
		if finding.Waiver != nil {
			target.Waived++
		} else {
			target.Findings[finding.Severity]++
		}
	}
	if seen, err := m.survey(name, false); err == nil {
		target.LastScan = seen.lastScan
		if result := seen.result(target, findings); assess.Tested(result) {
			target.TrustLevel = result.Trust.Level
		}
	}
	return target
}
