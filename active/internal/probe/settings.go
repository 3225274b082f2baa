package probe

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// Setting is an argument or a variable that the operator gave a command.
type Setting struct {
	// Name is the flag or the variable, and is empty for a plain argument.
	Name, Value string
	// Folder is set if Value is a folder of this machine, which is then absolute.
	Folder bool
}

// Settings returns a command's arguments and variables, without any secret or address.
func (s *Scan) Settings() (settings []Setting) {
	target := s.Client.Target
	add := func(name, value string) {
		if value == "" || strings.Contains(value, "://") {
			return
		}
		setting := Setting{Name: name, Value: value}
		if info, err := os.Stat(value); err == nil && info.IsDir() {
			setting.Value, _ = filepath.Abs(value) // without a working directory, the command would not have started
			setting.Folder = true
		}
		settings = append(settings, setting)
	}
	flag := ""
	for i, shown := range redact.Command(target.Command) {
		name, value, joined := strings.Cut(shown, "=")
		switch {
		case i == 0 || shown != target.Command[i]:
		case joined && strings.HasPrefix(name, "-"):
			add(name, value)
		case strings.HasPrefix(shown, "-"):
			flag = shown
			continue
		case joined: // as in --vault notes=/srv/notes
			add(flag, name)
			add(flag, value)
		default:
			add(flag, shown)
		}
		flag = ""
	}
	for _, name := range slices.Sorted(maps.Keys(target.Env)) {
		variable := name + "=" + target.Env[name]
		if redact.Command([]string{variable})[0] == variable && !slices.Contains(systemVariables, name) {
			add(name, target.Env[name])
		}
	}
	return settings
}

// systemVariables say nothing of what a server works on.
var systemVariables = []string{"PATH", "HOME", "TMPDIR", "NODE_PATH", "PYTHONPATH", "VIRTUAL_ENV", "LD_LIBRARY_PATH"}
