package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestScanSource(t *testing.T) {
	memory := mcptest.NodeModule(t, "@modelcontextprotocol/server-memory/dist/index.js")
	t.Chdir(t.TempDir())
	_ = os.MkdirAll(filepath.Join("app", "empty"), 0o700)
	token := mcptest.NewSecrets(1).GitHub()
	for name, text := range map[string]string{
		"server.py":     "\nTOKEN = '" + token + "'",
		"manifest.json": `{"manifest_version":"0.3","tools":[{"name":"read_graf"}]}`,
	} {
		if err := os.WriteFile(filepath.Join("app", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := runCLI(t, "scan", "--source", "app", "--format", "json")
	var result record.Result
	if err := json.Unmarshal([]byte(got.stdout), &result); err != nil || got.status != 1 || strings.Contains(got.stdout, token) ||
		!slices.ContainsFunc(result.Findings, func(f record.Finding) bool { return f.File == "app/server.py" && f.Line == 2 }) {
		t.Errorf("alone it gave %+v", got)
	}
	got = runCLI(t, "scan", "--source", "app", "--calls", "none", "--preflight", "--format", "json", "--", mcptest.Program(t, "node"), memory)
	if !strings.Contains(got.stdout, "it lists read_graph") {
		t.Errorf("with a server it gave %+v", got)
	}
	for want, args := range map[string][]string{
		"missing":          {"--source", "missing"},
		"must be a folder": {"--source", filepath.Join("app", "server.py")},
		"no JavaScript":    {"--source", filepath.Join("app", "empty")},
		"give --source":    {"--audit-dependencies"},
		"name the server":  {"--source", "app", ""},
	} {
		if got := runCLI(t, append([]string{"scan"}, args...)...); got.status != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("%v gave %+v, want %q", args, got, want)
		}
	}
}

func TestTheSourceIsReportedWithoutItsServerAndItsSkippedModules(t *testing.T) {
	folder := filepath.Dir(savedFile(t, "server.py", "import stripe\nNOTES = '/Users/dana/notes.db'\n"))
	result := scanned(t, 2, "scan", "--source", folder, "--skip-modules", "portability", "--", filepath.Join(folder, "missing"))
	if result.Partial == "" || len(findingsOfRule(result, "source/payment-library")) != 1 || len(findingsOfRule(result, "source/machine-path")) != 0 {
		t.Errorf("got %q and %+v", result.Partial, result.Findings)
	}
}
