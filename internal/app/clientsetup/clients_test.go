package clientsetup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

type (
	targets = map[string]configs.Target
	table   = map[string]string
)

// project copies the sample configs into a folder with an awkward name.
func project(t *testing.T) string {
	t.Helper()
	t.Setenv("TOKEN", "t0")
	t.Setenv("MCPVIGIL_INPUT_KEY", "asked")
	folder := filepath.Join(t.TempDir(), "Zoë's 日本 project")
	if err := os.CopyFS(folder, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	return folder
}

// samples says what each sample config means.
func samples(folder string) map[string]targets {
	const api = "https://example.com/mcp"
	in := func(dir string, command ...string) configs.Target { return configs.Target{Command: command, Dir: dir} }
	with := func(target configs.Target, env table) configs.Target { target.Env = env; return target }
	return map[string]targets{
		"claude_desktop_config.json": {
			"notes":   with(in("", "npx", "-y", "notes-mcp", `C:\Users\Zoë\My Work Files`, "${LITERAL}"), table{"MODE": "pa$word", "PORT": "8080"}),
			"Büro-日本": in("", "/opt/Büro server/run"), "windows": in("", "cmd", "/c", "npx", "--", "x"),
		},
		".mcp.json":    {"api": {URL: api, Headers: table{"Authorization": "Bearer t0"}}, "notes": in(folder, "node", "$TOKEN", "t0")},
		".claude.json": {"notes": in("", "node"), "notes-shop": in("/home/zoë/shop", "uvx")},
		".vscode/mcp.json": {
			"notes": with(in(folder, "node", folder+"/s.js"), table{"KEY": "asked"}),
			"bare":  with(in(folder, "node"), table{"MODE": "read only"}),
			"api":   {URL: "https://example.com//sse", Transport: record.TransportSSE},
		},
		".vscode/settings.json": {"notes": in(folder, "node"), "flat": in(folder, "node", "t0")},
		".cursor/mcp.json": {
			"api":   {URL: api, Headers: table{"X-Key": "t0"}},
			"notes": in(folder, "python3", filepath.Join(folder, "s.py")), "one-line": in(folder, "npx", "-y", "notes-mcp"),
		},
		"mcp_config.json": {"api": {URL: api, Headers: table{"X-Key": "t0"}}, "notes": in("", "node", "s.js")},
		".codex/config.toml": {
			"notes":  with(in(folder, `C:\Program Files\nodejs\npx.cmd`, "-y", "notes-mcp"), table{"MODE": "ro", "TOKEN": "t0"}),
			"my-api": {URL: api, Headers: table{"Authorization": "Bearer t0", "X-Key": "t0"}},
			"bare":   with(in(folder, "uvx"), table{"MODE": "${LITERAL}"}),
		},
		"inline.toml": {"dotted": in("", "node"), "inline": in("/srv/zoë", "node")},
		".gemini/settings.json": {
			"api":   {URL: api, Headers: table{"X-Key": "t0"}},
			"old":   {URL: "https://example.com/sse"},
			"notes": in(filepath.Join(folder, "server"), "node", "s.js"),
		},
		".zed/settings.json": {
			"notes": with(in(folder, "node", "${LITERAL}"), table{"MODE": "ro"}), "older": with(in(folder, "uvx"), table{"MODE": "rw"}),
			"api": {URL: api, Headers: table{"X-Mode": "$TOKEN"}},
		},
		"opencode.jsonc": {
			"notes": with(in(folder, "bun", "x", "${LITERAL}"), table{"KEY": "t0"}), "bare": in(folder, "uvx"),
			"api": {URL: api, Headers: table{"Authorization": "Bearer from-a-file"}},
		},
		".copilot/mcp-config.json": {"notes": with(in("", "node", "s.js"), table{"A": "t0", "B": "t0"}), "api": {URL: api}},
		"inspector-http.json":      {"inspector-http": {URL: "http://localhost:8000/mcp"}},
		"inspector-stdio.json":     {"inspector-stdio": in("", "python3", "server.py")},
	}
}

func expectTargets(t *testing.T, path string, want targets) *configs.Config {
	t.Helper()
	config, err := configs.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, config.Targets, cmpopts.IgnoreFields(configs.Target{}, "Source"), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
	return &config
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func starterOf(t *testing.T, path string) *Starter {
	t.Helper()
	file, err := clientconfig.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	starter, err := NewStarter(file)
	if err != nil {
		t.Fatal(err)
	}
	return starter
}

func TestAClientsConfigAndTheStarterMadeOfItMeanTheSame(t *testing.T) {
	folder := project(t)
	for name, want := range samples(folder) {
		path := filepath.Join(folder, name)
		expectTargets(t, path, want)
		expectTargets(t, write(t, filepath.Join(t.TempDir(), "mcpvigil.yaml"), string(starterOf(t, path).YAML)), want)
	}
}

func TestCredentialsAreNeitherCopiedNorShown(t *testing.T) {
	secrets := mcptest.NewSecrets(1)
	values := table{
		"API_TOKEN": "hunter" + "2", "DB_PASSWORD": "p@ss" + "w0rd", "DB_ACCESS_TOKEN": "opaque" + "1", "DB_SECRET": secrets.GitHub(),
		"DB_AUTHORIZATION": "short" + "3", "API_API_KEY": "query" + "4", "API_AUTHORIZATION": "header" + "5",
	}
	path := write(t, filepath.Join(t.TempDir(), "claude_desktop_config.json"), os.Expand(`{"mcpServers": {
		"db": {"command": "npx", "env": {"API_TOKEN": "$API_TOKEN", "TOKEN_FILE": "/run/token", "MAX_TOKENS": "100"},
			"args": ["postgres://app:$DB_PASSWORD@db/shop", "--access-token", "$DB_ACCESS_TOKEN", "$DB_SECRET", "--header", "Authorization: Bearer $DB_AUTHORIZATION"]},
		"api": {"url": "https://example.com/mcp?team=a&api_key=$API_API_KEY", "headers": {"Authorization": "Bearer $API_AUTHORIZATION"}}}}`,
		func(name string) string { return values[name] }))
	direct, err := configs.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	starter := starterOf(t, path)
	shown := string(starter.YAML)
	for _, variable := range starter.Variables {
		shown += variable.Source
		t.Setenv(variable.Name, values[variable.Name])
	}
	for _, change := range install(t, path, Options{Daemon: &direct}).Changes {
		shown += change.Before + change.After + change.Note
	}
	for name, value := range values {
		if strings.Contains(shown, value) {
			t.Errorf("%s is in:\n%s", name, shown)
		}
	}
	expectTargets(t, write(t, path+".yaml", string(starter.YAML)), direct.Targets)
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "{\"mcpServers\": {\n\"a\": {\"command\": \"x\"}\n\"b\": {}}}", "a.json:3:1: broken JSON"},
		{"a.json", "{\"mcpServers\": {\"a\": {\n\"command\": \"C:\\Users\\hunter2\"}}}", "a.json:2:12: broken JSON"},
		{"a.json", "{\"mcpServers\": {\n\"a\": {\"args\": []}}}", `a.json:2: server "a": it needs a command or a url`},
		{"a.json", "{\"mcpServers\": {\"a\": {\n\"command\": [\"x\"]}}}", `a.json:2: server "a": command must be`},
		{"a.json", "{\"mcpServers\": {\"a\": {\"command\": \"x\",\n\"args\": \"-y\"}}}", `a.json:2: server "a": args must be a list`},
		{"a.json", "{\n\"mcpServers\": []}", "a.json:2: mcpServers must map"},
		{"a.json", `{"mcpServers": {}}`, "a.json:1: no MCP server"},
		{"a.toml", "[mcp_servers.a]\ncommand = \"x\"\n[mcp_servers.a]\n", "a.toml:3:"},
		{"a.toml", "[mcp_servers.a]\n\ncommand = npx\n", "a.toml:3:"},
	} {
		path := write(t, filepath.Join(t.TempDir(), c.name), c.text)
		_, loading := configs.Load(path)
		_, installing := Install(path, Options{Program: program})
		for _, err := range []error{loading, installing} {
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q gave %v, want %q", c.text, err, c.want)
			}
		}
	}
}

func TestAnUnresolvedVariableIsNamedWithItsLine(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for name, c := range map[string]struct{ reference, want string }{
		".mcp.json":             {"${NOT_SET}", "the variable NOT_SET is not set"},
		".gemini/settings.json": {"$NOT_SET", "the variable NOT_SET is not set"},
		"mcp_config.json":       {"${file:missing.txt}", "open "},
		"mcp.json":              {"${input:api-key}", "only the client can fill in ${input:api-key}; give its value in the variable MCPVIGIL_INPUT_API_KEY"},
		".cursor/mcp.json":      {"${workspaceFolder}", "only the client can fill in ${workspaceFolder}"},
	} {
		path := write(t, filepath.Join(home, name), "{\"mcpServers\": {\"a\": {\"command\": \"x\",\n\"args\": [\""+c.reference+"\"]}}}")
		if _, err := configs.Load(path); err == nil || !strings.Contains(err.Error(), path+":2: "+c.want) {
			t.Errorf("%s gave %v, want %q", name, err, c.want)
		}
	}
}
