package active

import (
	"context"
	"encoding/json"

	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/toolcall"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Surface is what a server offers, with any secrets in it redacted. As JSON it
// is also a saved tool list.
type Surface struct {
	SchemaVersion int               `json:"schema_version"`
	Server        record.ServerInfo `json:"server"`
	// ServerInfo is all that the server says of its identity.
	ServerInfo        json.RawMessage   `json:"serverInfo,omitempty"`
	Capabilities      json.RawMessage   `json:"capabilities"`
	Instructions      string            `json:"instructions,omitempty"`
	Tools             []json.RawMessage `json:"tools"`
	Prompts           []json.RawMessage `json:"prompts"`
	Resources         []json.RawMessage `json:"resources"`
	ResourceTemplates []json.RawMessage `json:"resourceTemplates"`
	// Incomplete says why a list may lack items.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Discover opens a connection, reads every page of every list and calls
// nothing. Options.OnExchange is given the exchanges, redacted.
func Discover(ctx context.Context, options Options) (*Surface, error) {
	if canary, found := toolcall.CanaryFrom(ctx); found {
		var err error
		canary.Took, err = callCanary(ctx, options, canary.Tool)
		return nil, err
	}
	if borrower, found := toolcall.From(ctx); found {
		return lend(ctx, options, borrower)
	}
	ctx, s, err := begin(ctx, &options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	surface := listSurface(ctx, s)
	return surface, context.Cause(ctx)
}

func listSurface(ctx context.Context, s *probe.Scan) *Surface {
	s.SetListing(s.ListAll(ctx))
	redactor, _ := redact.NewWithPatterns(s.Engine.Key, s.Engine.Rules.Redact) // no scan begins with a broken pattern
	opening := s.Shared().Handshake()
	clean := func(value wire.Value) json.RawMessage {
		raw, _ := redactor.MessageSecrets(value.Raw())
		return raw
	}
	surface := &Surface{SchemaVersion: record.SchemaVersion, Server: *describe(s), Capabilities: json.RawMessage("{}")}
	if capabilities := opening.Get("capabilities"); capabilities.Kind() == wire.Object {
		surface.Capabilities = clean(capabilities)
	}
	for _, info := range []wire.Value{opening.Get("_meta").Get(wire.MetaServerInfo), opening.Get("serverInfo")} {
		if info.Kind() == wire.Object {
			surface.ServerInfo = clean(info)
		}
	}
	surface.Instructions = redactor.Secrets(opening.Get("instructions").Text())
	items := func(list probe.List) []json.RawMessage {
		cleaned := make([]json.RawMessage, 0, len(list.Items))
		for _, item := range list.Items {
			cleaned = append(cleaned, clean(item))
		}
		if list.Incomplete != "" {
			surface.Incomplete = append(surface.Incomplete, list.Incomplete)
		}
		return cleaned
	}
	surface.Tools, surface.Prompts = items(s.Listing.Tools), items(s.Listing.Prompts)
	surface.Resources, surface.ResourceTemplates = items(s.Listing.Resources), items(s.Listing.Templates)
	return surface
}
