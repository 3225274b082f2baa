package auth

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/active/internal/probe"
	"github.com/mcpvigil/mcpvigil/configs"
)

// The rule reads only the address, so nothing is connected to.
func TestCleartextIsJudgedByTheAddress(t *testing.T) {
	for address, want := range map[string]bool{"http://mcp.invalid/mcp": true, "https://mcp.invalid/mcp": false, "http://localhost/mcp": false} {
		_, s, err := probe.Start(t.Context(), probe.Config{
			Client: client.Config{Target: configs.Target{URL: address}, Header: http.Header{"Authorization": {"Bearer a"}}},
			Limits: probe.Limits{Duration: time.Minute}, Logger: slog.Default(),
		})
		if err != nil {
			t.Fatal(err)
		}
		if (&authTest{Scan: s}).judgeCleartext(); s.Found(cleartext.ID) != want {
			t.Errorf("%s: want a finding: %t", address, want)
		}
		s.Close()
	}
}
