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
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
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
	// HiddenTools counts those that enforcement holds for review, and BlockedTools names those that an operator has blocked.
	HiddenTools  int      `json:"hidden_tools,omitempty"`
	BlockedTools []string `json:"blocked_tools,omitempty"`

	// Loss is left out unless some traffic was lost in the last day.
	Loss *record.Loss `json:"loss,omitempty"`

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
	targets, all := []Target{}, m.overview("")
	for _, name := range m.targetNames() {
		targets = append(targets, m.assessed(name, all))
	}
	return targets
}

// Target describes one target.
func (m *Monitor) Target(name string) (Target, error) {
	if err := m.CheckTarget(name); err != nil {
		return Target{}, err
	}
	return m.assessed(name, m.overview(name)), nil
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

// overview is what the store says of all targets, read once for all of them.
type overview struct {
	open   map[string][]record.Finding
	losses map[string]record.Loss
}

// overview leaves out the findings of other targets, if one is named.
func (m *Monitor) overview(only string) overview {
	all := overview{map[string][]record.Finding{}, m.store.Losses(time.Now())}
	m.store.EachOpen(func(f *record.Finding) {
		if only == "" || only == f.Target {
			all.open[f.Target] = append(all.open[f.Target], *f)
		}
	})
	return all
}

// assessed is describe with the trust level, for which it may have to survey the recording.
func (m *Monitor) assessed(name string, all overview) Target {
	target := m.describe(name, all)
	m.describeBlocks(&target)
	if seen, err := m.survey(name, false); err == nil {
		target.TrustLevel = seen.level(target, all.open[name])
	}
	return target
}

// describe reads only memory.
func (m *Monitor) describe(name string, all overview) Target {
	target := Target{Name: name, Findings: map[record.Severity]int{}}
	if config, configured := m.Config().Targets[name]; configured && m.live != nil {
		target.Address = redact.Address(config.URL, config.Command)
		target.Ceiling = &Ceiling{cmp.Or(config.Active.Calls, configs.CallsNone), config.Active.Tools, config.Active.Stress}
	}
	m.describeHealth(&target)
	if run := m.runningScan(name); run != nil {
		target.RunningScan = run.id
	}
	for i := range all.open[name] {
		if finding := &all.open[name][i]; finding.Waiver != nil {
			target.Waived++
		} else {
			target.Findings[finding.Severity]++
		}
	}
	scans, _ := m.store.Scans(name) // listing the targets has reported any error
	if at := slices.IndexFunc(scans, state.Scan.Whole); at >= 0 {
		target.LastScan = scans[at].Finished
	}
	loss := all.losses[name]
	if m.live != nil {
		queued := m.live.pipeline.Unjudged(name)
		loss.Exchanges, loss.Unjudged = loss.Exchanges+queued, loss.Unjudged+queued
	}
	if loss.Unjudged+loss.Unrecorded > 0 {
		target.Loss = &loss
	}
	return target
}
