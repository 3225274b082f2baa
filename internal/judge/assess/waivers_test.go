package assess

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func readWaivers(t *testing.T, text string) ([]Waiver, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadWaivers(path)
}

func TestWaiversCoverWhatTheyName(t *testing.T) {
	waivers, err := readWaivers(t, "\ufeff"+strings.ReplaceAll(`# accepted risks
waivers:
  - {rule: leak/*, subject: "file:///docs/*.md?v=[1]", owner: ann, reason: samples, expires: 2027-01-10}
  - {rule: security/ssrf, owner: bo, reason: firewalled, expires: 2027-01-09}
  - {id: 0123456789012345, owner: bo, reason: gone, expires: "2028-01-01T00:00:00+02:00"}
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	result := sound(finding("security/ssrf", "critical"), finding("leak/secret", "high", on("file:///docs/a/b.md?v=[1]")), finding("leak/secret", "low"))
	Apply(result, Options{Waivers: waivers, Now: now})
	for i, want := range []bool{false, true, false} {
		if got := result.Findings[i]; (got.Waiver != nil) != want {
			t.Errorf("%s on %s has the waiver %+v", got.Rule, got.Subject, got.Waiver)
		}
	}
	want := "bo's waiver of security/ssrf expired on 2027-01-09; bo's waiver of 0123456789012345 matches no finding"
	if got := strings.Join(IdleWaivers(result.Findings, waivers, now), "; "); got != want || result.Verdict != record.VerdictFail {
		t.Errorf("verdict %s with %q", result.Verdict, got)
	}
}

func TestBadWaiversNameTheLine(t *testing.T) {
	for entry, want := range map[string]string{
		`{rule: "*", owner: a, reason: b, expires: 2027-01-01}`:  "every finding",
		`{rule: a/b, subject: "", owner: a, reason: b}`:          "subject is empty",
		`{rule: a/b, reason: b, expires: 2027-01-01}`:            "needs an owner",
		`{rule: a/b, owner: a, expires: 2027-01-01}`:             "needs a reason",
		`{rule: a/b, owner: a, reason: b}`:                       "needs an expiry",
		`{rule: a/b, owner: a, reason: b, expires: 30d}`:         "not a date",
		`{rule: a/b, owner: a, reason: b, expires: 01/02/2027}`:  "not a date",
		`{rules: a/b, owner: a, reason: b, expires: 2027-01-01}`: `did you mean "rule"`,
	} {
		if _, err := readWaivers(t, "waivers:\n  - "+entry); err == nil || !strings.Contains(err.Error(), "w.yaml:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", entry, err, want)
		}
	}
}
