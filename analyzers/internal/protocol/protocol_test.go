package protocol_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/protocol"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

func allCases() []ruleCase {
	return slices.Concat(messageCases(), toolCases(), lifecycleCases(), httpCases(), conversationCases())
}

// onlyProtocol switches the other families off.
func onlyProtocol() analyzers.Options {
	var off []string
	for _, r := range analyzers.Rules() {
		if r.Family() != "protocol" {
			off = append(off, r.ID)
		}
	}
	return analyzers.Options{Target: "test", Rules: configs.Rules{Disable: off}}
}

func judge(t testing.TB, steps transcript) []record.Finding {
	t.Helper()
	return ruletest.RunWith(t, onlyProtocol(), steps.exchanges()...)
}

func summaries(findings []record.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, f.Rule+": "+f.Message)
	}
	return lines
}

func TestEachRuleFiresAndSparesItsNearMiss(t *testing.T) {
	covered := map[string]bool{}
	for _, c := range allCases() {
		id := "protocol/" + c.rule
		covered[id] = true
		t.Run(c.rule+"/"+c.name, func(t *testing.T) {
			all := judge(t, c.fires)
			if !slices.ContainsFunc(ruletest.Of(all, id), func(f record.Finding) bool { return f.Fault == c.fault }) {
				t.Errorf("no finding against the %s among %q", c.fault, summaries(all))
			}
			for _, f := range all {
				if f.Fault == client && f.Severity.AtLeast(record.SeverityMedium) {
					t.Errorf("a client's fault is %s: %s", f.Severity, f.Message)
				}
				if f.Evidence == "" || !strings.HasPrefix(f.Clause, "https://") {
					t.Errorf("%s has the evidence %q and the clause %q", f.Rule, f.Evidence, f.Clause)
				}
			}
			if found := ruletest.Of(judge(t, c.miss), id); len(found) > 0 {
				t.Errorf("the near miss drew %q", summaries(found))
			}
		})
	}
	for _, r := range protocol.Rules() {
		if !covered[r.ID] {
			t.Errorf("%s has no case", r.ID)
		}
	}
}

func TestNegotiationIsNoFault(t *testing.T) {
	page := func(status int, body string, headers ...string) step {
		s := exchange(revE, "server/discover", "", "").http(status, headers...).outcome(record.OutcomeHTTPError)
		s.Response = &record.Message{Raw: []byte(body)}
		return s
	}
	for name, refusal := range map[string]step{
		"unknown method":     refuse(revE, "server/discover", "", -32601, "Method not found"),
		"any other code":     refuse(revE, "server/discover", "", -32602, "Invalid request parameters"),
		"under status 200":   refuse(revE, "server/discover", "", -32601, "Method not found").http(200),
		"no session":         refuse(revE, "tools/list", "", -32000, "Server not initialized").http(400),
		"silence":            exchange(revE, "server/discover", "", "").outcome(record.OutcomeCancelled),
		"plain text":         page(400, "Unsupported protocol version"),
		"an OAuth challenge": page(401, `{"error":"invalid_token"}`, `< WWW-Authenticate: Bearer error="invalid_token"`),
		"older versions":     call(revE, "server/discover", "", `"supportedVersions":["2025-11-25"],"capabilities":{}`),
	} {
		if found := judge(t, session(refusal, opening(), initialized(), listed(revD, tool("t")), called(revD, `"content":[]`))); len(found) > 0 {
			t.Errorf("%s: %q", name, summaries(found))
		}
	}
}

func TestRulesAboutAbsenceAbstainAcrossAGap(t *testing.T) {
	steps := session(handshake(revD, "{}", `{"tools":{"listChanged":true}}`), listed(revD, tool("a")), listed(revD, tool("b")),
		raw(revD, "", rpc(`"id":7,"result":{}`)), notify(revD, server, "progress", `"progressToken":9,"progress":1`))
	if found := judge(t, steps); len(found) < 4 {
		t.Fatalf("without a gap: %q", summaries(found))
	}
	engine, err := analyzers.New(onlyProtocol())
	if err != nil {
		t.Fatal(err)
	}
	for _, ex := range steps.exchanges() {
		if found := engine.Analyze(ex).Findings; len(found) > 0 {
			t.Errorf("after a gap: %q", summaries(found))
		}
		engine.Gap()
	}
}

func TestAScanIsNotBlamedForItsProbes(t *testing.T) {
	for _, c := range allCases() {
		exchanges := c.fires.exchanges()
		for _, ex := range exchanges {
			ex.Origin = record.OriginScan
		}
		for _, f := range ruletest.RunWith(t, onlyProtocol(), exchanges...) {
			if f.Fault == client {
				t.Errorf("%s/%s: %s", c.rule, c.name, f.Message)
			}
		}
	}
}

func TestAnExportAbstainsOnlyAtAPlaceholder(t *testing.T) {
	options := onlyProtocol()
	options.Recorded = true
	list := listed(revD, tool("t", `"outputSchema":{"type":"object","properties":{"card":{"type":"integer"},"n":{"type":"integer"}}}`))
	for n, want := range map[string]int{`1`: 0, `"1"`: 1} {
		steps := of(list, called(revD, `"content":[{"type":"text","text":""}],"structuredContent":{"card":"[REDACTED:card:0123456789ab]","n":`+n+`}`))
		if found := ruletest.RunWith(t, options, steps.exchanges()...); len(found) != want {
			t.Errorf("with n = %s: %q", n, summaries(found))
		}
	}
}

func TestNullIsAbsentOnlyInASavedCatalogue(t *testing.T) {
	options := onlyProtocol()
	options.Recorded = true
	for revision, want := range map[record.Revision]int{"": 0, revD: 2} {
		steps := of(listed(revision, tool("t", `"annotations":null,"outputSchema":null`)))
		if found := ruletest.RunWith(t, options, steps.exchanges()...); len(found) != want {
			t.Errorf("in revision %q: %q", revision, summaries(found))
		}
	}
}

func TestRealCataloguesDrawExactlyTheirKnownDefects(t *testing.T) {
	paths, _ := filepath.Glob(mcptest.Data(t, "catalogs", "*.json"))
	options, got := onlyProtocol(), map[string]int{}
	options.Recorded = true
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		file, _ := wire.Parse(text)
		list := ruletest.Tools(string(file.Get("tools").Raw()))
		list.Revision = ""
		for _, f := range ruletest.RunWith(t, options, list) {
			got[filepath.Base(path)+" "+f.Rule]++
		}
	}
	want := map[string]int{
		"wire--gitlab.json protocol/schema-not-object":             9,
		"livemcp--pdf-reader-mcp.json protocol/invalid-schema":     1,
		"docker--vectra-ai-rux-mcp-server.json protocol/tool-name": 2,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestClausesFollowTheRevision(t *testing.T) {
	for _, c := range []struct {
		page     string
		revision record.Revision
		want     string
	}{
		{"basic", revA, "2024-11-05/basic/messages"},
		{"basic/utilities/progress", revD, "2025-11-25/basic/utilities/progress"},
		{"basic/utilities/progress", revE, "2026-07-28/basic/patterns/progress"},
		{"basic/patterns/mrtr", "", "2026-07-28/basic/patterns/mrtr"},
	} {
		if got := finding.ClauseURL(c.page, c.revision); !strings.HasSuffix(got, "/specification/"+c.want) {
			t.Errorf("%s in %s is at %s", c.page, c.revision, got)
		}
	}
}

func FuzzNoRulePanics(f *testing.F) {
	for _, c := range allCases() {
		line, _ := c.fires[len(c.fires)-1].MarshalJSON()
		f.Add(line)
	}
	options := onlyProtocol()
	f.Fuzz(func(t *testing.T, line []byte) {
		var first, second record.Exchange
		if first.UnmarshalJSON(line) == nil && second.UnmarshalJSON(line) == nil {
			ruletest.RunWith(t, options, append(session(opening(), discovered()).exchanges(), &first, &second)...)
		}
	})
}

// BenchmarkCall judges a 1 KB call with and without this family.
func BenchmarkCall(b *testing.B) {
	text := strings.Repeat("Order 17 has shipped. ", 20)
	steps := session(opening(), initialized(), listed(revD, withInput(`{"type":"object","properties":{"q":{"type":"string"}}}`)),
		call(revD, "tools/call", `"name":"t","arguments":{"q":"`+text+`"}`, `"content":[{"type":"text","text":"`+text+`"}]`).http(200, "> Mcp-Session-Id: one"))
	without := onlyProtocol()
	for _, r := range protocol.Rules() {
		without.Rules.Disable = append(without.Rules.Disable, r.ID)
	}
	for name, options := range map[string]analyzers.Options{"with": onlyProtocol(), "without": without} {
		b.Run(name, func(b *testing.B) {
			engine, _ := analyzers.New(options)
			exchanges := steps.exchanges()
			for _, ex := range exchanges[:3] {
				engine.Analyze(ex)
			}
			exchanges[3].Session = "" // or its id would be reused
			b.ReportAllocs()
			for b.Loop() {
				ex := *exchanges[3]
				if found := engine.Analyze(&ex).Findings; len(found) > 0 {
					b.Fatal(summaries(found))
				}
			}
		})
	}
}
