// Package configfile loads the config that a command is given. Unlike package
// configs it knows every rule, so it also refuses a setting that names none.
package configfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/base/text"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// Load reads a config file, or returns the defaults if path is empty. A target
// that is not empty is the only one that will be used; see configs.LoadFor.
// From then on, what rules.redact matches is masked in logs and errors too.
func Load(path, target string) (config configs.Config, err error) {
	config = configs.Default()
	if path != "" {
		if config, err = configs.LoadFor(path, target); err != nil {
			return config, err
		}
		if err = analyzers.ValidateConfig(config, rules.All()); err != nil {
			return config, fmt.Errorf("%s: %w", path, err)
		}
		if err = redact.MaskAlso(config.Rules.Redact); err != nil {
			return config, fmt.Errorf("%s: %w", path, err)
		}
	}
	if config.Targets == nil {
		config.Targets = map[string]configs.Target{}
	}
	return config, nil
}

// Select returns the names of the targets that name selects from the config
// loaded from path: that one, or all in order if name is empty.
func Select(config configs.Config, path, name string) ([]string, error) {
	names := slices.Sorted(maps.Keys(config.Targets))
	switch {
	case name == "":
		return names, nil
	case slices.Contains(names, name):
		return []string{name}, nil
	}
	return nil, fmt.Errorf("%s has no target %q; %s", path, name, text.Hint(name, names))
}

// AddRules adds a config's rule settings to the options for judging saved
// files, and the ignore paths of options.Target or else of its only target.
func AddRules(options *analyzers.Options, path string) error {
	if path == "" && options.Target != "" {
		return errors.New("--target names a target of a config; give --config as well")
	}
	config, err := Load(path, "")
	if err != nil {
		return err
	}
	names, err := Select(config, path, options.Target)
	if len(names) == 1 {
		options.Drift.Ignore = slices.Concat(config.Targets[names[0]].Drift.Ignore, options.Drift.Ignore)
	}
	wired := private.Get(options)
	options.Rules, wired.Content = config.Rules, map[string]configs.Content{}
	for name, target := range config.Targets {
		wired.Content[name] = target.Content
	}
	private.Set(options, wired)
	return err
}
