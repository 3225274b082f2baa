package clientsetup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// Known is a place where a client keeps its config.
type Known struct{ Client, Path string }

// knownPlaces lists each client's config in the current project, then the user's own.
func knownPlaces() []Known {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	zed := filepath.Join(settings, "zed")
	if runtime.GOOS == "darwin" {
		zed = filepath.Join(home, ".config", "zed")
	}
	places := append(packagedClaudeDesktop(), []Known{
		{"claude-desktop", filepath.Join(settings, "Claude", "claude_desktop_config.json")},
		{"claude-code", ".mcp.json"},
		{"claude-code", filepath.Join(home, ".claude.json")},
		{"vscode", filepath.Join(".vscode", "mcp.json")},
		{"vscode", filepath.Join(settings, "Code", "User", "mcp.json")},
		{"cursor", filepath.Join(".cursor", "mcp.json")},
		{"cursor", filepath.Join(home, ".cursor", "mcp.json")},
		{"windsurf", filepath.Join(home, ".codeium", "windsurf", "mcp_config.json")},
		{"codex", filepath.Join(".codex", "config.toml")},
		{"codex", filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")},
		{"gemini", filepath.Join(".gemini", "settings.json")},
		{"gemini", filepath.Join(home, ".gemini", "settings.json")},
		{"copilot", filepath.Join(cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(home, ".copilot")), "mcp-config.json")},
		{"zed", filepath.Join(".zed", "settings.json")},
		{"zed", filepath.Join(zed, "settings.json")},
	}...)
	for _, folder := range []string{".", ".opencode", filepath.Join(xdg, "opencode")} {
		places = append(places, Known{"opencode", filepath.Join(folder, "opencode.jsonc")}, Known{"opencode", filepath.Join(folder, "opencode.json")})
	}
	return places
}

// packagedClaudeDesktop finds the config of an MSIX install, to which Windows
// redirects the app's use of the roaming folder. It hides the usual one.
func packagedClaudeDesktop() (places []Known) {
	local := os.Getenv("LOCALAPPDATA")
	if local == "" {
		return nil
	}
	matches, _ := fs.Glob(os.DirFS(local), "Packages/*Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json") // the pattern is valid
	for _, match := range matches {
		places = append(places, Known{"claude-desktop", filepath.Join(local, match)})
	}
	return places
}

// Clients returns the names that Locate takes in place of a path.
func Clients() []string {
	var names []string
	for _, known := range knownPlaces() {
		names = append(names, known.Client)
	}
	return slices.Compact(names)
}

// Found returns the client configs that exist for this user and this folder.
func Found() []Known {
	return slices.DeleteFunc(knownPlaces(), func(known Known) bool { return !isFile(known.Path) })
}

// Locate returns the config that a path or a client's name stands for.
func Locate(given string) (string, error) {
	if isFile(given) || strings.ContainsAny(given, `./\`) {
		return given, nil
	}
	if !slices.Contains(Clients(), given) {
		return "", fmt.Errorf("%q is neither a file nor a client; %s", given, text.Hint(given, Clients()))
	}
	var tried, empty []string
	for _, known := range knownPlaces() {
		if known.Client != given {
			continue
		}
		if !isFile(known.Path) {
			tried = append(tried, known.Path)
			continue
		}
		// A project's settings may be about other things, while the user's own list the servers.
		if _, err := clientconfig.Read(known.Path); !errors.Is(err, clientconfig.ErrNoServers) {
			return known.Path, nil
		}
		empty = append(empty, known.Path)
	}
	if len(empty) > 0 {
		return empty[0], nil
	}
	return "", fmt.Errorf("%s has no config at %s; give the file's path", given, strings.Join(tried, " or "))
}

// Executable returns the path of this program. It prefers a symlink on PATH to
// the file behind it, which a package manager moves at each upgrade.
func Executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("%w; give --program", err)
	}
	if link, err := exec.LookPath("mcpvigil"); err == nil {
		linked, _ := os.Stat(link)
		if own, err := os.Stat(self); err == nil && os.SameFile(own, linked) {
			return filepath.Abs(link)
		}
	}
	if strings.Contains(filepath.ToSlash(self), "/go-build") {
		return "", errors.New("this program is a temporary build, which the client would not find again; use go install, or give --program")
	}
	return self, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
