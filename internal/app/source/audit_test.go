//go:build unix

package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

// fakeTool makes a script the only program on PATH. It returns what the script
// was given: its arguments, and the files of its folder.
func fakeTool(t *testing.T, name, output, status string) (given func() string) {
	bin := folderOf(t, files{"output": output, name: `#!/bin/sh
		PATH=/usr/bin:/bin; here=$(dirname "$0")
		{ echo "$@"; ls -A; cat ./*; } > "$here/given"
		cat "$here/output"; exit ` + status})
	t.Setenv("PATH", bin)
	return func() string {
		text, _ := os.ReadFile(filepath.Join(bin, "given"))
		return string(text)
	}
}

const nodeAdvisory = `{"module_name":"left-pad","title":"Overflow","url":"https://example.com/GHSA-1","severity":"high"}`

func TestAuditReportsBecomeFindings(t *testing.T) {
	for _, c := range []struct{ tool, lock, text, output, status, given, want string }{
		{
			"npm", "package-lock.json", "{\n\"node_modules/left-pad\": {}}",
			`{"vulnerabilities":{"left-pad":{"via":[{"name":"left-pad","title":"Overflow","url":"https://example.com/GHSA-1","severity":"critical"}]},"app":{"via":["left-pad"]}}}`,
			"1", `{"dependencies":{"left-pad":"1"}}`, "high",
		},
		{"pnpm", "pnpm-lock.yaml", "packages:\n  left-pad@1:", `{"advisories":{"7":` + nodeAdvisory + `}}`, "1", "audit --json", "medium"},
		{"yarn", "yarn.lock", "\nleft-pad@1:", `{"type":"auditAdvisory","data":{"advisory":` + nodeAdvisory + "}}\n" + `{"type":"auditSummary"}`, "8", "audit --json", "medium"},
		{"pip-audit", "requirements.txt", "-e .\njinja2[i18n] == 2.0 ; os_name == 'nt'", `{"dependencies":[{"name":"jinja2","vulns":[{"id":"PYSEC-1"}]}]}`, "1", "requirements.txt\njinja2==2.0\n", "medium"},
		{"pip-audit", "uv.lock", "[[package]]\nname = \"jinja2\"\nversion = \"2.0\"", `{"dependencies":[{"name":"jinja2","vulns":[{"id":"PYSEC-1"}]}]}`, "1", "--no-deps --disable-pip", "medium"},
		{
			"govulncheck", "go.mod", "module a\nrequire example.com/pad v1.0.0",
			`{"config":{}} {"finding":{"osv":"GO-1","trace":[{"module":"example.com/pad"}]}} {"finding":{"osv":"GO-1","trace":[{"module":"example.com/pad","function":"Left"}]}}`,
			"0", "-json ./...", "medium",
		},
	} {
		t.Run(c.lock, func(t *testing.T) {
			given := fakeTool(t, c.tool, c.output, c.status)
			dir := folderOf(t, files{
				c.lock: c.text, "index.js": "run()", ".pnpmfile.cjs": "", ".npmrc": "",
				"package.json": `{"dependencies":{"left-pad":"1"},"scripts":{"prepare":"own-code"},"packageManager":"own-code"}`,
			})
			check(t, Options{Dir: dir}).expectStatus(t, "vulnerable-dependency", record.StatusNotReached, "--audit-dependencies")
			if given() != "" {
				t.Fatal("the tool ran unasked")
			}
			check(t, Options{Dir: dir, Audit: true}).expect(t, "vulnerable", c.lock+":2 vulnerable-dependency:"+c.want)
			exposed := strings.Contains(given(), "own-code") || strings.Contains(given(), "npmrc")
			if !strings.Contains(given(), c.given) || exposed && c.tool != "govulncheck" {
				t.Errorf("the tool was given:\n%s", given())
			}
		})
	}
}

func TestOnlyAWholeAuditPasses(t *testing.T) {
	node := files{"package.json": "{}", "package-lock.json": "{}", "index.js": "run()"}
	fakeTool(t, "npm", `{"vulnerabilities":{}}`, "0")
	check(t, Options{Dir: folderOf(t, node), Audit: true}).expectStatus(t, "vulnerable-dependency", record.StatusPassed, "")

	fakeTool(t, "npm", `{"message":"request failed: ENOTFOUND"}`, "1")
	for reason, content := range map[string]files{
		"ENOTFOUND":                  node,
		"govulncheck is not on PATH": {"go.mod": "module a", "a.go": "package a"},
		"without an exact version":   {"requirements.txt": "mcp>=1\nhttpx==0.28.1", "a.py": "pass"},
	} {
		report := check(t, Options{Dir: folderOf(t, content), Audit: true})
		if report.expectStatus(t, "vulnerable-dependency", record.StatusNotReached, reason); !strings.Contains(report.Partial, reason) {
			t.Errorf("the report is partial for %q", report.Partial)
		}
	}
}
