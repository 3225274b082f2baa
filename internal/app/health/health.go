// Package health tells from live calls which tools are failing. It judges each
// tool against its own past, and leaves out the failures that agents cause.
package health

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// The bounds on what traffic can make a Tracker keep.
const (
	maxTargets  = 1000
	maxTools    = 1000 // for each target
	maxUnlisted = 100  // of those, tools that were called but never listed
	maxToolName = 128
)

// Tracker follows the calls of all targets. Its zero value is ready, and it is safe for concurrent use.
type Tracker struct {
	mu      sync.RWMutex
	targets map[string]*target
}

type target struct {
	mu       sync.Mutex
	tools    map[string]*tool
	unlisted int
}

// Status is how a target's tools are doing.
type Status struct {
	// Failing is in order of name.
	Failing []record.FailingTool
	// Unresolved is set if a tool was failing when it was last called, and no tool has succeeded since.
	Unresolved  bool
	LastSuccess time.Time
}

// lock returns a target with its lock held.
func (h *Tracker) lock(name string) *target {
	h.mu.RLock()
	t := h.targets[name]
	h.mu.RUnlock()
	if t == nil {
		t = h.add(name)
	}
	t.mu.Lock()
	return t
}

func (h *Tracker) add(name string) *target {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.targets == nil {
		h.targets = map[string]*target{}
	}
	t := cmp.Or(h.targets[name], &target{tools: map[string]*tool{}})
	if len(h.targets) < maxTargets {
		h.targets[name] = t
	}
	return t
}

// tool returns nil for a name that cannot be kept.
func (t *target) tool(name string) *tool {
	known := t.tools[name]
	if known == nil && name != "" && len(name) <= maxToolName && utf8.ValidString(name) && len(t.tools) < maxTools {
		known = newTool()
		t.tools[strings.Clone(name)] = known
	}
	return known
}

func (t *target) define(definition wire.Value) {
	if defined := t.tool(definition.Get("name").Text()); defined != nil {
		defined.define(definition.Get("inputSchema").Raw())
	}
}

// Define tells of a tool that the target is known to list.
func (h *Tracker) Define(targetName string, definition []byte) {
	root, _ := wire.Parse(definition) // a broken one has no name
	t := h.lock(targetName)
	defer t.mu.Unlock()
	t.define(root)
}

// Observe takes a redacted exchange, and keeps nothing of it.
func (h *Tracker) Observe(ex *record.Exchange) {
	switch {
	case ex.Method == "tools/list" && ex.Response != nil:
		root, _ := wire.Parse(ex.Response.Raw) // a broken listing lists nothing
		t := h.lock(ex.Target)
		defer t.mu.Unlock()
		for definition := range root.Get("result").Get("tools").Items() {
			t.define(definition)
		}
	case ex.Method == "tools/call" && ex.Origin != record.OriginScan && ex.From != record.Server:
		t := h.lock(ex.Target)
		defer t.mu.Unlock()
		if called := t.called(ex); called != nil {
			called.observe(ex)
		}
	}
}

// called returns the tool of a call. Where the tools are known, a name that
// is not among them is an agent's invention until it has worked.
func (t *target) called(ex *record.Exchange) *tool {
	if known := t.tools[ex.Name]; known != nil {
		return known
	}
	// A request that was shed has not been redacted.
	shed := ex.Request == nil || ex.Request.Omitted == record.OmittedShed
	if shed || t.unlisted >= maxUnlisted || (ex.Outcome != record.OutcomeOK && len(t.tools) > t.unlisted) {
		return nil
	}
	added := t.tool(ex.Name)
	if added != nil {
		t.unlisted++
	}
	return added
}

// Waiting tells of a call that has had no sign of life since a moment. It is
// called at intervals, of which the last ran from before to now. The name has
// not been redacted, so only a known tool's is used.
func (h *Tracker) Waiting(targetName, toolName string, since, before, now time.Time) {
	t := h.lock(targetName)
	defer t.mu.Unlock()
	if known := t.tools[toolName]; known != nil {
		known.waiting(since, before, now)
	}
}

// Recovered drops the failures of a tool, or with no name of all, once
// something other than an agent's call has shown that an outage is over.
func (h *Tracker) Recovered(targetName, toolName string) {
	t := h.lock(targetName)
	defer t.mu.Unlock()
	for name, known := range t.tools {
		if toolName == "" || name == toolName {
			known.reset()
		}
	}
}

// Status returns how a target's tools are doing at a moment.
func (h *Tracker) Status(targetName string, now time.Time) (status Status) {
	t := h.lock(targetName)
	defer t.mu.Unlock()
	var lastOutage time.Time
	for name, known := range t.tools {
		if known.lastSuccess.After(status.LastSuccess) {
			status.LastSuccess = known.lastSuccess
		}
		switch {
		case known.failing(now):
			status.Failing = append(status.Failing, record.FailingTool{
				Name: name, Symptom: known.symptom, Since: known.suspectSince.UTC(),
				Calls: int(known.outage.calls), Failures: int(known.outage.failures), UsualRate: known.errors.norm.rate(),
			})
		case known.outage != nil && known.outage.successesInRow == 0:
			if known.lastFailure.After(lastOutage) {
				lastOutage = known.lastFailure
			}
		}
	}
	status.Unresolved = lastOutage.After(status.LastSuccess)
	slices.SortFunc(status.Failing, func(a, b record.FailingTool) int { return cmp.Compare(a.Name, b.Name) })
	return status
}
