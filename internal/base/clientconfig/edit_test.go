package clientconfig

import (
	"fmt"
	"path/filepath"
	"testing"
)

func commandsOf(file *File) (commands []string) {
	for _, server := range file.Servers {
		commands = append(commands, fmt.Sprint(server.Name, server.Command))
	}
	return commands
}

// The samples of each client are tested in package clientsetup.
func FuzzWrappingAndRestoringKeepEveryCommand(f *testing.F) {
	f.Add(`{"mcpServers":{"a":{"command":"x","args":["1",2]},"b":{"args":[],"command":"y"},"c":{"command":"z",},}} // end`, false)
	f.Add(`{"command":"x","args":null}`, false)
	f.Add("[mcp_servers.a]\ncommand='x' # why\r\n[mcp_servers.b]\nargs=[ # first\n 1, true, 'z']\ncommand=\"y\"", true)
	f.Add(`mcp_servers={a={command="x"},b.command="y"}`, true)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, toml bool) {
		path := filepath.Join(folder, map[bool]string{true: "a.toml", false: "a.json"}[toml])
		original, err := Parse(path, []byte(text))
		if err != nil {
			return
		}
		change := func(file *File, edit func(*Editor, *Server)) *File {
			editor := file.Edit()
			for _, server := range file.Servers {
				edit(editor, &server)
			}
			changed, err := Parse(path, editor.Text())
			if err != nil || fmt.Sprint(commandsOf(changed)) != fmt.Sprint(commandsOf(original)) {
				t.Fatalf("%q became %q: %v", text, editor.Text(), err)
			}
			return changed
		}
		wrapped := change(original, func(e *Editor, s *Server) {
			if len(s.Command) > 0 && !s.Installed && !s.IsMcpvigil() {
				e.Wrap(s, []string{"mcpvigil", "wrap", "--name", s.Target, "--"})
			}
		})
		change(wrapped, func(e *Editor, s *Server) {
			if s.Installed && !original.serverLike(s).Installed {
				e.Restore(s, original)
			}
		})
	})
}
