package enforce

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

const format = 1

// readFile leaves content as it is if there is no file. version points into content.
func readFile(path string, content any, version *int) error {
	text, err := textfile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	err = json.Unmarshal(text, content)
	switch {
	case *version > format:
		return fmt.Errorf("%s was %w", path, baseline.ErrNewerFormat)
	case err == nil && *version != format:
		err = errors.New("it lacks mcpvigil_enforcement")
	case err == nil:
		return nil
	}
	return fmt.Errorf("%s is damaged: %w; move it away to start a new one", path, err)
}

// writeFile never overwrites a newer format, since a wrapper may outlive an upgrade.
func writeFile(path string, content any) error {
	var old struct {
		Format int `json:"mcpvigil_enforcement"`
	}
	if err := readFile(path, &old, &old.Format); errors.Is(err, baseline.ErrNewerFormat) {
		return err
	}
	text, err := json.MarshalIndent(content, "", "  ")
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return textfile.Replace(path, append(text, '\n'), 0o600)
}
