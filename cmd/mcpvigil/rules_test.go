package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/app/rules"
	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestEveryRuleIsDocumented(t *testing.T) {
	id := regexp.MustCompile(`^(protocol|drift|security|leak|auth|quality|robustness|ops|compat|policy|replay|source)/[a-z0-9]+(-[a-z0-9]+)*$`)
	for _, r := range rules.All() {
		if !id.MatchString(r.ID) || r.Title == "" || r.Meaning == "" || r.Example == "" || r.Remediation == "" || r.Severity.Rank() < 0 {
			t.Errorf("a rule needs an id in a known family, a title, a meaning, an example, a remedy and a severity: %+v", r)
		}
	}
}

func TestTheRuleReferenceIsCurrent(t *testing.T) {
	page, err := textfile.Read("../../docs/reference/rules.md")
	if err != nil || strings.ReplaceAll(string(page), "\r\n", "\n") != runCLI(t, "rules", "--format", "markdown").stdout {
		t.Errorf("docs/reference/rules.md is out of date; run go generate ./cmd/mcpvigil (%v)", err)
	}
}

func TestRulesListsAndExplains(t *testing.T) {
	var listing struct{ Rules []record.Rule }
	if err := json.Unmarshal([]byte(runCLI(t, "rules", "--format", "json").stdout), &listing); err != nil || len(listing.Rules) != len(rules.All()) {
		t.Errorf("got %d rules, %v", len(listing.Rules), err)
	}
	if got := runCLI(t, "rules", "compat").stdout; !strings.Contains(got, "compat/tool-name") || strings.Contains(got, "drift/") {
		t.Errorf("a family gave %s", got)
	}
	want, _ := rules.Find("drift/latency")
	if got := runCLI(t, "rules", want.ID).stdout; !strings.Contains(got, want.Meaning) || !strings.Contains(got, want.Example) || !strings.Contains(got, want.Remediation) {
		t.Errorf("one rule gave %s", got)
	}
	for _, typed := range []string{"drift/latncy", "latency"} {
		if got := runCLI(t, "rules", typed); got.status != 2 || !strings.Contains(got.stderr, `did you mean "drift/latency"?`) {
			t.Errorf("%s gave %+v", typed, got)
		}
	}
}
