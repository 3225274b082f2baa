package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/twins"
	"github.com/mcpvigil/mcpvigil/record"
)

func scanned(t *testing.T, status int, args ...string) (result record.Result) {
	t.Helper()
	got := runCLI(t, slices.Insert(args, 1, "--format=json")...)
	if err := json.Unmarshal([]byte(got.stdout), &result); err != nil || got.status != status {
		t.Fatalf("%v gave status %d, want %d: %v %s", args, got.status, status, err, got.stderr)
	}
	return result
}

func scanInput(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReproduceCommandsWork(t *testing.T) {
	command, _ := twins.Python.Command(t, true)
	line, _ := json.Marshal(twins.Traffic()[0])
	result := scanned(t, 1, append([]string{
		"scan", "--only=injection,fuzz", "--traffic", scanInput(t, string(line)), "--tool=get_invoice", "--tool=get_page", "--tool=fetch_page", "--",
	}, command...)...)
	var shown []string
	for _, finding := range result.Findings {
		if !finding.Severity.AtLeast(record.SeverityHigh) || finding.Kind != record.KindTool {
			continue
		}
		words, err := shellquote.Split(finding.Reproduce)
		if err != nil || !slices.ContainsFunc(scanned(t, 1, words[1:]...).Findings, func(again record.Finding) bool {
			return again.Rule == finding.Rule && again.Subject == finding.Subject
		}) {
			t.Errorf("%s does not show %s again: %v", finding.Reproduce, finding.Rule, err)
		}
		if shown = append(shown, finding.Rule); finding.Subject == "get_page" && !strings.Contains(finding.Reproduce, `get_page={"page":-1}`) {
			t.Errorf("not shrunk: %s", finding.Reproduce)
		}
	}
	if len(shown) != 3 {
		t.Errorf("reproduced %v", shown)
	}
}

func TestOtherScannersHabitsWork(t *testing.T) {
	command, _ := twins.Python.Command(t, false)
	entry, _ := json.Marshal(map[string]any{"command": command[0], "args": command[1:]})
	result := scanned(t, 0, "validate", "--config", scanInput(t, string(entry)), "--server", "mine", "--only-modules", "functionality,temporal", "--skip-modules", "temporal")
	if result.Target != "mine" || !slices.Equal(result.Probing.Families, []string{"listing", "reach"}) {
		t.Errorf("%s ran %v", result.Target, result.Probing.Families)
	}
	got := runCLI(t, "scan", "--server", shellquote.Join(command...), "--only", "listing", "--skip-modules", "toolAnnotations", "--format=json", "--verbose", "--log-format=json")
	if strings.Contains(got.stdout, `"rule": "quality/missing-annotations"`) || !strings.Contains(got.stdout, `"rule": "quality/missing-description"`) ||
		!strings.Contains(got.stderr, `"msg":"scan progress","family":"listing"`) {
		t.Errorf("a skipped module ran, or no progress was logged: %s", got.stderr)
	}
	if got := runCLI(t, "health-check", "--server", shellquote.Join(command...), "--timeout", "20"); got.status != 0 || !strings.Contains(got.stdout, "python-twin") {
		t.Errorf("%+v", got)
	}
}

func TestAConfigsTargetsAreScannedWithinTheirCeilings(t *testing.T) {
	command, _ := twins.Python.Command(t, false)
	words, _ := json.Marshal(command)
	config := scanInput(t, "targets:\n  a: {command: "+string(words)+", active: {calls: none}}\n  b: {command: "+string(words)+"}\n")
	for _, tool := range scanned(t, 0, "scan", "--config", config, "--only=reach").Coverage.Tools {
		if tool.Name == "echo" && (tool.Status == record.Reached) != (tool.Target == "b") {
			t.Errorf("%+v", tool)
		}
	}
	if got := runCLI(t, "scan", "--config", config, "a", "--calls=all"); got.status != 2 || !strings.Contains(got.stderr, "active.calls") {
		t.Errorf("%+v", got)
	}
}

func TestDiscoverGivesABaselineAndDriftFromItFails(t *testing.T) {
	command, _ := twins.Python.Command(t, false)
	listed := runCLI(t, append([]string{"discover", "--format=json", "--"}, command...)...).stdout
	for status, baseline := range []string{listed, strings.Replace(listed, "Gets an invoice.", "Gets a bill.", 1)} {
		scanned(t, status, append([]string{"scan", "--only=listing", "--baseline", scanInput(t, baseline), "--"}, command...)...)
	}
}

func TestScanMistakesExitTwo(t *testing.T) {
	command, _ := twins.Python.Command(t, false)
	with := func(flags ...string) []string { return slices.Concat(flags, []string{"--"}, command) }
	for want, args := range map[string][]string{
		"name the server":             {},
		"not an http:// or https://":  {"ftp://localhost/mcp"},
		`did you mean "injection"?`:   with("--only=injecton"),
		`did you mean "get_invoice"?`: with("--tool=get_invoce"),
		`did you mean "delete_tag"?`:  with("--skip-tool=delete_tags"),
		"not a JSON object":           with("--arguments=echo=hello"),
		"concurrency is -1":           with("--max-concurrency=-1"),
		"absent.jsonl":                with("--traffic=absent.jsonl"),
		"absent.json":                 with("--baseline=absent.json"),
		"the result is partial":       with("--max-requests=20", "--only=fuzz"),
	} {
		if got := runCLI(t, append([]string{"scan"}, args...)...); got.status != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("want %q, got status %d: %s", want, got.status, got.stderr)
		}
	}
}

func TestAConfiguredSeverityHoldsForDriftFromABaseline(t *testing.T) {
	command, _ := twins.Python.Command(t, false)
	words, _ := json.Marshal(command)
	listed := runCLI(t, append([]string{"discover", "--format=json", "--"}, command...)...).stdout
	baseline := scanInput(t, strings.Replace(listed, "Gets an invoice.", "Gets a bill.", 1))
	for _, rule := range []string{"drift/wording-change", "drift/*"} {
		config := scanInput(t, "targets:\n  a: {command: "+string(words)+"}\nrules:\n  severity: {"+rule+": low}\n")
		found := findingsOfRule(scanned(t, 0, "scan", "--config", config, "--only=listing", "--baseline", baseline), "drift/wording-change")
		if len(found) != 1 || found[0].Severity != record.SeverityLow {
			t.Errorf("with %s: %+v", rule, found)
		}
	}
}
