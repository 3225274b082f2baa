package clientsetup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/internal/mcp/process"
)

func (p *Plan) wrap(server *clientconfig.Server, options Options) (Change, error) {
	own := maskedCommand(server.Command)
	old := server.Wrapper()
	switch {
	case old != nil:
		wrapper := options.update(old)
		if slices.Equal(wrapper, old) {
			return Change{}, errInstalled
		}
		p.editor.Rewrap(server, wrapper)
		return Change{Before: joinWords(old) + " " + own, After: joinWords(wrapper) + " " + own}, nil
	case server.IsMcpvigil():
		return Change{}, errors.New("it is mcpvigil itself")
	}
	wrapper := options.update([]string{options.Program, "wrap", "--name", p.freeTarget(options.Prefix + server.Target), "--"})
	p.editor.Wrap(server, wrapper)
	return Change{Before: own, After: joinWords(wrapper) + " " + own, Note: missingProgram(server)}, nil
}

// update sets our flags in a wrapper and keeps those that its user added. It
// also fixes the path of a program that has moved.
func (o Options) update(wrapper []string) []string {
	words := slices.Clone(wrapper[:len(wrapper)-1])
	if filepath.IsAbs(words[0]) && !isFile(words[0]) {
		words[0] = o.Program
	}
	if at := slices.Index(words[:len(words)-1], "--data-dir"); o.DataDir != "" && at >= 0 {
		words[at+1] = o.DataDir
	} else if o.DataDir != "" {
		words = append(words, "--data-dir", o.DataDir)
	}
	if o.Enforce && !slices.Contains(words, "--enforce") {
		words = append(words, "--enforce")
	}
	return append(words, "--")
}

func wrappedTargets(file *clientconfig.File) map[string]bool {
	names := map[string]bool{}
	for _, server := range file.Servers {
		wrapper := server.Wrapper()
		if at := slices.Index(wrapper, "--name"); at >= 0 {
			names[strings.ToLower(wrapper[at+1])] = true
		}
	}
	return names
}

// freeTarget avoids the names of other wrappers, since the two servers would share a baseline.
func (p *Plan) freeTarget(wanted string) string {
	wanted = clientconfig.TargetName(wanted)
	name := wanted
	for n := 2; p.targets[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	p.targets[strings.ToLower(name)] = true
	return name
}

// missingProgram is only a warning, since the client may have another PATH.
func missingProgram(server *clientconfig.Server) string {
	program, err := server.Command[0].Resolve()
	dir, _ := server.Dir.Resolve()
	if env, _ := server.Env(); err != nil || !env["PATH"].Empty() {
		return ""
	}
	if _, err := process.LookPath(process.Options{Command: []string{program}, Dir: server.Absolute(dir)}); err != nil {
		return err.Error()
	}
	return ""
}
