package admin

import (
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
	"github.com/mcpvigil/mcpvigil/internal/base/span"
)

// BlockList holds blocks, newest first.
type BlockList struct {
	Blocks []enforce.ToolBlock `json:"blocks"`
}

// BlockRequest asks for a tool to be blocked.
type BlockRequest struct {
	Tool string `json:"tool"`
	// Target is empty for every target.
	Target string `json:"target,omitempty"`
	Reason string `json:"reason"`
	// Expires is a time, a date, or a span from now such as 2h. The default is never.
	Expires string `json:"expires,omitempty"`
	// Force blocks a name that no target is known to have, or replaces another's block.
	Force bool `json:"force,omitempty"`
	// DryRun only counts the recent calls that it would have refused.
	DryRun bool `json:"dry_run,omitempty"`
}

func (a api) blocks(*http.Request) (any, error) {
	blocks, err := a.Monitor.Blocks()
	return BlockList{orEmpty(blocks)}, err
}

func (a api) block(r *http.Request) (any, error) {
	var asked BlockRequest
	err := readBody(r, &asked)
	if err != nil {
		return nil, err
	}
	block := enforce.ToolBlock{Tool: asked.Tool, Target: asked.Target, Reason: asked.Reason, Actor: actorOf(r)}
	if asked.Expires != "" {
		if block.Expires, err = span.Moment(asked.Expires, time.Now(), 1); err != nil {
			return nil, invalid("expires: %v", err)
		}
	}
	return a.Monitor.Block(r.Context(), monitor.Blocking{ToolBlock: block, Force: asked.Force, DryRun: asked.DryRun})
}

func (a api) unblock(r *http.Request) (any, error) {
	p := paramsOf(r)
	lift := enforce.ToolBlock{Tool: r.PathValue("tool"), Target: p.text("target"), Reason: p.text("reason"), Actor: actorOf(r)}
	if err := p.check(); err != nil {
		return nil, err
	}
	lifted, err := a.Monitor.Unblock(lift)
	return BlockList{lifted}, err
}
