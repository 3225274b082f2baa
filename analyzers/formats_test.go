package analyzers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/record"
)

// Recordings, exports and baselines hold these hashes, and waivers hold the id.
func TestHashesAreThoseOfFormat1(t *testing.T) {
	engine, err := analyzers.New(analyzers.Options{Target: "shop", Key: []byte(strings.Repeat("k", 52))})
	if err != nil {
		t.Fatal(err)
	}
	token := "ghp" + "_" + strings.Join([]string{"aB3dE6gH9jK2", "mN5pQ8sT1vW4", "yZ7bC0eF3hJ6"}, "")
	ex := &record.Exchange{
		From: record.Client, Method: "tools/call", Name: "find", Identity: "caller", Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"find"}}`)},
		Response: &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + token + `"}]}}`)},
	}
	findings := engine.Analyze(ex).Findings
	if !strings.Contains(string(ex.Response.Raw), "[REDACTED:github-pat:2312dc3c4ccc]") || ex.Identity != "2773205c7520" {
		t.Errorf("%s was sent to %s", ex.Response.Raw, ex.Identity)
	}
	if !slices.ContainsFunc(findings, func(f record.Finding) bool { return f.ID == "b19c40baa05bfd19" }) {
		t.Errorf("the leak has another id: %+v", findings)
	}
}
