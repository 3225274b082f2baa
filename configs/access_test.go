package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadBeside(t *testing.T, text string, files map[string]string) (Config, error) {
	t.Helper()
	folder := t.TempDir()
	files["c.yaml"] = text
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(folder, "c.yaml"))
}

func TestAnyValueCanComeFromAFile(t *testing.T) {
	config, err := loadBeside(t, `
drain_timeout: ${file:span}
targets:
  a: {url: "http://a/mcp", headers: {Authorization: "Bearer ${file:my key}", X-Wide: "${file:wide}", X-Kept: "$${file:my key}"}}
`, map[string]string{"span": "3s\n", "my key": "\uFEFFk${HOME}\r\n", "wide": "\xFF\xFEk\x00\r\x00\n\x00"})
	headers := config.Targets["a"].Headers
	if err != nil || config.DrainTimeout.Seconds() != 3 || headers["Authorization"] != "Bearer k${HOME}" || headers["X-Wide"] != "k" || headers["X-Kept"] != "${file:my key}" {
		t.Errorf("%v, %v, %q", err, config.DrainTimeout, headers)
	}
}

func TestMistakesInAccessSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`listen: ${file:gone}`:      "gone: ",
		`listen: ${file:empty}`:     "empty is empty",
		`listen: ${file:large}`:     "large is larger than 1 MiB",
		`listen: ${file:.}`:         "cannot read the file",
		`listen: ${file:}`:          "needs a plain path",
		`listen: ${file:${HOME}/a}`: "needs a plain path",
		`admin_tokens: [{name: a, role: viewr, token: s3cret}]`:                                            "viewer",
		`admin_tokens: [{role: viewer, token: s3cret}]`:                                                    "needs a name",
		`admin_tokens: [{name: a, role: viewer}]`:                                                          "it is empty",
		`admin_tokens: [{name: a, role: viewer, token: "“s3cret”"}]`:                                       "outside ASCII",
		`admin_tokens: [{name: a, role: viewer, token: s3cret}, {name: b, role: operator, token: s3cret}]`: `"a" has the same token`,
		`admin_sso: {header: X-User}`:                                                                      "admin_sso.from: list the proxy's addresses",
		`admin_sso: {header: X-User, from: [0.0.0.0/0]}`:                                                   "would let anyone sign in",
		`admin_sso: {header: X-User, from: [proxy.example.com]}`:                                           "not an IP address",
		`admin_sso: {from: ["::1"]}`:                                                                       "admin_sso.header",
		`admin_sso: {header: X-User, from: ["::1"], operator_groups: [a]}`:                                 "admin_sso.groups_header",
		"listen:\u00a0127.0.0.1:1\n":                                                                       "line 1 has a no-break space",
		"listen\u00a0: 127.0.0.1:1\n":                                                                      "line 1 has a no-break space",
		"targets:\n  a:\n    url:\u00a0http://a/mcp\n":                                                     "line 3 has a no-break space",
		"targets:\n  a:\u00a0\n    url: http://a/mcp\n":                                                    "line 2 has a no-break space",
		"targets:\n  a:\n    url:\u00a0http://a/mcp\n    enforce: true\n":                                  "line 3 has a no-break space",
		"targets:\n  a:\n    url: \u00a0http://a/mcp\n    enforce: true\n":                                 "line 3 has a no-break space",
	} {
		_, err := loadBeside(t, text, map[string]string{"empty": "\n", "large": strings.Repeat("k", maxSecretFile+1)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
