package configs

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/base/envrefs"
	"github.com/mcpvigil/mcpvigil/record"
)

// loadClient takes the servers of an MCP client's own config as the targets.
func loadClient(path string, text []byte, only string) (Config, error) {
	file, err := clientconfig.Parse(path, text)
	if err != nil {
		return Config{}, err
	}
	for _, server := range file.Servers {
		noteVariables(&server)
	}
	if at := slices.IndexFunc(file.Servers, func(s clientconfig.Server) bool { return s.Target == only }); at >= 0 {
		file.Servers = file.Servers[at : at+1]
	}
	config := Default()
	config.Targets = map[string]Target{}
	var all []error
	for _, server := range file.Servers {
		if server.Skipped != "" {
			continue
		}
		target, unresolved := clientTarget(&server)
		for _, err := range unresolved {
			all = append(all, fmt.Errorf("%s:%w (server %q)", path, err, server.Name))
		}
		if len(unresolved) == 0 {
			var invalid problems
			invalid.target(server.Name, target)
			for _, found := range invalid {
				all = append(all, fmt.Errorf("%s:%d: %w", path, server.Line, found))
			}
		}
		target.Source = fmt.Sprintf("%s:%d", path, server.Line)
		config.Targets[server.Target] = target
	}
	if len(config.Targets) == 0 {
		first := file.Servers[0]
		all = append(all, fmt.Errorf("%s:%d: no server can be used; as for %q, %s", path, first.Line, first.Name, first.Skipped))
	}
	return config, errors.Join(all...)
}

func noteVariables(server *clientconfig.Server) {
	env, _ := server.Env() // clientTarget reports it, if the server is used
	values := slices.Concat(server.Command, slices.Collect(maps.Values(env)), slices.Collect(maps.Values(server.Headers)))
	for _, value := range append(values, server.URL) {
		for _, part := range value.Parts {
			if !part.Literal() {
				envrefs.Note("targets."+server.Target+".env.*", part.Variable)
			}
		}
	}
}

func clientTarget(server *clientconfig.Server) (target Target, unresolved []error) {
	resolve := func(value clientconfig.Value) string {
		text, err := value.Resolve()
		if err != nil {
			unresolved = append(unresolved, err)
		}
		return text
	}
	resolveAll := func(values map[string]clientconfig.Value) (texts map[string]string) {
		for name, value := range values {
			if texts == nil {
				texts = map[string]string{}
			}
			texts[name] = resolve(value)
		}
		return texts
	}
	env, err := server.Env()
	if err != nil {
		unresolved = append(unresolved, err)
	}
	target = Target{
		URL: resolve(server.URL), Headers: resolveAll(server.Headers),
		Env: resolveAll(env), Dir: server.Absolute(resolve(server.Dir)),
	}
	for _, word := range server.Command {
		target.Command = append(target.Command, resolve(word))
	}
	if len(target.Command) == 0 {
		target.Transport = record.Transport(server.Transport)
	}
	return target, unresolved
}
