package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

func loadText(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mcpvigil.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

const twoTargets = `# a comment
recording: {max_size: 2GiB, max_age: 30d}
targets:
  billing: &base {url: "http://127.0.0.1:3000/mcp", active: {calls: read-only, every: 24h}}
  copy: {<<: *base, url: "http://127.0.0.1:${UNSET_PORT:-3001}/mcp"}
  files:
    command: [sh, -c, "echo $${HOME} ${CONFIG_TEST_WORD}", 7]
`

func TestLoadKeepsDefaultsAndExpandsVariables(t *testing.T) {
	t.Setenv("CONFIG_TEST_WORD", "wörd")
	want := Default()
	want.Recording.MaxSize, want.Recording.MaxAge = 2<<30, 30*24*time.Hour
	daily := Active{Calls: CallsReadOnly, Every: 24 * time.Hour}
	want.Targets = map[string]Target{
		"billing": {URL: "http://127.0.0.1:3000/mcp", Active: daily},
		"copy":    {URL: "http://127.0.0.1:3001/mcp", Active: daily},
		"files":   {Command: []string{"sh", "-c", "echo ${HOME} wörd", "7"}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoTargets)
	for name, text := range map[string]string{
		"plain": twoTargets, "bom and crlf": "\ufeff" + strings.ReplaceAll(twoTargets, "\n", "\r\n"),
		"utf-16": utf16, "document marks": "---\n" + twoTargets + "---\n",
	} {
		got, err := loadText(t, text)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Target{}, "Source")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nlisen: x":                                               `:2: unknown key "lisen"; did you mean "listen"?`,
		"targets:\n  a:\n    uri: x":                               `:3: targets.a: unknown key "uri"; did you mean "url"?`,
		"targets:\n  a:\n    url: host:80/mcp":                     `:3: targets.a.url: the URL does not start with http://`,
		"targets:\n  a: {url: 'ftp://h'}":                          `:2: targets.a.url: the URL's scheme "ftp"`,
		"targets:\n  a: {url: 'http://h:99999'}":                   `port 99999`,
		"targets:\n  a:\n":                                         `:2: targets.a: needs a url or a command`,
		"targets:\n  a: {command: npx x}":                          `:2: targets.a.command: expected a list`,
		"targets:\n  ../a: {command: [x]}":                         `:2: targets.../a: a target's name`,
		"targets:\n  a: {command: [x]}\n  A: {command: [x]}":       `already belongs to the target "A"`,
		"targets:\n  a: {command: [x]}\n  a: {command: [y]}":       `:3: targets: "a" is already set on line 2`,
		"targets:\n  a: {command: [x], active: {calls: readonly}}": `did you mean "read-only"?`,
		"listen: ${CONFIG_TEST_UNSET}":                             `:1: listen: the variable CONFIG_TEST_UNSET is not set`,
		"tunnel: ['https://login.test/']":                          `:1: tunnel.0: this is not a host`,
		"targets:\n  a: {url: 'http://h/mcp '}":                    `:2: targets.a.url: the URL begins or ends with a space`,
		"targets:\n  a: {url: 'http://h', transport: stdio}":       `:2: targets.a.transport: stdio goes with a command`,
		"targets:\n  a: {command: [x], transport: sse}":            `:2: targets.a.transport: a command is served over`,
		"```yaml\nlisten: :1\n```":                                 "remove the ``` lines",
		"listen:\u00a0x\nenforce: true":                            `line 1 has a no-break space`,
		"listen: 8470":                                             `:1: listen: "8470" is not an address`,
		"drain_timeout: 30":                                        `"30" is not a length of time`,
		"limits: {connections: 1.5}":                               `"1.5" is not a whole number`,
		"limits: {queue: lots}":                                    `"lots" is not a size`,
		"targets:\n\ta: b":                                         `:2: found character that cannot start any token; indent with spaces`,
		"listen: :1\n---\nlisten: :2":                              `:3: a second YAML document`,
		"rules:\n  redact:\n  - 'a*'":                              `:3: rules.redact.0: it matches the empty string`,
		"rules:\n  custom:\n  - {id: policy/x, pattern: '('}":      `:3: rules.custom.0.pattern: error parsing regexp`,
		"targets: &a\n  <<: *a":                                    `aliases expand without end`,
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mcpvigil.yaml:") {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestATildeIsTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	config, err := loadText(t, "data_dir: ~/data")
	if want := filepath.Join(home, "data"); err != nil || config.DataDir != want {
		t.Errorf("got %q, %v; want %q", config.DataDir, err, want)
	}
}

func TestABadURLIsNotQuoted(t *testing.T) {
	_, err := loadText(t, "targets:\n  a: {url: 'http://bad host/mcp?access_token=abc123'}")
	if err == nil || strings.Contains(err.Error(), "abc123") {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(twoTargets)
	f.Add("a: &a [*a]")
	f.Fuzz(func(t *testing.T, text string) {
		if config, err := loadText(t, text); err == nil && config.Validate() != nil {
			t.Errorf("an invalid config was loaded: %v", config.Validate())
		}
	})
}
