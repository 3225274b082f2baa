package enforce

import (
	"time"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// learn shows a listing to the tracker before it is delivered, so that the very
// next call is judged by it; analysis sees it only later. It returns the result's
// definitions, or nil if the request is unknown. The gate's lock must be held.
func (g *guard) learn(section baseline.Section, answers *record.Exchange, result wire.Value) (defined []baseline.Definition, err error) {
	kind := section.Kind
	knew := g.tracker.Learnt(kind)
	if answers != nil {
		defined = g.observe(section, answers, result)
	}
	g.tracker.Refresh()
	if learnt := !knew && g.tracker.Learnt(kind); learnt || (g.unsettled && kind == record.KindTool) {
		settled := g.settle == nil || g.settle()
		g.tracker.Refresh()
		if kind == record.KindTool {
			if g.unsettled = !settled; g.unsettled {
				return nil, errUnsettled
			}
		}
	}
	return defined, nil
}

func (g *guard) observe(section baseline.Section, answers *record.Exchange, result wire.Value) []baseline.Definition {
	var request wire.Envelope
	if answers.Request != nil && answers.Request.Omitted == "" {
		root, _ := wire.Parse(answers.Request.Raw) // the gate has admitted it
		request = wire.Open(root)
	}
	if section.Kind == record.KindTool && !request.Params.Get("cursor").Given() {
		g.hidden.Purge()
	}
	if answers.Method == "initialize" && answers.Session != "" {
		g.sessions.Add(answers.Session, listing.SessionCapabilities(request.Params))
	}
	declared := request.Meta(wire.MetaClientCapabilities)
	if ofSession, _ := g.sessions.Get(answers.Session); !declared.Exists() {
		declared = ofSession
	}
	view := g.viewer.Of(answers, declared)
	page := g.pages.Add(section, view, &request, result, time.Now())
	if page == nil {
		return nil
	}
	if page.WorthJudgingWhole() && answers.From != record.Server {
		if view.Identity != "" {
			view.Identity = g.redactor.Hash(view.Identity)
		}
		g.tracker.Observe(g.history.NoteListing(answers.Session, baseline.Listing{
			Kind: page.Kind, Definitions: page.Definitions, Complete: page.Complete,
			View: baseline.NewView(view.Revision, view.Capabilities, view.Identity),
		}))
	}
	return page.Own
}
