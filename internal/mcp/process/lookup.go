package process

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrNotFound means that a server's program does not exist.
var ErrNotFound = errors.New("command not found")

// LookPath finds the program that Start would run, as MCP clients do: on the
// server's own PATH, or relative to its working directory.
func LookPath(options Options) (string, error) {
	if info, err := os.Stat(options.Dir); options.Dir != "" && (err != nil || !info.IsDir()) {
		return "", fmt.Errorf("working directory %q is not a folder", options.Dir)
	}
	env := environment(options)
	where := search{dir: options.Dir, path: filepath.SplitList(env.get("PATH"))}
	if onWindows {
		where.extensions = strings.Split(cmp.Or(env.get("PATHEXT"), ".COM;.EXE;.BAT;.CMD"), ";")
	}
	return where.find(options.Command[0])
}

// search is where programs are looked for. With extensions, a file's name
// says that it can be run; without, its mode does.
type search struct {
	dir        string
	path       []string
	extensions []string
}

func (s search) find(name string) (string, error) {
	folders, hint := s.path, " on PATH; install it or give its full path"
	if filepath.Base(name) != name {
		folders, hint = []string{""}, ""
	}
	var denied string
	for _, folder := range folders {
		for _, file := range s.fileNames(name) {
			candidate, err := s.absolute(filepath.Join(folder, file))
			if err != nil {
				return "", err
			}
			info, err := os.Stat(candidate)
			if err != nil || info.IsDir() {
				continue
			}
			if s.extensions != nil || info.Mode()&0o111 != 0 {
				return candidate, nil
			}
			denied = cmp.Or(denied, candidate)
		}
	}
	if denied != "" {
		return "", fmt.Errorf("%q is not executable: %w", denied, fs.ErrPermission)
	}
	// Only the first word is shown, since the rest may be a credential.
	if program, _, several := strings.Cut(name, " "); several && !strings.ContainsAny(program, `/\`) {
		return "", fmt.Errorf("%w: %q is one word; give the program and each argument separately", ErrNotFound, program+" ...")
	}
	return "", fmt.Errorf("%w: %q does not exist%s", ErrNotFound, name, hint)
}

func (s search) absolute(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	return filepath.Abs(path)
}

// fileNames leaves out a bare name on Windows, where npm puts a shell script
// called npx beside npx.cmd.
func (s search) fileNames(name string) []string {
	var names []string
	if s.extensions == nil || filepath.Ext(name) != "" {
		names = append(names, name)
	}
	for _, extension := range s.extensions {
		if extension != "" {
			names = append(names, name+strings.ToLower(extension))
		}
	}
	return names
}
