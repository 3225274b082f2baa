package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const cursorConfig = `{"mcpServers": {
  "notes": {"command": "no-such-server", "env": {"API_TOKEN": "hunter2"}},
  "api": {"url": "http://127.0.0.1:3000/mcp"}}}`

// enterCursorProject makes a project of its own the current folder and the home.
func enterCursorProject(t *testing.T) (content func() string) {
	folder := t.TempDir()
	t.Chdir(folder)
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "CODEX_HOME"} {
		t.Setenv(name, folder)
	}
	path := filepath.Join(".cursor", "mcp.json")
	_ = os.Mkdir(".cursor", 0o700)
	if err := os.WriteFile(path, []byte(cursorConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	return func() string {
		text, _ := os.ReadFile(path)
		return string(text)
	}
}

func expectSetup(t *testing.T, line string, status int, parts ...string) {
	t.Helper()
	got := runCLI(t, strings.Fields(line)...)
	for _, part := range parts {
		if all := got.stdout + got.stderr; got.status != status || !strings.Contains(all, part) || strings.Contains(all, "hunter2") {
			t.Errorf("%s gave %+v, want %d and %q", line, got, status, part)
		}
	}
}

func TestInitInstallAndUninstall(t *testing.T) {
	content := enterCursorProject(t)
	expectSetup(t, "init --from cursor", 0, "targets:", "API_TOKEN: ${API_TOKEN}", "Set these variables")
	expectSetup(t, "init --from cursor -o ours.yaml", 0, "serve --config ours.yaml")
	expectSetup(t, "init --from cursor -o ours.yaml", 2, "--force")
	expectSetup(t, "install cursor --program mcpvigil --via ours.yaml", 2, "ours.yaml:", "API_TOKEN is not set")
	expectSetup(t, "install cursor --program mcpvigil --dry-run", 0, "+ mcpvigil wrap --name notes", "command not found", "--via")
	if content() != cursorConfig {
		t.Fatalf("it was written: %s", content())
	}

	t.Setenv("API_TOKEN", "hunter2")
	expectSetup(t, "install --all --program mcpvigil --via ours.yaml --data-dir data", 0, "+ http://127.0.0.1:8470/api/mcp", "Backup: ")
	if full, _ := filepath.Abs("data"); !strings.Contains(content(), strings.ReplaceAll(full, `\`, `\\`)) {
		t.Errorf("the data folder is not absolute in %s", content())
	}
	expectSetup(t, "uninstall --all", 0, "+ no-such-server", "+ http://127.0.0.1:3000/mcp")
	if content() != cursorConfig {
		t.Errorf("it came back as %s", content())
	}
}

func TestInstallRewritesNothingAfterAMistake(t *testing.T) {
	content := enterCursorProject(t)
	if err := os.WriteFile(".mcp.json", []byte("{\n\"mcpServers\": {"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"":                      "These were found",
		"cursor claude-code":    ".mcp.json:",
		"windsurf":              "windsurf has no config at",
		"cursr":                 `did you mean "cursor"`,
		"cursor --server nites": `did you mean "notes"`,
	} {
		expectSetup(t, "install --program mcpvigil "+line, 2, want)
	}
	if content() != cursorConfig {
		t.Errorf("it was written: %s", content())
	}
}

func TestInstallFindsTheDaemonWhereServeWouldPutIt(t *testing.T) {
	enterCursorProject(t)
	if err := os.WriteFile("ours.yaml", []byte("data_dir: from-file\ntargets: {api: {url: 'http://127.0.0.1:3000/mcp'}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	const install = "install cursor --program mcpvigil --via ours.yaml --dry-run"
	t.Setenv("MCPVIGIL_DATA_DIR", "")
	t.Setenv("MCPVIGIL_LISTEN", "")
	expectSetup(t, install, 0, "from-file", "+ http://127.0.0.1:8470/")

	t.Setenv("MCPVIGIL_DATA_DIR", "from-variable")
	t.Setenv("MCPVIGIL_LISTEN", "127.0.0.1:8499")
	expectSetup(t, install, 0, "from-variable", "+ http://127.0.0.1:8499/")
	expectSetup(t, install+" --data-dir from-flag", 0, "from-flag")
}

func TestAllSaysThatItFoundNoConfig(t *testing.T) {
	enterCursorProject(t)
	if err := os.RemoveAll(".cursor"); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"install --all --program mcpvigil", "uninstall --all"} {
		expectSetup(t, line, 2, "no client's config was found")
	}
}
