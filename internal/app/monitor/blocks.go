package monitor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

const (
	// recentCalls is how far back a block's effect is counted.
	recentCalls = 24 * time.Hour
	// countTimeout keeps a large recording from delaying a block.
	countTimeout = time.Second
	maxToolName  = 256
)

// Blocking asks for a tool to be blocked.
type Blocking struct {
	enforce.ToolBlock
	// Force blocks a name that no target is known to have, or replaces another's block.
	Force  bool
	DryRun bool
}

// Blocked is a block, and what it would have done to the recorded traffic.
type Blocked struct {
	Block enforce.ToolBlock `json:"block"`
	// RecentCalls were made since Since, by Callers, on Targets.
	RecentCalls int       `json:"recent_calls"`
	Callers     int       `json:"callers"`
	Targets     []string  `json:"targets"`
	Since       time.Time `json:"since"`
	// AtLeast is set if there was no time to count them all.
	AtLeast bool `json:"at_least,omitempty"`
	// Unknown is set if no target is known to have such a tool.
	Unknown bool `json:"unknown,omitempty"`
	DryRun  bool `json:"dry_run,omitempty"`
}

// Blocklist returns what puts the blocks in force on the daemon's own targets.
func (m *Monitor) Blocklist() *enforce.Blocklist { return m.live.blocklist }

// Blocks returns those that are in force, newest first.
func (m *Monitor) Blocks() ([]enforce.ToolBlock, error) {
	blocks, err := enforce.ReadBlocklist(m.dir)
	return slices.DeleteFunc(blocks, func(b enforce.ToolBlock) bool { return !b.InForce(time.Now()) }), err
}

// Block hides and refuses a tool, in every process that shares the data folder or the fleet.
func (m *Monitor) Block(ctx context.Context, asked Blocking) (Blocked, error) {
	block := asked.ToolBlock
	block.Tool, block.Reason = strings.TrimSpace(block.Tool), redact.Mask(strings.TrimSpace(block.Reason))
	block.Time, block.Expires = time.Now().UTC(), block.Expires.UTC()
	switch {
	case block.Tool == "" || len(block.Tool) > maxToolName:
		return Blocked{}, kindError{ErrInvalid, fmt.Sprintf("a block needs a tool's name, of at most %d bytes", maxToolName)}
	case block.Reason == "" && !asked.DryRun:
		return Blocked{}, kindError{ErrInvalid, "a block needs a reason"}
	case !block.InForce(block.Time):
		return Blocked{}, kindError{ErrInvalid, "a block must expire in the future"}
	}
	m.Settle(ctx)
	tools, err := m.toolsToBlock(block, asked.Force)
	if err != nil {
		return Blocked{}, err
	}
	blocked := Blocked{Block: block, Unknown: len(tools) == 0, DryRun: asked.DryRun}
	m.countRefusals(&blocked, tools)
	err = enforce.ChangeBlocklist(m.dir, func(earlier []enforce.ToolBlock) ([]enforce.ToolBlock, error) {
		if at := slices.IndexFunc(earlier, block.Same); at >= 0 && earlier[at].InForce(block.Time) && earlier[at].Actor != block.Actor && !asked.Force {
			return nil, kindError{ErrConflict, fmt.Sprintf("%q is already blocked %s by %s (%s); to take that block's place, add --force",
				block.Tool, scopeOf(block), earlier[at].Actor, earlier[at].Reason)}
		}
		if asked.DryRun {
			return nil, nil
		}
		return []enforce.ToolBlock{block}, nil
	})
	if err == nil && !asked.DryRun {
		m.noteBlock(block)
	}
	return blocked, err
}

// toolsToBlock returns the known tools that a block matches. If there is none it
// fails, unless it is forced or the tool may be on a target that has not been listed.
func (m *Monitor) toolsToBlock(block enforce.ToolBlock, force bool) ([]string, error) {
	targets := slices.Concat(m.targetNames(), baseline.Targets(m.dir))
	if block.Target != "" {
		if err := m.CheckTarget(block.Target); err != nil && (!force || naming.CheckTarget(block.Target) != nil) {
			return nil, err
		}
		targets = []string{block.Target}
	}
	var known []string
	allListed := len(targets) > 0
	slices.Sort(targets)
	for _, target := range slices.Compact(targets) {
		tools := m.listedTools(target)
		known, allListed = append(known, tools...), allListed && len(tools) > 0
	}
	// A client may have listed before the recording began.
	for _, name := range []string{"", block.Tool} {
		page, _ := m.store.Exchanges(storage.Query{Target: block.Target, Method: "tools/call", Name: name, Outcome: record.OutcomeOK, Limit: 20})
		for _, ex := range page.Exchanges {
			known = append(known, ex.Name)
		}
	}
	slices.Sort(known)
	known = slices.Compact(known)
	matches := block.Matcher()
	matched := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !matches(name) })
	if _, isNear := text.Nearest(block.Tool, known); len(matched) == 0 && !force && (isNear || allListed) {
		return nil, kindError{ErrNotFound, fmt.Sprintf("no tool named %q is known %s (to block it anyway, add --force); %s",
			block.Tool, strings.Replace(scopeOf(block), "every", "any", 1), text.Hint(block.Tool, known))}
	}
	return matched, nil
}

// listedTools returns a target's approved tools, and those of its latest listings.
func (m *Monitor) listedTools(target string) []string {
	tools := m.approvedTools(target)
	// A recording that cannot be read must not stand in the way of a block.
	page, _ := m.store.Exchanges(storage.Query{Target: target, Method: "tools/list", Outcome: record.OutcomeOK, Limit: sampledListings})
	for _, listing := range page.Exchanges {
		tools = append(tools, listedTools(listing)...)
	}
	return tools
}

func (m *Monitor) countRefusals(blocked *Blocked, tools []string) {
	blocked.Since = blocked.Block.Time.Add(-recentCalls)
	if len(tools) == 0 {
		tools = []string{blocked.Block.Tool}
	}
	callers, targets, deadline := map[string]bool{}, map[string]bool{}, time.Now().Add(countTimeout)
	for _, tool := range tools {
		query := storage.Query{Target: blocked.Block.Target, Method: "tools/call", Name: tool, Since: blocked.Since, Limit: 1000}
		for more := !blocked.AtLeast; more; {
			page, err := m.store.Exchanges(query)
			for _, ex := range page.Exchanges {
				blocked.RecentCalls++
				callers[cmp.Or(ex.Identity, ex.Session)], targets[ex.Target] = true, true
			}
			blocked.AtLeast = err != nil || (time.Now().After(deadline) && (page.More || tool != tools[len(tools)-1]))
			query.Before, more = page.Next, page.More && !blocked.AtLeast
		}
	}
	blocked.Callers, blocked.Targets = len(callers), append([]string{}, slices.Sorted(maps.Keys(targets))...)
}

// Unblock lifts a tool's block on one target or, without a target, all its blocks. It returns those.
func (m *Monitor) Unblock(lift enforce.ToolBlock) (lifted []enforce.ToolBlock, err error) {
	lift.Tool, lift.Reason, lift.Time, lift.Lifted = strings.TrimSpace(lift.Tool), redact.Mask(lift.Reason), time.Now().UTC(), true
	var decided []enforce.ToolBlock
	err = enforce.ChangeBlocklist(m.dir, func(earlier []enforce.ToolBlock) ([]enforce.ToolBlock, error) {
		for _, block := range earlier {
			if block.InForce(lift.Time) && strings.EqualFold(block.Tool, lift.Tool) && (lift.Target == "" || lift.Target == block.Target) {
				end := lift
				end.Tool, end.Target = block.Tool, block.Target
				lifted, decided = append(lifted, block), append(decided, end)
			}
		}
		if len(lifted) == 0 {
			return nil, explainNotBlocked(lift, earlier)
		}
		return decided, nil
	})
	if err != nil {
		return nil, err
	}
	for _, end := range decided {
		m.noteBlock(end)
	}
	return lifted, nil
}

func explainNotBlocked(lift enforce.ToolBlock, earlier []enforce.ToolBlock) error {
	var names []string
	for _, block := range earlier {
		if !block.InForce(lift.Time) {
			continue
		}
		if names = append(names, block.Tool); block.Matcher()(lift.Tool) && (block.Target == "" || lift.Target == "" || block.Target == lift.Target) {
			return kindError{ErrConflict, fmt.Sprintf("%q falls under the block of %q %s, which can be lifted only as a whole", lift.Tool, block.Tool, scopeOf(block))}
		}
	}
	for _, block := range earlier {
		switch {
		case !strings.EqualFold(block.Tool, lift.Tool) || (lift.Target != "" && lift.Target != block.Target):
		case block.Lifted:
			return kindError{ErrConflict, fmt.Sprintf("%q was already unblocked by %s at %s", lift.Tool, block.Actor, block.Time.Format(time.RFC3339))}
		default:
			return kindError{ErrConflict, fmt.Sprintf("the block of %q expired at %s", lift.Tool, block.Expires.Format(time.RFC3339))}
		}
	}
	if slices.Contains(names, lift.Tool) {
		return kindError{ErrNotFound, fmt.Sprintf("%q is not blocked %s; `mcpvigil block` lists where it is", lift.Tool, scopeOf(lift))}
	} else if len(names) == 0 {
		return kindError{ErrNotFound, "no tool is blocked"}
	}
	return kindError{ErrNotFound, fmt.Sprintf("%q is not blocked; %s", lift.Tool, text.Hint(lift.Tool, names))}
}

func scopeOf(block enforce.ToolBlock) string { return "on " + cmp.Or(block.Target, "every target") }

// noteBlock puts a stored decision in force here at once, and audits it.
func (m *Monitor) noteBlock(block enforce.ToolBlock) {
	if m.live != nil {
		m.live.blocklist.Refresh()
	}
	entry := state.AuditEntry{Actor: block.Actor, Action: "tool blocked", Target: block.Target, Subject: block.Tool, Detail: scopeOf(block)}
	if block.Lifted {
		entry.Action = "tool unblocked"
	}
	if !block.Expires.IsZero() {
		entry.Detail += " until " + block.Expires.Format(time.RFC3339)
	}
	entry.What, entry.Reason = block.Tool+" "+entry.Detail, block.Reason
	entry.Detail = withReason(entry.Detail, block.Reason)
	m.audit(entry)
}
