package active

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/record"
)

// Health is whether a server can be used, step by step.
type Health struct {
	SchemaVersion int                `json:"schema_version"`
	Healthy       bool               `json:"healthy"`
	Server        *record.ServerInfo `json:"server,omitempty"`
	Steps         []HealthStep       `json:"steps"`
}

// HealthStep is one thing that was tried. Its text is redacted, but quotes the server.
type HealthStep struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
}

// CheckHealth connects and lists what the server offers. If the server asks
// for credentials, it checks OAuth discovery instead. A server that cannot be
// used is no error: see Health.Healthy.
func CheckHealth(ctx context.Context, options Options) (*Health, error) {
	ctx, s, err := prepare(ctx, &options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	health, began := &Health{SchemaVersion: record.SchemaVersion}, time.Now()
	if err := s.Connect(ctx); err != nil {
		failure := unreachable(s, err)
		health.Steps = []HealthStep{{Name: "opening", Detail: failure.text, Hint: failure.hint}}
		if refusal, refused := errors.AsType[*client.Refusal](err); refused && refusal.Reply.Status == http.StatusUnauthorized {
			health.Steps = append(health.Steps, checkOAuthDiscovery(ctx, s, refusal.Reply.Header)...)
		}
		return health, nil
	}
	health.Server = describe(s)
	health.Steps = []HealthStep{{Name: "opening", OK: true, Detail: fmt.Sprintf("%s %s speaks %s over %s, and answered in %s",
		health.Server.Name, health.Server.Version, health.Server.Revision, health.Server.Transport, time.Since(began).Round(time.Millisecond))}}

	surface := listSurface(ctx, s)
	if health.Healthy = len(surface.Incomplete) == 0; health.Healthy {
		health.Steps = append(health.Steps, HealthStep{Name: "listing", OK: true, Detail: surface.counts()})
	}
	for _, reason := range surface.Incomplete {
		health.Steps = append(health.Steps, HealthStep{Name: "listing", Detail: reason, Hint: "see the server's log; if it wants credentials, give --token"})
	}
	return health, nil
}

func (s *Surface) counts() string {
	return fmt.Sprintf("tools: %d, prompts: %d, resources: %d, resource templates: %d",
		len(s.Tools), len(s.Prompts), len(s.Resources), len(s.ResourceTemplates))
}
