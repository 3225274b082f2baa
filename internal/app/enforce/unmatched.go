package enforce

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

// maxListedNames bounds the names that are gathered from the pages of one listing.
const maxListedNames = 20_000

// unmatched describes the entries of allow and deny lists that match none of the tools.
// A misspelt one in a deny list lets through what the operator believes to be blocked.
func unmatched(lists configs.ToolLists, tools []string) (warnings []string) {
	for _, list := range []struct {
		key, flags string
		patterns   []string
	}{{"deny", "si", lists.Deny}, {"allow", "s", lists.Allow}} {
		for _, pattern := range list.patterns {
			if len(tools) == 0 || slices.ContainsFunc(tools, anyOf(list.flags, []string{pattern}).MatchString) {
				continue
			}
			warning := fmt.Sprintf("tools.%s: %q matches nothing that the server lists", list.key, pattern)
			if nearest, found := text.Nearest(pattern, tools); found {
				warning += fmt.Sprintf("; did you mean %.128q?", redact.Mask(nearest))
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// Unmatched describes the entries of a target's allow and deny lists that match no tool of its baseline.
func Unmatched(dataDir, target string, lists configs.ToolLists) []string {
	if len(lists.Allow)+len(lists.Deny) == 0 {
		return nil
	}
	approved, err := baseline.Load(baseline.Path(dataDir, target))
	if err != nil {
		return nil // there is none yet, and the first listing will tell
	}
	var tools []string
	for _, tool := range approved.Definitions(record.KindTool) {
		tools = append(tools, tool.Name)
	}
	return unmatched(lists, tools)
}

// listChecker compares allow and deny lists with the first whole listing that has any tool.
type listChecker struct {
	lists  configs.ToolLists
	logger *slog.Logger

	mu    sync.Mutex
	tools []string
	done  bool
}

func (c *listChecker) check(listing []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done || len(c.lists.Allow)+len(c.lists.Deny) == 0 {
		return
	}
	result := resultOf(listing)
	for tool := range result.Get("tools").Items() {
		c.tools = append(c.tools, tool.Get("name").Text())
	}
	if len(c.tools) > maxListedNames {
		c.tools, c.done = nil, true
	}
	if len(c.tools) == 0 || result.Get("nextCursor").Given() {
		return
	}
	for _, warning := range unmatched(c.lists, c.tools) {
		c.logger.Warn(warning)
	}
	c.tools, c.done = nil, true
}
