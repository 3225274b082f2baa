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
func (s *surface) learn(section baseline.Section, answers *record.Exchange, result wire.Value) (defined []baseline.Definition, err error) {
	kind := section.Kind
	knew := s.tracker.Learnt(kind)
	if answers != nil {
		defined = s.observe(section, answers, result)
	}
	s.tracker.Refresh()
	if learnt := !knew && s.tracker.Learnt(kind); learnt || (s.unsettled && kind == record.KindTool) {
		settled := s.settle == nil || s.settle()
		s.tracker.Refresh()
		if kind == record.KindTool {
			if s.unsettled = !settled; s.unsettled {
				return nil, errUnsettled
			}
		}
	}
	return defined, nil
}

func (s *surface) observe(section baseline.Section, answers *record.Exchange, result wire.Value) []baseline.Definition {
	var request wire.Envelope
	if answers.Request != nil && answers.Request.Omitted == "" {
		root, _ := wire.Parse(answers.Request.Raw) // the gate has admitted it
		request = wire.Open(root)
	}
	if section.Kind == record.KindTool && !request.Params.Get("cursor").Given() {
		s.hidden.Purge()
	}
	if answers.Method == "initialize" && answers.Session != "" {
		s.sessions.Add(answers.Session, listing.SessionCapabilities(request.Params))
	}
	declared := request.Meta(wire.MetaClientCapabilities)
	if ofSession, _ := s.sessions.Get(answers.Session); !declared.Exists() {
		declared = ofSession
	}
	view := s.viewer.Of(answers, declared)
	page := s.pages.Add(section, view, &request, result, time.Now())
	if page == nil {
		return nil
	}
	if page.WorthJudgingWhole() && answers.From != record.Server {
		if view.Identity != "" {
			view.Identity = s.redactor.Hash(view.Identity)
		}
		s.tracker.Observe(baseline.Listing{
			Kind: page.Kind, Definitions: page.Definitions, Complete: page.Complete,
			View: baseline.NewView(view.Revision, view.Capabilities, view.Identity),
		})
	}
	return page.Own
}
