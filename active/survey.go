package active

import (
	"context"
	"encoding/json"

	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// Surface is what a server offers, with any secrets in it redacted. As JSON it
// is also a saved tool list.
type Surface struct {
	SchemaVersion     int               `json:"schema_version"`
	Server            record.ServerInfo `json:"server"`
	Capabilities      json.RawMessage   `json:"capabilities"`
	Instructions      string            `json:"instructions,omitempty"`
	Tools             []json.RawMessage `json:"tools"`
	Prompts           []json.RawMessage `json:"prompts"`
	Resources         []json.RawMessage `json:"resources"`
	ResourceTemplates []json.RawMessage `json:"resourceTemplates"`
	// Incomplete says why a list may lack items.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Discover opens a conversation, reads every page of every list and calls
// nothing. Options.OnExchange is given the exchanges, redacted.
func Discover(ctx context.Context, options Options) (*Surface, error) {
	ctx, s, err := begin(ctx, &options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	surface := survey(ctx, s)
	return surface, context.Cause(ctx)
}

func survey(ctx context.Context, s *probe.Scan) *Surface {
	s.Adopt(s.Survey(ctx))
	redactor, opening := redact.New(s.Engine.Key), s.Shared().Opening()
	clean := func(value wire.Value) json.RawMessage {
		raw, _ := redactor.MessageSecrets(value.Raw())
		return raw
	}
	surface := &Surface{SchemaVersion: record.SchemaVersion, Server: *describe(s), Capabilities: json.RawMessage("{}")}
	if capabilities := opening.Get("capabilities"); capabilities.Kind() == wire.Object {
		surface.Capabilities = clean(capabilities)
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
	surface.Tools, surface.Prompts = items(s.Surface.Tools), items(s.Surface.Prompts)
	surface.Resources, surface.ResourceTemplates = items(s.Surface.Resources), items(s.Surface.Templates)
	return surface
}
