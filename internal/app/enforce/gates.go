// Package enforce decides what is blocked: tools that the config denies, tools
// and instructions that differ from the baseline or are poisoned, and secrets
// in results. It works on the data folder's files alone, so that the daemon,
// replicas and wrappers agree, and it refuses whatever it cannot judge.
package enforce

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"sync/atomic"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// Gates holds the gate of each target that needs one.
type Gates struct {
	// Trackers are the process's, shared with its analysis. They are required.
	Trackers *baseline.Trackers
	// Settle, if set, is asked before a first listing is delivered. It reports
	// whether the baseline's file now holds what a fleet has settled on.
	Settle func() bool

	inForce atomic.Pointer[gateSet]
}

// gateSet holds gates by target. A removed target keeps its gate, for the
// requests that were routed to it and the streams that are still open.
type gateSet struct{ configured, removed map[string]*gate }

// settings is all that a gate's decisions depend on.
type settings struct {
	dataDir, target string
	enforce, mask   bool
	tools           configs.ToolLists
	drift           configs.Drift
	rules           configs.Rules
	key             []byte // a fleet may replace it
}

// Prepare builds the gates of a config whose DataDir is set. Calling apply puts them in force.
func (g *Gates) Prepare(config configs.Config, logger *slog.Logger) (apply func(), err error) {
	fresh := map[string]*gate{}
	var warnings []func()
	for name, target := range config.Targets {
		if !Needed(config, name) {
			continue
		}
		key, err := datadir.Key(config.DataDir)
		if err != nil {
			return nil, fmt.Errorf("target %q cannot be enforced: %w", name, err)
		}
		wanted := settings{config.DataDir, name, config.Enforces(name), target.MaskSecrets, target.Tools, target.Drift, config.Rules, key}
		if fresh[name] = g.current(name); fresh[name] != nil && reflect.DeepEqual(fresh[name].settings, wanted) {
			continue
		}
		if fresh[name], err = newGate(wanted, g, logger.With("target", name)); err != nil {
			return nil, fmt.Errorf("target %q cannot be enforced: %w", name, err)
		}
		for _, warning := range Unmatched(config.DataDir, name, target.Tools) {
			warnings = append(warnings, func() { logger.Warn(warning, "target", name) })
		}
	}
	removed := map[string]*gate{}
	if old := g.inForce.Load(); old != nil {
		maps.Copy(removed, old.removed)
		maps.Copy(removed, old.configured)
	}
	for name := range config.Targets {
		delete(removed, name)
	}
	return func() {
		for _, warn := range warnings {
			warn()
		}
		for _, gate := range fresh {
			if gate.guard != nil {
				gate.guard.applyDrift()
			}
		}
		g.inForce.Store(&gateSet{fresh, removed})
	}, nil
}

// Needed reports whether a config asks for anything of a target to be blocked or masked.
func Needed(config configs.Config, name string) bool {
	target := config.Targets[name]
	return config.Enforces(name) || target.MaskSecrets || target.Tools.Allow != nil || len(target.Tools.Deny) > 0
}

func (g *Gates) current(target string) *gate {
	if all := g.inForce.Load(); all != nil {
		return cmp.Or(all.configured[target], all.removed[target])
	}
	return nil
}

// Hidden counts, for each target that blocks drift and poisoning, the tools
// that its latest listing left out for that, and that are blocked still.
func (g *Gates) Hidden() map[string]int {
	counts := map[string]int{}
	if all := g.inForce.Load(); all != nil {
		for target, gate := range all.configured {
			if gate.guard != nil {
				counts[target] = gate.guard.countHidden()
			}
		}
	}
	return counts
}

// For returns a target's gate, or nil.
func (g *Gates) For(target string) proxy.Gate {
	if g.current(target) == nil {
		return nil
	}
	return latest{g, target}
}

// latest follows reloads, which an open stream outlasts.
type latest struct {
	gates  *Gates
	target string
}

func (l latest) Admit(method, name string) error {
	if g := l.gates.current(l.target); g != nil && method == "tools/call" {
		return g.admit(name)
	}
	return nil
}

func (l latest) Review(message []byte, answers *record.Exchange) ([]byte, error) {
	if g := l.gates.current(l.target); g != nil {
		return g.review(message, answers)
	}
	return message, nil
}
