package configs

import (
	"errors"
	"os"
	"path/filepath"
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
	read := references{folder: filepath.Dir(path)}
	file, err := yamlfile.Decode(path, text, &config, read.expand)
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

// resolvePaths makes paths mean the same wherever mcpvigil is started.
func (c *Config) resolvePaths(folder string) {
	resolve := func(paths ...*string) {
		for _, path := range paths {
			*path = absolute(folder, *path)
		}
	}
	resolve(&c.DataDir, &c.TLS.CertFile, &c.TLS.KeyFile, &c.AdminTLS.CertFile, &c.AdminTLS.KeyFile)
	resolve(&c.Fleet.CredentialsFile, &c.Fleet.TLS.CAFile, &c.Fleet.TLS.CertFile, &c.Fleet.TLS.KeyFile)
	for name, target := range c.Targets {
		resolve(&target.Dir, &target.TLS.CAFile, &target.TLS.CertFile, &target.TLS.KeyFile)
		c.Targets[name] = target
	}
}

func absolute(folder, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return filepath.Join(home, path[1:])
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
