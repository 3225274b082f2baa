package clientsetup

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/record"
)

// Starter is an mcpvigil config made from a client's.
type Starter struct {
	YAML []byte
	// Variables must be set before it is loaded. They hold no value.
	Variables []Variable
	Skipped   []clientconfig.Server
}

// Variable is an environment variable that a Starter refers to.
type Variable struct {
	Name string
	// Source says where its value is to be found.
	Source string
}

type starterTarget struct {
	URL       string            `yaml:"url,omitempty"`
	Transport record.Transport  `yaml:"transport,omitempty"`
	Headers   map[string]string `yaml:"headers,omitempty"`
	Command   []string          `yaml:"command,omitempty,flow"`
	Env       map[string]string `yaml:"env,omitempty"`
	Dir       string            `yaml:"cwd,omitempty"`
}

// NewStarter turns a client's servers into targets. References stay
// references, and a literal credential becomes one.
func NewStarter(file *clientconfig.File) (*Starter, error) {
	t := &translator{path: file.Path, values: map[string]string{}}
	targets := map[string]starterTarget{}
	// The client's own variables are claimed first, so that none is given a second meaning.
	for _, claiming := range []bool{true, false} {
		t.claiming, t.starter.Skipped = claiming, nil
		for _, server := range file.Servers {
			if server.Skipped != "" {
				t.starter.Skipped = append(t.starter.Skipped, server)
				continue
			}
			var err error
			if targets[server.Target], err = t.target(&server); err != nil {
				return nil, fmt.Errorf("%s:%w", file.Path, err)
			}
		}
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("%s: every server in it is disabled or cannot be used", file.Path)
	}
	text := bytes.NewBufferString("# The MCP servers that mcpvigil monitors. Start it with: mcpvigil serve --config FILE\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]map[string]starterTarget{"targets": targets}); err != nil {
		return nil, err
	}
	t.starter.YAML = text.Bytes()
	return &t.starter, nil
}

// translator rewrites a client's values in our notation.
type translator struct {
	path     string
	claiming bool
	starter  Starter
	values   map[string]string // each variable's credential; empty for the client's own variables
}

func (t *translator) target(server *clientconfig.Server) (starterTarget, error) {
	env, err := server.Env()
	if err != nil {
		return starterTarget{}, err
	}
	table := func(what string, values map[string]clientconfig.Value) map[string]string {
		texts := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			texts[name] = t.value(location{server, what + " " + name, name, what == "variable"}, values[name])
		}
		return texts
	}
	target := starterTarget{
		URL:     t.value(location{server: server, what: "url"}, server.URL),
		Headers: table("header", server.Headers),
		Env:     table("variable", env),
		Dir:     t.value(location{server: server, what: "cwd"}, server.Dir),
	}
	if !strings.HasPrefix(target.Dir, "${") {
		target.Dir = server.Absolute(target.Dir)
	}
	for i, word := range server.Command {
		at := location{server: server, what: fmt.Sprintf("argument %d", i), name: flagBefore(server.Command, i)}
		target.Command = append(target.Command, t.value(at, word))
	}
	if target.Command == nil {
		target.Transport = record.Transport(server.Transport)
	}
	return target, nil
}

// location is where a value is in the client's config.
type location struct {
	server     *clientconfig.Server
	what, name string
	isVariable bool
}

var ourReference = regexp.MustCompile(`\$\{(file:[^}]*|[A-Za-z_]\w*(:-[^}]*)?)\}`)

func escape(text string) string { return ourReference.ReplaceAllString(text, "$$$0") }

func (t *translator) value(at location, value clientconfig.Value) string {
	var text strings.Builder
	for _, part := range value.Parts {
		if !part.Literal() {
			text.WriteString(t.reference(at, part, value.Line))
			continue
		}
		name := at.name
		if len(value.Parts) > 1 {
			name = "" // The reference beside it is the credential.
		}
		text.WriteString(replaceSecrets(name, part.Text, escape, func(found secret) string {
			source := fmt.Sprintf("%s:%d: %s of %q", t.path, value.Line, at.what, at.server.Name)
			variable := clientconfig.VariableName(at.server.Target + "_" + found.name)
			if whole := found.end-found.start == len(value.String()); !whole {
				source += ", only the credential in it"
			} else if at.isVariable {
				variable = clientconfig.VariableName(at.name)
			}
			return "${" + t.variableFor(variable, part.Text[found.start:found.end], source) + "}"
		}))
	}
	return text.String()
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (t *translator) reference(at location, part clientconfig.Part, line int) string {
	if part.File != "" {
		return "${file:" + part.File + "}"
	}
	name := part.Variable
	if !variableName.MatchString(name) {
		name = clientconfig.VariableName(name)
	}
	_, known := t.values[name]
	t.values[name] = ""
	if preset := part.Default; preset != nil && len(findSecrets(cmp.Or(at.name, name), *preset)) == 0 && !strings.Contains(*preset, "}") {
		return "${" + name + ":-" + *preset + "}"
	}
	if !known {
		source := fmt.Sprintf("%s:%d: used by %s of %q", t.path, line, at.what, at.server.Name)
		t.starter.Variables = append(t.starter.Variables, Variable{name, source})
	}
	return "${" + name + "}"
}

// variableFor returns the variable for a credential: the wanted one, unless that has another value.
func (t *translator) variableFor(wanted, credential, source string) string {
	name := wanted
	for n := 2; !t.claiming; n++ {
		held, taken := t.values[name]
		if !taken {
			t.values[name] = credential
			t.starter.Variables = append(t.starter.Variables, Variable{name, source})
		}
		if !taken || held == credential {
			break
		}
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
	return name
}
