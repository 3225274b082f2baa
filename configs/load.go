package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/internal/base/yamlfile"
)

// Load reads a config file over the defaults and validates it. Every error
// names the file and the line. Loading starts nothing. The file may also be an
// MCP client's own config, whose servers become the targets.
func Load(path string) (Config, error) { return LoadFor(path, "") }

// LoadFor is Load for work on one target. If a client's config lists it, the
// other servers are left out, so that their variables need not be set.
func LoadFor(path, target string) (Config, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Config{}, err
	}
	if clientconfig.Recognize(path, text) {
		return loadClient(path, text, target)
	}
	config := Default()
	file, err := yamlfile.Decode(path, text, &config, expandVariables)
	if err != nil {
		return Config{}, err
	}
	config.resolvePaths(filepath.Dir(path))
	for name, target := range config.Targets {
		target.Source = file.Place("targets." + name + ".command")
		config.Targets[name] = target
	}
	var located []error
	for _, problem := range config.problems() {
		located = append(located, file.Locate(problem.key, problem))
	}
	return config, errors.Join(located...)
}

var variable = regexp.MustCompile(`\$(\$?)\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// expandVariables replaces ${NAME} and ${NAME:-default}. $${NAME} is a literal ${NAME}.
func expandVariables(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		match := variable.FindStringSubmatch(reference)
		escaped, name, fallback := match[1] != "", match[2], match[3]
		value, isSet := os.LookupEnv(name)
		switch {
		case escaped:
			return reference[1:]
		case value == "" && fallback != "":
			return fallback[len(":-"):]
		case !isSet:
			err = fmt.Errorf("the variable %s is not set; set it, write ${%[1]s:-default}, or write $${%[1]s} to keep the text", name)
		}
		return value
	})
	return expanded, err
}

// resolvePaths makes paths mean the same wherever mcpvigil is started.
func (c *Config) resolvePaths(folder string) {
	resolve := func(paths ...*string) {
		for _, path := range paths {
			if home, err := os.UserHomeDir(); err == nil && (*path == "~" || strings.HasPrefix(filepath.ToSlash(*path), "~/")) {
				*path = filepath.Join(home, (*path)[1:])
			} else if *path != "" && !filepath.IsAbs(*path) {
				*path = filepath.Join(folder, *path)
			}
		}
	}
	resolve(&c.DataDir, &c.TLS.CertFile, &c.TLS.KeyFile, &c.AdminTLS.CertFile, &c.AdminTLS.KeyFile)
	resolve(&c.Fleet.CredentialsFile, &c.Fleet.TLS.CAFile, &c.Fleet.TLS.CertFile, &c.Fleet.TLS.KeyFile)
	for name, target := range c.Targets {
		resolve(&target.Dir, &target.TLS.CAFile, &target.TLS.CertFile, &target.TLS.KeyFile)
		c.Targets[name] = target
	}
}
