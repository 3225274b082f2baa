package finding_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

var rule = record.Rule{ID: "leak/secret", Severity: record.SeverityLow}

func collector(key string) *finding.Collector {
	return &finding.Collector{Target: "shop", Origin: record.OriginLive, Redact: redact.New([]byte(key)).Text}
}

func TestSeverityComesFromTheIDThenTheWildcardThenTheProblemThenTheRule(t *testing.T) {
	type severities = map[string]record.Severity
	for _, test := range []struct {
		configured    severities
		problem, want record.Severity
	}{
		{severities{"leak/secret": "info", "leak/*": "critical"}, "high", "info"},
		{severities{"leak/*": "critical"}, "high", "critical"},
		{severities{"drift/*": "critical"}, "high", "high"},
		{nil, "", "low"},
	} {
		c := collector("")
		c.Rules.Severity = test.configured
		if got, _ := c.Make(rule, finding.Problem{Severity: test.problem}); got.Severity != test.want {
			t.Errorf("%+v gave %s", test, got.Severity)
		}
	}
}

func TestADisabledRuleHasNoFindingAndNoCheck(t *testing.T) {
	for _, entry := range []string{"leak/secret", "leak/*"} {
		c := collector("")
		c.Rules = configs.Rules{Disable: []string{entry}}
		c.Check(rule.ID, record.KindServer, "", record.StatusFailed, "")
		if _, enabled := c.Make(rule, finding.Problem{}); enabled || len(c.Checks()) > 0 {
			t.Errorf("%s: enabled is %t, and the checks are %v", entry, enabled, c.Checks())
		}
	}
}

func TestTextIsRedactedBeforeItIsCutAndNoHashEntersAnID(t *testing.T) {
	secret := "ghp_" + strings.Repeat("aB3dE5gH7", 4)
	across := func(limit int) string {
		return strings.Repeat("é", limit/2-8) + " " + secret + " " + strings.Repeat("é", limit)
	}
	p := finding.Problem{Subject: across(finding.MaxSubject), Key: secret, Message: across(finding.MaxMessage), Evidence: across(finding.MaxEvidence)}
	got, _ := collector("one").Make(rule, p)
	for limit, text := range map[int]string{finding.MaxSubject: got.Subject, finding.MaxMessage: got.Message, finding.MaxEvidence: got.Evidence} {
		if strings.Contains(text, "ghp_") || len(text) > limit+len("…") || !utf8.ValidString(text) {
			t.Errorf("within %d bytes: %q", limit, text)
		}
	}
	if other, _ := collector("two").Make(rule, p); other.ID != got.ID {
		t.Errorf("two keys gave the ids %s and %s", got.ID, other.ID)
	}
}

func TestRepeatsAreCountedAndTheMostSevereIsKept(t *testing.T) {
	c := collector("")
	for i, severity := range []record.Severity{"low", "high", "medium"} {
		f, _ := c.Make(rule, finding.Problem{Message: string(severity), Severity: severity})
		f.FirstSeen, f.LastSeen = time.Unix(int64(i), 0), time.Unix(int64(i), 0)
		if kept := c.Add(f); (kept != nil) != (i < 2) {
			t.Errorf("adding the %s one returned %v", severity, kept)
		}
	}
	if got := c.Findings(); len(got) != 1 || got[0].Message != "high" || got[0].Count != 3 || got[0].FirstSeen.Unix() != 0 || got[0].LastSeen.Unix() != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAPassHidesNeitherASkipNorAFailure(t *testing.T) {
	c := collector("")
	expect := func(status, want record.Status) {
		t.Helper()
		c.Check(rule.ID, record.KindTool, "find", status, "")
		if got := c.Checks(); len(got) != 1 || got[0].Status != want {
			t.Errorf("after %s: %+v", status, got)
		}
	}
	expect(record.StatusNotReached, record.StatusNotReached)
	expect(record.StatusPassed, record.StatusNotReached)
	c.Retry(rule.ID, record.KindTool, "find")
	expect(record.StatusPassed, record.StatusPassed)
	expect(record.StatusFailed, record.StatusFailed)
	c.Retry(rule.ID, record.KindTool, "find")
	expect(record.StatusPassed, record.StatusFailed)
}
