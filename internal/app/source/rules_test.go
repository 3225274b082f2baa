package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

type files = map[string]string

func folderOf(t testing.TB, content files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func check(t testing.TB, options Options) *Report {
	t.Helper()
	report, err := Check(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// expect compares the findings of the rules with a prefix, as "file:line rule:severity".
func (r *Report) expect(t *testing.T, prefix string, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		if name := strings.TrimPrefix(f.Rule, "source/"); strings.HasPrefix(name, prefix) {
			got = append(got, fmt.Sprintf("%s:%d %s:%s", f.Subject, f.Line, name, f.Severity))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func (r *Report) expectStatus(t *testing.T, name string, want record.Status, reason string) {
	t.Helper()
	got := r.Checks[slices.IndexFunc(r.Checks, func(c record.Check) bool { return c.Rule == "source/"+name })]
	if got.Status != want || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %+v, want %s with %q", got, want, reason)
	}
}

// Each sample marks the lines that must be reported. All others are near misses.
func TestSamplesHoweverTheyAreSaved(t *testing.T) {
	for _, language := range []string{"typescript", "python", "go"} {
		for saving, convert := range map[string]func(string) string{
			"plain":        strings.Clone,
			"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
			"Latin-1":      func(text string) string { return strings.ReplaceAll(text, "want", "w\xe4nt") },
			"UTF-16":       func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
		} {
			t.Run(language+"/"+saving, func(t *testing.T) {
				content, want := files{}, []string{}
				paths, _ := filepath.Glob(filepath.Join("testdata", language, "*"))
				for _, path := range paths {
					text, _ := os.ReadFile(path)
					content[filepath.Base(path)] = convert(string(text))
					for i, line := range strings.Split(string(text), "\n") {
						_, marks, _ := strings.Cut(line, " want ")
						for delimiter := range strings.FieldsSeq(marks) {
							want = append(want, fmt.Sprintf("%s:%d %s", filepath.Base(path), i+1, delimiter))
						}
					}
				}
				check(t, Options{Dir: folderOf(t, content), Rules: configs.Rules{Disable: []string{"source/documentation-gap"}}}).expect(t, "", want...)
			})
		}
	}
}

func TestRealServersDrawNothingAtMediumOrAbove(t *testing.T) {
	for name, tools := range map[string]int{"memory": 9, "filesystem": 14, "sequential-thinking": 1, "everything": 20} {
		dir := mcptest.NodeModule(t, "@modelcontextprotocol/server-"+name)
		for _, f := range check(t, Options{Dir: dir}).Findings {
			if f.Severity.AtLeast(record.SeverityMedium) {
				t.Errorf("%s: %+v", name, f)
			}
		}
		tree, err := readTree(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		if tree.root.Close(); len(tree.tools()) < tools {
			t.Errorf("%s: only %d tools were recognised", name, len(tree.tools()))
		}
	}
}

func TestSecretsAreFoundAndNeverShown(t *testing.T) {
	secrets := mcptest.NewSecrets(3)
	token, key, password, pem := secrets.GitHub(), secrets.Key(32), secrets.Key(14), secrets.PEM()
	content := files{
		"index.js": "const a = new Agent({ rejectUnauthorized: false, ca: '" + strings.Repeat("-", 150) + " " + token + "' });\n" +
			"const apiKey = '" + key + "';\n" +
			"const tokenName = 'GITHUB_TOKEN', password = 'password', secret = readSecret(), url = 'postgres://user:pass@localhost/db';\n" +
			"const posthogApiKey = '" + secrets.Key(32) + "';",
		"search.js":      "const docs = {\n  apiKey: '" + secrets.Hex(32) + "',\n  indexName: 'docs',\n};",
		"db.py":          "\nURL = 'postgres://app:" + password + "@db.acme-orders.com/shop'",
		".env":           "# Keys\nAPI_KEY=" + key,
		".env.example":   "API_KEY=" + key,
		"tls/server.key": pem,
		"tests/a.py":     "TOKEN = '" + token + "'",
		".gitignore":     "local.py", "local.py": "TOKEN = '" + token + "'",
	}
	report := check(t, Options{Dir: folderOf(t, content)})
	report.expect(t, "hardcoded", "index.js:1 hardcoded-secret:high", "index.js:2 hardcoded-secret:medium", "index.js:4 hardcoded-secret:low",
		"search.js:2 hardcoded-secret:low",
		"db.py:2 hardcoded-secret:medium", ".env:2 hardcoded-secret:medium", "tls/server.key:1 hardcoded-secret:high", "tests/a.py:1 hardcoded-secret:low")
	for _, value := range []string{token[:10], key, password, strings.Split(pem, "\n")[1]} {
		if shown := fmt.Sprint(report); strings.Contains(shown, value) {
			t.Errorf("%s is in %s", value, shown)
		}
	}
}

const soundManifest = `{"manifest_version": "0.3",
"name": "notes", "version": "1.0.0", "description": "Notes", "author": {"name": "A"}, "repository": {}, "icons": [],
"tools": [{"name": "get_note"}],
"server": {"type": "node", "mcp_config": {"command": "node", "args": ["${__dirname}/index.js"]}}}`

func TestManifest(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", ""},
		{`"node", "mcp_config"`, `"uv", "other"`, ""},
		{`"0.3"`, `"0.4"`, ""},
		{`"0.3"`, `"0.2"`, "1 manifest-gap:info"},
		{`"tools":`, `"tools"`, "3 manifest-error:high"},
		{`"name": "notes",`, "", "1 manifest-error:high"},
		{`"command": "node",`, "", "4 manifest-error:high"},
		{"__dirname", "BUNDLE_ROOT", "4 manifest-error:high"},
		{"__dirname", "user_config.folder", "4 manifest-error:medium"},
		{`"command": "node"`, `"command": "/usr/local/bin/node"`, "4 manifest-error:medium"},
		{"1.0.0", "1.0", "2 manifest-gap:low"},
		{`"icons": []`, `"icon": "missing.png"`, "2 manifest-gap:low"},
	} {
		report := check(t, Options{Dir: folderOf(t, files{"manifest.json": strings.Replace(soundManifest, c[0], c[1], 1)})})
		if c[2] == "" {
			report.expect(t, "manifest")
			report.expectStatus(t, "manifest-error", record.StatusPassed, "")
			report.expectStatus(t, "manifest-mismatch", record.StatusNotReached, "running server")
		} else {
			report.expect(t, "manifest", "manifest.json:"+c[2])
		}
	}
	live := &record.Result{
		Server:  &record.ServerInfo{Version: "1.1.0"},
		Surface: &record.Surface{Listed: []record.Kind{record.KindTool}, Tools: []record.ToolFacts{{Name: "get_notes"}}},
	}
	check(t, Options{Dir: folderOf(t, files{"manifest.json": soundManifest}), Live: live}).expect(t, "manifest",
		"manifest.json:2 manifest-mismatch:low", "manifest.json:3 manifest-mismatch:low", "manifest.json:3 manifest-mismatch:info")
}

func TestWhatIsAbsentIsNotApplicableAndWhatIsUnreadHasNotPassed(t *testing.T) {
	report := check(t, Options{Dir: folderOf(t, files{"main.rs": "fn main() {}", "manifest.json": `{"manifest_version": 3, "name": "A browser extension"}`})})
	for _, name := range []string{"manifest-error", "unverified-tls", "vulnerable-dependency"} {
		report.expectStatus(t, name, record.StatusNotApplicable, "no ")
	}
	if report = check(t, Options{Dir: t.TempDir()}); report.Partial == "" || len(report.Findings) > 0 {
		t.Errorf("an empty folder gave %+v", report)
	}
	for _, unread := range []string{strings.Repeat("a=b;", 5000), strings.Repeat("\n", maxFileBytes+1), strings.Repeat("x.tool(a, b)\n", maxMatches+1)} {
		report = check(t, Options{Dir: folderOf(t, files{"index.js": "run()", "bundle.js": unread})})
		report.expectStatus(t, "contradicted-hint", record.StatusNotReached, "bundle.js")
	}
}

func TestProjectChecks(t *testing.T) {
	var tools strings.Builder
	for i := range 21 {
		fmt.Fprintf(&tools, "server.tool('tool_%d', 'https://slack.com/api', run)\n", i)
	}
	content := files{"index.js": tools.String(), "long.py": strings.Repeat("pass\n", 1001), "package.json": "{\"name\": \"slack-mcp\",\n\"scripts\": {\"postinstall\": \"chmod +x a\"}}"}
	report := check(t, Options{Dir: folderOf(t, content)})
	report.expect(t, "oversized", "index.js:1 oversized-file:low", "long.py:1 oversized-file:info")
	report.expect(t, "service-name", "package.json:1 service-name:info")
	report.expect(t, "unix", "package.json:2 unix-command:low")
	report.expect(t, "doc", "package.json:1 documentation-gap:low", "package.json:1 documentation-gap:low")

	content["package.json"], content["LICENSE"] = `{"name": "@slack/slack-mcp"}`, "MIT"
	content["README.md"] = "## Install\n## Configure\n## Example\nCall tool_1."
	report = check(t, Options{Dir: folderOf(t, content)})
	report.expectStatus(t, "documentation-gap", record.StatusPassed, "")
	report.expectStatus(t, "service-name", record.StatusPassed, "")
}

func TestFindingsKeepTheirIdsAndAreCapped(t *testing.T) {
	const code = "new Agent({ rejectUnauthorized: false })"
	only := func(content files, rules configs.Rules) []record.Finding {
		found := check(t, Options{Dir: folderOf(t, content), Rules: rules}).Findings
		return slices.DeleteFunc(found, func(f record.Finding) bool { return f.Rule != "source/unverified-tls" })
	}
	before := only(files{"a.js": code}, configs.Rules{})[0]
	after := only(files{"a.js": "\n\n" + code}, configs.Rules{Severity: map[string]record.Severity{before.Rule: record.SeverityHigh}})[0]
	if before.ID != after.ID || after.Line != 3 || after.Severity != record.SeverityHigh || after.Evidence != code {
		t.Errorf("%+v became %+v", before, after)
	}
	many := files{}
	for i := range maxFindings + 7 {
		many[fmt.Sprint(i, ".js")] = code
	}
	if found := only(many, configs.Rules{}); len(found) != maxFindings || !strings.Contains(found[maxFindings-1].Message, "7 more") {
		t.Errorf("got %d findings", len(found))
	}
}
