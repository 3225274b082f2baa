package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/twins"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestASecondUserIsGivenByFlagOrConfig(t *testing.T) {
	address := twins.Service{Flawed: true}.Start(t) + "/mcp"
	scan := []string{"scan", "--only=isolation", "--tool=create_note", "--tool=get_note", "--tool=list_notes"}
	got := runCLI(t, slices.Concat(scan, []string{"--token", twins.FirstToken, "--second-token", twins.SecondToken, address})...)
	if shown := strings.Join(strings.Fields(got.stdout), " "); got.status != 1 || !strings.Contains(shown, "auth/cross-user-access") ||
		!strings.Contains(shown, "made by create_note") || strings.Contains(got.stdout+got.stderr, twins.SecondToken) {
		t.Errorf("status %d:\n%s%s", got.status, got.stdout, got.stderr)
	}

	target := fmt.Sprintf(`{url: %q, active: {headers: {Authorization: Bearer %s}, second_headers: {Authorization: Bearer %s}}}`, address, twins.FirstToken, twins.SecondToken)
	config := filepath.Join(t.TempDir(), "mcpvigil.yaml")
	if err := os.WriteFile(config, []byte("targets:\n  a: "+target+"\n  b: "+target+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	result := scanned(t, 1, append(scan, "--config", config)...)
	if !slices.ContainsFunc(result.Findings, func(f record.Finding) bool { return f.Rule == "auth/cross-user-access" && f.Target == "b" }) {
		t.Errorf("%+v", result.Findings)
	}
	if result.Probing == nil || len(result.Probing.LeftBehind) != 2 || result.Probing.LeftBehind[1].Tool != "b:create_note" {
		t.Errorf("%+v", result.Probing)
	}
}
