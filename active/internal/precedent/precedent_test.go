package precedent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/active/internal/client"
	"github.com/mcpvigil/mcpvigil/record"
)

func recorded(identity, arguments string) *record.Exchange {
	raw := `{"id":1,"method":"tools/call","params":{"name":"t","arguments":` + arguments + `}}`
	return &record.Exchange{Identity: identity, Outcome: record.OutcomeOK, Request: &record.Message{Raw: []byte(raw)}}
}

func annotated(rule, pointer string, traffic ...*record.Exchange) record.Finding {
	findings := []record.Finding{{Rule: rule, Kind: record.KindTool, Subject: "t", Pointer: pointer}}
	Annotate(findings, traffic, func(text string, _ int) string { return text })
	return findings[0]
}

func TestOnlyTheSyntaxOfAClassInTheFlawedFieldCounts(t *testing.T) {
	for rule, values := range map[string][2]string{
		"command-injection":  {"a; cat /etc/hosts", "rock & roll; `jazz`"},
		"sql-injection":      {"x' OR 1=1 --", "O'Brien or Smith"},
		"path-traversal":     {"a/%2e%2e/b", "notes..txt"},
		"ssrf":               {"http://127.0.0.1:9/", "https://example.com/v10.1.2"},
		"template-injection": {"{{7*7}}", "Hello {{name}}"},
		"read-only-bypass":   {"SELECT 1; DROP TABLE t", "SELECT deleted FROM updates"},
	} {
		use, ordinary := client.Quote(values[0]), client.Quote(values[1])
		f := annotated("security/"+rule, "/v/0",
			recorded("", fmt.Sprintf(`{"v":["a",%s]}`, use)), recorded("", fmt.Sprintf(`{"v":[%s],"other":%s}`, ordinary, use)))
		if !strings.Contains(f.Message, "1 of 2 recorded calls") || !strings.Contains(f.Evidence, string(use)) {
			t.Errorf("%s: %s\n%s", rule, f.Message, f.Evidence)
		}
	}
}

func TestAnIDThatTwoCallersUsedLooksLikeCrossUserAccess(t *testing.T) {
	f := annotated(crossUser, "", recorded("ann", `{"id":1}`), recorded("ann", `{"id":1}`), recorded("bob", `{"id":2}`), recorded("bob", `{"id":1}`))
	if !strings.Contains(f.Message, "1 of 4 recorded calls") {
		t.Error(f.Message)
	}
}

func TestARecordedExploitIsRepeatedOnlyForANamedTool(t *testing.T) {
	traffic := []*record.Exchange{recorded("", `{"q":"a; rm -r b"}`), recorded("", `{"q":["WITH a AS (SELECT 1) DELETE FROM b"]}`), recorded("", `{"q":"SELECT 1"}`)}
	if kept, named := Repeatable(traffic, nil), Repeatable(traffic, []string{"t"}); len(kept) != 1 || len(named) != 3 {
		t.Errorf("kept %d, and %d for a named tool", len(kept), len(named))
	}
}
