package analyzers

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Surface sums up what the server was last seen to offer, for Result.Surface.
// It needs Options.TrackChecks.
func (e *Engine) Surface() *record.Surface {
	facts := e.facts
	for _, kinds := range []*[]record.Kind{&facts.Listed, &facts.Declared, &facts.ListChanged} {
		*kinds = append([]record.Kind{}, *kinds...)
	}
	facts.Tools = append([]record.ToolFacts{}, facts.Tools...)
	return &facts
}

func (e *Engine) noteListing(listing *rule.Listing) {
	if !e.options.TrackChecks || !listing.Complete {
		return
	}
	if !slices.Contains(e.facts.Listed, listing.Kind) {
		e.facts.Listed = append(e.facts.Listed, listing.Kind)
	}
	switch listing.Kind {
	case record.KindServer:
		e.noteHandshake(listing.Definitions[0].Value)
	case record.KindPrompt:
		e.facts.Prompts = len(listing.Definitions)
	case record.KindResource:
		e.facts.Resources = len(listing.Definitions)
	case record.KindTool:
		e.facts.Tools = nil
		for _, def := range listing.Definitions {
			hints := def.Value.Get("annotations")
			e.facts.Tools = append(e.facts.Tools, record.ToolFacts{
				Name:             e.subjectName(def.Name),
				DescriptionBytes: len(strings.TrimSpace(def.Value.Get("description").Text())),
				Titled:           def.Value.Get("title").Text() != "" || hints.Get("title").Text() != "",
				Annotated:        hints.Len() > 0,
				SaysEffect:       hints.Get("readOnlyHint").True() || hints.Get("destructiveHint").Kind() == wire.Bool,
			})
		}
	}
}

func (e *Engine) noteHandshake(result wire.Value) {
	info := result.Get("serverInfo")
	if !info.Exists() {
		info = result.Get("_meta").Get(wire.MetaServerInfo)
	}
	e.facts.Identified = info.Get("name").Text() != "" && info.Get("version").Text() != ""
	e.facts.InstructionsBytes = len(result.Get("instructions").Bytes())
	e.facts.Declared, e.facts.ListChanged = nil, nil
	for _, kind := range []record.Kind{record.KindTool, record.KindPrompt, record.KindResource} {
		capability := result.Get("capabilities").Get(string(kind) + "s")
		if capability.Given() {
			e.facts.Declared = append(e.facts.Declared, kind)
		}
		if capability.Get("listChanged").True() {
			e.facts.ListChanged = append(e.facts.ListChanged, kind)
		}
	}
}

// noteAuthorization lets a challenge outweigh an open answer, since servers
// often list freely and guard their calls.
func (e *Engine) noteAuthorization(ex *record.Exchange) {
	known := &e.facts.Authorization
	if !e.options.TrackChecks || *known == record.AuthorizationOAuth {
		return
	}
	switch {
	case ex.Transport == record.TransportStdio:
		*known = record.AuthorizationNone
	case ex.HTTP == nil:
	case ex.HTTP.Status == http.StatusUnauthorized:
		*known = record.AuthorizationToken
		if strings.Contains(ex.HTTP.Response.Get("WWW-Authenticate"), "resource_metadata") {
			*known = record.AuthorizationOAuth
		}
	case *known == "" && ex.Outcome == record.OutcomeOK && ex.HTTP.Request.Get("Authorization") == "":
		*known = record.AuthorizationNone
	}
}
