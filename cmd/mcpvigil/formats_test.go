package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
	"github.com/mcpvigil/mcpvigil/record"
)

func format1(reader, name string) string {
	return filepath.Join("../../internal", reader, "testdata/format1", name)
}

func resultOfRun(t *testing.T, args ...string) (result record.Result) {
	t.Helper()
	t.Setenv("GITHUB_ACTIONS", "")
	got := runCLI(t, append(args, "--format=json")...)
	if err := json.Unmarshal([]byte(got.stdout), &result); err != nil {
		t.Fatalf("%v: %+v", err, got)
	}
	return result
}

// asShop copies a saved file, with a replacement, to the name that gives its findings the target shop.
func asShop(t *testing.T, name, old, replacement string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop"+filepath.Ext(name))
	content, err := os.ReadFile(format1("judge/inputfile", name))
	if err == nil {
		err = os.WriteFile(path, bytes.ReplaceAll(content, []byte(old), []byte(replacement)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFindingsKeepTheIDsThatWaiversName(t *testing.T) {
	findings := slices.Concat(
		resultOfRun(t, "check", asShop(t, "traffic.jsonl", "", ""), "--waivers", format1("judge/assess", "waivers.yaml")).Findings,
		resultOfRun(t, "diff", format1("judge/inputfile", "baseline.json"), asShop(t, "baseline.json", "its number", "its code")).Findings,
	)
	for _, want := range []struct{ id, rule, waivedBy string }{
		{"b19c40baa05bfd19", "leak/secret", "payments-team"},
		{"968144fb046a6cbf", "security/tool-poisoning", "ops"},
		{"419ffa2639c7a828", "quality/missing-annotations", ""},
		{"fb1f3dd8c4f99b6b", "drift/wording-change", ""},
	} {
		if !slices.ContainsFunc(findings, func(f record.Finding) bool {
			return f.ID == want.id && f.Rule == want.rule && cmp.Or(f.Waiver, &record.Waiver{}).Owner == want.waivedBy
		}) {
			t.Errorf("%+v is not among %+v", want, findings)
		}
	}
}

func TestAFormat1ResultIsReportedAndCompared(t *testing.T) {
	path := format1("app/report", "result.json")
	result := resultOfRun(t, "report", "--input", path, "--compare", path)
	if result.Verdict != record.VerdictFail || len(result.Comparison.New) > 0 || !slices.Contains(result.Comparison.Unchanged, "6a26cfd09149420c") {
		t.Errorf("got %s, %+v", result.Verdict, result.Comparison)
	}
}

func TestWrapTakesTheFlagsOfAFormat1Install(t *testing.T) {
	file, err := clientconfig.Read(format1("app/clientsetup", "mcp.json"))
	if err != nil {
		t.Fatal(err)
	}
	wrapper := file.Servers[0].Wrapper()
	if got := runCLI(t, append(wrapper[1:len(wrapper)-1], "--help")...); got.status != 0 {
		t.Errorf("%q gave %+v", wrapper, got)
	}
}
