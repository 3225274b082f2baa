package clientsetup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// BackupPath is where a config is kept as it would be without mcpvigil.
func BackupPath(path string) string { return path + ".mcpvigil.bak" }

// saved is a config as it is on disk.
type saved struct {
	path    string
	content []byte
	file    *clientconfig.File
	backup  *clientconfig.File // nil if there is none that can be read
}

func readSaved(path string) (*saved, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	s := &saved{path: path, content: content}
	if again, err := s.encode(text); err != nil || !bytes.Equal(again, content) {
		return nil, fmt.Errorf("%s:1: its UTF-16 is damaged, so it could not be written back as it is; save it as UTF-8", path)
	}
	if s.file, err = clientconfig.Parse(path, text); err != nil {
		return nil, err
	}
	if text, err := textfile.Read(BackupPath(path)); err == nil {
		s.backup, _ = clientconfig.Parse(path, text)
	}
	return s, nil
}

func (s *saved) encode(text []byte) ([]byte, error) {
	return textfile.Encoding(s.content).NewEncoder().Bytes(text)
}

func (s *saved) checkNames(wanted []string) error {
	var names []string
	for _, server := range s.file.Servers {
		names = append(names, server.Name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no server %q; %s", s.path, name, text.Hint(name, names))
		}
	}
	return nil
}

// uninstalled returns the config with every server restored, so that a second
// install never replaces the backup by a routed file.
func (s *saved) uninstalled() ([]byte, error) {
	editor := s.file.Edit()
	for _, server := range s.file.Servers {
		if server.Installed {
			editor.Restore(&server, s.backup)
		}
	}
	return s.encode(editor.Text())
}

// Save makes the changes. The config is replaced in one step, and keeps its
// encoding, permissions and owner; a symbolic link to it stays one.
func (p *Plan) Save() error {
	if p.Count() == 0 {
		return nil
	}
	text := p.editor.Text()
	edited, err := clientconfig.Parse(p.path, text)
	if err != nil {
		return fmt.Errorf("nothing was changed, since the result could not be read back: %w", err)
	}
	content, err := p.encode(text)
	if err != nil {
		return err
	}
	target, info, err := p.writable()
	if err != nil {
		return err
	}
	if p.installing {
		if err := p.saveBackup(info); err != nil {
			return err
		}
	}
	if err := replace(target, content, info.Mode().Perm(), info); err != nil {
		return err
	}
	return p.removeUnused(edited, content, info)
}

func (s *saved) writable() (target string, info fs.FileInfo, err error) {
	if target, err = filepath.EvalSymlinks(s.path); err != nil {
		return "", nil, err
	}
	if info, err = os.Stat(target); err != nil {
		return "", nil, err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return "", nil, fmt.Errorf("%s is read-only, so nothing was changed", s.path)
	}
	if now, err := os.ReadFile(target); err != nil || !bytes.Equal(now, s.content) {
		return "", nil, fmt.Errorf("%s has just been written by another program, so nothing was changed; try again", s.path)
	}
	return target, info, nil
}

// saveBackup comes before the change, so that a crash cannot lose an address.
func (p *Plan) saveBackup(config fs.FileInfo) error {
	original, err := p.uninstalled()
	if err != nil {
		return err
	}
	if err := replace(BackupPath(p.path), original, 0o600, config); err != nil {
		return err
	}
	return p.saveRoutes(config)
}

func (p *Plan) saveRoutes(config fs.FileInfo) error {
	path := clientconfig.RoutesPath(p.path)
	if len(p.editor.Routes) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	routes, err := p.editor.Routes.Encode()
	if err != nil {
		return err
	}
	return replace(path, routes, 0o600, config)
}

// removeUnused drops the routes that are no longer used, and a backup that equals the config.
func (p *Plan) removeUnused(edited *clientconfig.File, content []byte, config fs.FileInfo) error {
	maps.DeleteFunc(p.editor.Routes, func(address string, _ clientconfig.Route) bool {
		return !slices.ContainsFunc(edited.Servers, func(s clientconfig.Server) bool { return s.Address() == address })
	})
	if backup, err := os.ReadFile(BackupPath(p.path)); err == nil && bytes.Equal(backup, content) {
		return errors.Join(os.Remove(BackupPath(p.path)), p.saveRoutes(config))
	}
	return p.saveRoutes(config)
}

func replace(path string, content []byte, mode fs.FileMode, ownedLike fs.FileInfo) error {
	if err := textfile.Replace(path, content, mode); err != nil {
		return err
	}
	copyOwner(path, ownedLike)
	return nil
}
