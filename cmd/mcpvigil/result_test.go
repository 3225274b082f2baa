package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// savedResult writes a result with one finding of the given severity.
func savedResult(t *testing.T, id, severity string) string {
	t.Helper()
	return savedFile(t, "result.json", `{"schema_version":1,"command":"check","findings":[
		{"id":"`+id+`","rule":"leak/secret","target":"t","subject":"get_key","severity":"`+severity+`","confidence":"confirmed","message":"A key."}]}`)
}

func TestReportExitStatus(t *testing.T) {
	high, medium := savedResult(t, "1", "high"), savedResult(t, "2", "medium")
	waivers := savedFile(t, "w.yaml", "waivers: [{rule: leak/secret, owner: ann, reason: a sample, expires: 2999-01-01}]")
	for _, c := range []struct {
		status int
		want   string
		args   []string
	}{
		{1, "FAIL under the balanced policy", []string{high}},
		{0, "PASS under the advisory policy", []string{high, "--policy", "advisory"}},
		{0, `"level": "L3"`, []string{medium, "--format", "json"}},
		{1, "**FAIL**", []string{high, "--format", "md", "--verbose"}},
		{1, "FAIL under the strict policy", []string{medium, "--policy", "strict"}},
		{0, "waived by ann", []string{high, "--waivers", waivers}},
		{1, "1 new, 1 fixed, 0 unchanged", []string{high, "--compare", medium}},
		{0, "github-copilot-cli", []string{medium, "--client-profile", "github-copilot-cli"}},
		{2, `did you mean "claude-code"?`, []string{high, "--client-profile", "claude"}},
		{2, "w.yaml:1:1: the result is damaged", []string{waivers}},
		{2, "missing.json", []string{high, "--compare", "missing.json"}},
	} {
		got := runCLI(t, append([]string{"report", "--input"}, c.args...)...)
		if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.want) || (got.stdout == "") != (c.status == 2) {
			t.Errorf("%v gave %+v, want %d and %q", c.args, got, c.status, c.want)
		}
	}
}

func TestReportOutputs(t *testing.T) {
	input, folder := savedResult(t, "1", "high"), t.TempDir()
	if got := runCLI(t, "report", "--input", input, "-o", folder); got.status != 1 || got.stdout != "" {
		t.Errorf("got %+v", got)
	}
	if files, err := os.ReadDir(folder); err != nil || len(files) != 7 {
		t.Errorf("the folder holds %v, %v", files, err)
	}

	page := filepath.Join(folder, "Page.HTML")
	runCLI(t, "report", "--input", input, "-o", page)
	if content, err := os.ReadFile(page); !strings.HasPrefix(string(content), "<!doctype html>") {
		t.Errorf("the extension did not choose the format: %.40q, %v", content, err)
	}

	got := runCLI(t, "report", "--input", input, "-o", filepath.Join(page, "below-a-file.html"))
	if got.status != 2 || !strings.Contains(got.stderr, "below-a-file.html") || !json.Valid([]byte(got.stdout)) || !strings.Contains(got.stdout, "get_key") {
		t.Errorf("an unwritable output gave %+v", got)
	}
}

func TestInGitHubActionsStdoutStaysTheResult(t *testing.T) {
	summary := savedFile(t, "summary.md", "earlier\n")
	t.Setenv("GITHUB_ACTIONS", "true")
	t.Setenv("GITHUB_STEP_SUMMARY", summary)
	args := []string{"report", "--input", savedResult(t, "1", "high"), "--format", "json"}
	if got := runCLI(t, args...); !json.Valid([]byte(got.stdout)) || !strings.HasPrefix(got.stderr, "::error title=leak/secret (high)::get_key: A key.") {
		t.Errorf("got %+v", got)
	}
	if got := runCLI(t, append(args, "--github-summary=false", "--github-annotations=false")...); got.stderr != "" {
		t.Errorf("got %+v", got)
	}
	if content, _ := os.ReadFile(summary); !strings.HasPrefix(string(content), "earlier\n") || strings.Count(string(content), "**FAIL**") != 1 {
		t.Errorf("the summary is %s", content)
	}
}
