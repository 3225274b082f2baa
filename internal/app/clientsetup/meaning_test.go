package clientsetup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestACommandOnOneLineKeepsItsQuoting(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the lines name /bin/sh")
	}
	folder := t.TempDir()
	write(t, filepath.Join(folder, "my tools", "run"), "")
	for line, want := range map[string][]string{
		`sh s.sh --dir "My Docs"`:             {"sh", "s.sh", "--dir", "My Docs"},
		`/bin/sh s.sh 'a "b"' "" My\ Docs`:    {"/bin/sh", "s.sh", `a "b"`, "", "My Docs"},
		`"/opt/My App/run" --dir=C:\notes`:    {"/opt/My App/run", `--dir=C:\notes`},
		`${workspaceFolder}/not-built --port`: {folder + "/not-built", "--port"},
		`my tools/run`:                        {"my tools/run"},
		`/opt/Zoë's files/run`:                {"/opt/Zoë's files/run"},
		`C:\Program Files\nodejs\node.exe`:    {`C:\Program Files\nodejs\node.exe`},
	} {
		quoted, _ := json.Marshal(line)
		content := `{"mcpServers": {"a": {"command": ` + string(quoted) + `}}}`
		path := write(t, filepath.Join(folder, ".cursor", "mcp.json"), content)
		expectTargets(t, path, targets{"a": {Command: want, Dir: folder}})
		install(t, path, Options{})
		expectTargets(t, path, targets{"a": {Command: want, Dir: folder}})
		if uninstall(t, path).Count() != 1 || read(path) != content {
			t.Errorf("%s came back as %s", content, read(path))
		}
	}
}

func TestEnvFilesAreReadAsTheClientsReadThem(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, ".env"), "\uFEFF# keys\r\nPLAIN=pa$word # note\r\nexport QUOTED = \"${HOME} #1\\n\"\r\n"+
		"not a setting\r\nEMPTY=\r\nPATH_LIKE='C:\\new'\r\nPEM=\"one\r\ntwo\"\r\nboth=file\r\n")
	path := write(t, filepath.Join(folder, ".vscode", "mcp.json"),
		`{"servers": {"a": {"command": "node", "envFile": "${workspaceFolder}/.env", "env": {"both": "entry"}}}}`)
	expectTargets(t, path, targets{"a": {Command: []string{"node"}, Dir: folder, Env: table{
		"PLAIN": "pa$word", "QUOTED": "${HOME} #1\n", "EMPTY": "", "PATH_LIKE": `C:\new`, "PEM": "one\ntwo", "both": "entry",
	}}})

	t.Setenv("QUOTED", "from the shell")
	path = write(t, filepath.Join(folder, ".gemini", "settings.json"), `{"mcpServers": {"a": {"command": "node", "args": ["$PLAIN", "${QUOTED}", "$both"]},
		"bare": {"url": "https://example.com/mcp"}, "old": {"url": "https://example.com/sse", "type": "sse"}}}`)
	expectTargets(t, path, targets{
		"a":    {Command: []string{"node", "pa$word", "from the shell", "file"}, Dir: folder},
		"bare": {URL: "https://example.com/mcp"}, "old": {URL: "https://example.com/sse", Transport: "sse"},
	})
}

func TestEachClientsConfigIsFoundByItsName(t *testing.T) {
	home := t.TempDir()
	t.Chdir(t.TempDir())
	for name, value := range (table{"HOME": "", "USERPROFILE": "", "XDG_CONFIG_HOME": ".config", "APPDATA": ".config", "LOCALAPPDATA": "Local [1]"}) {
		t.Setenv(name, filepath.Join(home, value))
	}
	t.Setenv("COPILOT_HOME", "")
	settings, _ := os.UserConfigDir()
	write(t, filepath.Join(settings, "Claude", "claude_desktop_config.json"), twoServers)
	write(t, filepath.Join(".zed", "settings.json"), `{"tab_size": 2}`)
	for client, place := range (table{
		"claude-desktop": "Local [1]/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
		"copilot":        ".copilot/mcp-config.json", "zed": ".config/zed/settings.json", "opencode": ".config/opencode/opencode.json",
	}) {
		want := write(t, filepath.Join(home, place), twoServers)
		if got, err := Locate(client); got != want {
			t.Errorf("%s is at %q, %v", client, got, err)
		}
	}
}
