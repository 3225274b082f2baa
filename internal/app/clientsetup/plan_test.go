package clientsetup

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/proxy"
)

const program = `C:\Users\Zoë\My Tools\mcpvigil.exe`

func save(t *testing.T, plan *Plan, err error) *Plan {
	t.Helper()
	if err == nil {
		err = plan.Save()
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func install(t *testing.T, path string, options Options) *Plan {
	t.Helper()
	options.Program = program
	plan, err := Install(path, options)
	return save(t, plan, err)
}

func uninstall(t *testing.T, path string, servers ...string) *Plan {
	t.Helper()
	plan, err := Uninstall(path, servers)
	return save(t, plan, err)
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestEveryConfigSurvivesInstallAndUninstall(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for saving, convert := range map[string]func(string) string{
		"plain":        strings.Clone,
		"no last line": strings.TrimSpace,
		"BOM and CRLF": func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			return text
		},
	} {
		folder := project(t)
		for name, want := range samples(folder) {
			t.Run(saving+"/"+name, func(t *testing.T) {
				path := filepath.Join(folder, name)
				original := convert(read(path))
				options := Options{Daemon: expectTargets(t, write(t, path, original), want)}
				install(t, path, options)
				installed := read(path)
				expectAllInstalled(t, path)
				// A daemon that reads the same file must not be sent to itself.
				expectTargets(t, path, want)
				if strings.Contains(original, "\r\n") && strings.Count(installed, "\n") != strings.Count(installed, "\r\n") {
					t.Errorf("line ends are mixed:\n%q", installed)
				}
				if json.Valid([]byte(original)) && !json.Valid([]byte(installed)) {
					t.Errorf("it is no longer strict JSON:\n%s", installed)
				}
				if install(t, path, options).Count() > 0 || read(path) != installed || read(BackupPath(path)) != original {
					t.Errorf("a second install changed it or its backup:\n%s", read(path))
				}
				uninstall(t, path)
				if read(path) != original {
					t.Errorf("it came back as:\n%s", read(path))
				}
				if left, _ := filepath.Glob(path + ".*"); len(left) > 0 {
					t.Errorf("left behind: %q", left)
				}
			})
		}
	}
}

func expectAllInstalled(t *testing.T, path string) {
	t.Helper()
	file, err := clientconfig.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, server := range file.Servers {
		if want := server.Skipped == ""; server.Installed != want {
			t.Errorf("%s: installed is %t", server.Name, server.Installed)
		}
		if wrapper := server.Wrapper(); wrapper != nil && !slices.Equal(wrapper, []string{program, "wrap", "--name", server.Target, "--"}) {
			t.Errorf("%s: the wrapper is %q", server.Name, wrapper)
		}
	}
}

const twoServers = `{"mcpServers": {"a": {"command": "node", "args": ["a.js"]}, "b": {"command": "node"}}}`

func TestUninstallKeepsLaterEditsAndNeedsNoBackup(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "mcp.json"), twoServers)
	install(t, path, Options{})
	edit := strings.NewReplacer(`"a.js"`, `"a.js", "--new"`, `{"mcpServers"`, `{"theme": 1, "mcpServers"`).Replace
	write(t, path, edit(read(path)))
	os.Remove(BackupPath(path))
	if uninstall(t, path, "b").Count() != 1 || uninstall(t, path).Count() != 1 || read(path) != edit(twoServers) {
		t.Errorf("got %s", read(path))
	}
}

func TestInstallingAgainUpdatesFlagsAndKeepsNames(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "mcp.json"), twoServers)
	install(t, path, Options{Servers: []string{"a"}, DataDir: "/old", Prefix: "work-"})
	moved := filepath.Join(t.TempDir(), "gone", "mcpvigil")
	quoted := func(text string) string { raw, _ := json.Marshal(text); return string(raw) }
	write(t, path, strings.NewReplacer(quoted(program), quoted(moved), `"b":`, `"work-a":`).Replace(read(path)))
	install(t, path, Options{DataDir: "/new", Enforce: true})
	for _, name := range []string{"work-a", "work-a-2"} {
		if want := quoted(program) + `, "args": ["wrap", "--name", "` + name + `", "--data-dir", "/new", "--enforce", "--", "node"`; !strings.Contains(read(path), want) {
			t.Errorf("%s is not in %s", want, read(path))
		}
	}
}

func TestSavingKeepsLinksAndPermissions(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "dotfiles.json"), twoServers)
	link := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.Symlink(file, link); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat(file)
	install(t, link, Options{})
	if after, _ := os.Stat(file); !strings.Contains(read(file), "wrap") || after.Mode() != before.Mode() {
		t.Errorf("the file has mode %v and holds %s", after.Mode(), read(file))
	}
}

func TestAFileThatChangedMeanwhileIsNotOverwritten(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "mcp.json"), twoServers)
	plan, err := Install(path, Options{Program: program})
	if err != nil {
		t.Fatal(err)
	}
	write(t, path, twoServers+"\n")
	if err := plan.Save(); err == nil || read(path) != twoServers+"\n" {
		t.Errorf("got %v and %s", err, read(path))
	}
}

func TestRemoteServersAreRoutedToWhereTheProxyServesThem(t *testing.T) {
	const upstream = "https://example.com/v1/mcp?team=a"
	other := configs.Target{URL: "https://example.org/mcp"}
	for want, served := range map[string]targets{
		"http://127.0.0.1:8470/v1/mcp":           {"api": {URL: upstream}},
		"http://127.0.0.1:8470/b%C3%BCro/v1/mcp": {"büro": {URL: upstream}, "api": other},
		"http://127.0.0.1:9000/v1/mcp":           {"api": {URL: upstream, Listen: ":9000"}, "b": other},
		"http://mcp.example:8470/v1/mcp":         {"api": {URL: upstream, Host: "mcp.example"}, "b": other},
		"":                                       {"api": other},
	} {
		daemon := configs.Default()
		daemon.Targets = served
		path := write(t, filepath.Join(t.TempDir(), "mcp.json"), `{"servers": {"api": {"url": "`+upstream+`"}}}`)
		got := install(t, path, Options{Daemon: &daemon}).Changes[0].After
		if got != want {
			t.Errorf("routed to %q, want %q", got, want)
		}
		p, err := proxy.New(proxy.Options{Config: daemon})
		if err != nil {
			t.Fatal(err)
		}
		for name, target := range served {
			if address, _ := url.Parse(got); target.URL == upstream && address.EscapedPath() != p.Path(name) {
				t.Errorf("routed to %q, but it is served at %q", got, p.Path(name))
			}
		}
		_ = p.Shutdown(t.Context())
	}
}
