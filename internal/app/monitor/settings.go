package monitor

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
)

const (
	settingsFile   = "last-served.yaml"
	settingsHeader = "# Written by mcpvigil serve, for commands that run while it is stopped.\n"
	settingsFormat = 1
)

// settings is the part of a config that stored data is read under. Without it
// the command line would trim a large recording to the default cap. Its keys
// are the config's, and it holds no address or credential.
type settings struct {
	Format    int                       `yaml:"mcpvigil_settings"`
	Recording configs.Recording         `yaml:"recording"`
	Rules     configs.Rules             `yaml:"rules"`
	Targets   map[string]targetSettings `yaml:"targets"`
	Fleet     fleetSettings             `yaml:"fleet,omitempty"`
}

type fleetSettings struct {
	Role configs.Role `yaml:"role"`
}

type targetSettings struct {
	Drift   configs.Drift   `yaml:"drift"`
	Capture configs.Capture `yaml:"capture,omitempty"`
}

// saveSettings replaces even a newer release's file, which would no longer say what was last served.
func saveSettings(dir string, config configs.Config) error {
	kept := settings{settingsFormat, config.Recording, config.Rules, map[string]targetSettings{}, fleetSettings{config.Fleet.Role}}
	for name, target := range config.Targets {
		kept.Targets[name] = targetSettings{target.Drift, target.Capture}
	}
	content, err := yaml.Marshal(kept)
	if err != nil {
		return err
	}
	return textfile.Replace(filepath.Join(dir, settingsFile), append([]byte(settingsHeader), content...), 0o600)
}

func loadSettings(dir string) (configs.Config, error) {
	config := configs.Default()
	path := filepath.Join(dir, settingsFile)
	content, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if errors.Is(err, fs.ErrPermission) {
		return config, fmt.Errorf("%w; run this as the user who owns the data folder", err)
	}
	if err == nil {
		var kept struct {
			Format int `yaml:"mcpvigil_settings"`
		}
		// A cap that is misread as absent would cost the recording.
		if yaml.Unmarshal(content, &kept) == nil && kept.Format > settingsFormat {
			return config, fmt.Errorf("%s was %w", path, baseline.ErrNewerFormat)
		}
		err = yaml.Unmarshal(content, &config)
	}
	if err != nil {
		return config, fmt.Errorf("%s: %w; running mcpvigil serve writes it anew", path, err)
	}
	return config, nil
}
