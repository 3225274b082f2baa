package clientconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// Value is a string of a client's config, cut where the client would fill something in.
type Value struct {
	Parts []Part
	Line  int
}

// Part is literal text or a reference.
type Part struct {
	// Text is the part as it was written.
	Text string
	// Variable is the environment variable that stands here.
	Variable string
	// Default, if not nil, holds where the variable is unset or empty.
	Default *string
	// File, if set, is the file whose content the client puts here. Variable
	// is then a name for those who cannot refer to a file.
	File string

	fromEnvFile *string // holds where the variable is unset
}

// Literal reports whether the part is plain text.
func (p Part) Literal() bool { return p.Variable == "" }

func literal(text string, line int) Value { return Value{[]Part{{Text: text}}, line} }

// Empty reports whether the value is absent or has no text.
func (v Value) Empty() bool { return len(v.Parts) == 0 }

// String returns the value with its references as they were written.
func (v Value) String() string {
	var text strings.Builder
	for _, part := range v.Parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// Resolve fills the references in. Its errors begin with a line number.
func (v Value) Resolve() (string, error) {
	var text strings.Builder
	for _, part := range v.Parts {
		filled, err := part.resolve()
		if err != nil {
			return "", fmt.Errorf("%d: %w", v.Line, err)
		}
		text.WriteString(filled)
	}
	return text.String(), nil
}

func (p Part) resolve() (string, error) {
	if p.Literal() {
		return p.Text, nil
	}
	if p.File != "" {
		content, err := textfile.Read(p.File)
		return strings.TrimSpace(string(content)), err
	}
	value, isSet := os.LookupEnv(p.Variable)
	switch {
	case !isSet && p.fromEnvFile != nil:
		return *p.fromEnvFile, nil
	case value == "" && p.Default != nil:
		return *p.Default, nil
	case isSet:
		return value, nil
	case strings.HasPrefix(p.Variable, fallbackPrefix):
		return "", fmt.Errorf("only the client can fill in %s; give its value in the variable %s", p.Text, p.Variable)
	}
	return "", fmt.Errorf("the variable %s is not set", p.Variable)
}

// dialect is how one client reads its file.
type dialect struct {
	editor   bool // ${env:NAME}, ${workspaceFolder} and the like
	braces   bool // ${NAME} and ${NAME:-default}
	bare     bool // $NAME
	opencode bool // {env:NAME} and {file:PATH}
	dotenv   bool // variables also come from the nearest .env file
	toml     bool
}

// dialectOf tells the client from the file's shape and place. A file that
// could be anybody's gets every notation that is no likely literal.
func dialectOf(path string, root *node, toml bool) dialect {
	name, folder := filepath.Base(path), filepath.Base(filepath.Dir(path))
	usesHTTPURL := slices.ContainsFunc(serverTable(root).members(), func(entry *node) bool { return entry.get("httpUrl") != nil })
	switch {
	case toml:
		return dialect{toml: true}
	case name == "claude_desktop_config.json" || isBareEntry(root) || root.get("context_servers") != nil:
		return dialect{}
	case root.get("mcpServers") == nil && (isOpencodeTable(root.get("mcp")) || isOpencodeTable(root.get("mcp").get("servers"))):
		return dialect{opencode: true}
	case name == "mcp-config.json" && root.get("mcpServers") != nil:
		return dialect{editor: true, braces: true, bare: true}
	case root.get("mcpServers") == nil && serverTable(root) != nil, folder == ".cursor", name == "mcp_config.json":
		return dialect{editor: true}
	case folder == ".gemini" || usesHTTPURL || name == "settings.json" && folder != ".claude":
		return dialect{braces: true, bare: true, dotenv: true}
	}
	return dialect{editor: true, braces: true}
}

// scope is what the references of one entry can name.
type scope struct {
	dialect
	workspace string
	folder    string // the config's own
	inputs    *node
	envFile   map[string]string
	// anyProject is set for a user's own config, whose workspace is whichever one is open.
	anyProject bool
}

var (
	reference         = regexp.MustCompile(`\$\{[^${}]+\}|\$\w+`)
	opencodeReference = regexp.MustCompile(`\{(env|file):[^}]+\}`)
	withDefault       = regexp.MustCompile(`^([A-Za-z_]\w*)(?::-(.*))?$`)
	notInEnvName      = regexp.MustCompile(`[^A-Z0-9]+`)
)

// fallbackPrefix starts the environment variables that replace values which only a client can fill in.
const fallbackPrefix = "MCPVIGIL_"

// VariableName makes an environment variable's name of any text.
func VariableName(text string) string {
	name := strings.Trim(notInEnvName.ReplaceAllString(strings.ToUpper(text), "_"), "_")
	if name == "" || name[0] <= '9' {
		return "MCP_" + name
	}
	return name
}

func (s scope) parse(text string) (parts []Part) {
	add := func(part Part) {
		if value, listed := s.envFile[part.Variable]; listed {
			part.fromEnvFile = &value
		}
		if last := len(parts) - 1; last >= 0 && part.Literal() && parts[last].Literal() {
			parts[last].Text += part.Text
		} else if part.Text != "" {
			parts = append(parts, part)
		}
	}
	from, pattern, read := 0, reference, s.reference
	if s.opencode {
		pattern, read = opencodeReference, s.opencodeReference
	}
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		add(Part{Text: text[from:at[0]]})
		add(read(text[at[0]:at[1]]))
		from = at[1]
	}
	add(Part{Text: text[from:]})
	return parts
}

func (s scope) opencodeReference(written string) Part {
	source, name, _ := strings.Cut(written[1:len(written)-1], ":")
	if source == "env" {
		return Part{Text: written, Variable: name}
	}
	return Part{Text: written, Variable: fallbackPrefix + VariableName(written), File: absolute(s.folder, name)}
}

func (s scope) reference(written string) Part {
	part := Part{Text: written}
	if written[1] != '{' {
		// The client leaves an unset one as it is, as in the password pa$word.
		name := written[1:]
		_, listed := s.envFile[name]
		if _, isSet := os.LookupEnv(name); s.bare && name[0] > '9' && (isSet || listed || name == strings.ToUpper(name)) {
			part.Variable = name
		}
		return part
	}
	body := written[2 : len(written)-1]
	if s.editor {
		if found, ok := s.editorReference(body); ok {
			found.Text = cmp.Or(found.Text, written)
			return found
		}
	}
	if match := withDefault.FindStringSubmatch(body); match != nil && s.braces {
		if part.Variable = match[1]; match[1] != body {
			part.Default = &match[2]
		}
	}
	return part
}

func (s scope) editorReference(body string) (Part, bool) {
	home, _ := os.UserHomeDir()
	if s.anyProject && strings.HasPrefix(body, "workspace") {
		return Part{Variable: fallbackPrefix + VariableName(body)}, true
	}
	switch body {
	case "userHome":
		return Part{Text: home}, true
	case "workspaceFolder", "workspaceRoot":
		return Part{Text: s.workspace}, true
	case "workspaceFolderBasename":
		return Part{Text: filepath.Base(s.workspace)}, true
	case "pathSeparator", "/":
		return Part{Text: string(filepath.Separator)}, true
	}
	source, name, _ := strings.Cut(body, ":")
	part := Part{Variable: fallbackPrefix + VariableName(body)}
	switch {
	case name == "" || name[0] == '-':
		return Part{}, false
	case source == "env":
		part.Variable = name
	case source == "file":
		part.File = absolute(s.workspace, name)
	case source == "input":
		for _, input := range s.inputs.items() {
			if preset := input.get("default"); input.get("id").String() == name && preset.given() {
				part.Default = &preset.text
			}
		}
	case source != "config" && source != "command" && source != "workspaceFolder":
		return Part{}, false
	}
	return part, true
}
