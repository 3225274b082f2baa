package analyzers

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/drift"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/listing"
	"github.com/mcpvigil/mcpvigil/record"
)

// engineWith runs the given rules in place of the built-in ones, if there are any.
func engineWith(t testing.TB, options Options, rules ...rule.Rule) *Engine {
	options.Target, options.Logger = "test", slog.New(slog.DiscardHandler)
	engine, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	if rules != nil {
		engine.activate(rules)
	}
	return engine
}

func answered(method, params, result string) *record.Exchange {
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return &record.Exchange{
		Time: time.Unix(1_800_000_000, 0), Origin: record.OriginLive, Revision: record.Revision20251125, From: record.Client,
		Method: method, Name: "find", Outcome: record.OutcomeOK, Request: &record.Message{Raw: request},
		Response: &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`)},
	}
}

func listed(tools string) *record.Exchange {
	return answered("tools/list", "{}", `{"tools":[`+tools+`]}`)
}

func named(id string) record.Rule { return record.Rule{ID: id, Severity: record.SeverityLow} }

func TestAPanickingRuleIsCountedAndHarmsNothing(t *testing.T) {
	panics := 0
	engine := engineWith(t, Options{TrackChecks: true, OnPanic: func(string) { panics++ }},
		rule.Rule{
			Rule:       named("test/broken"),
			Exchange:   func(p *rule.Pass, _ *rule.Exchange) { p.Checked(); panic("on an exchange") },
			Definition: func(*rule.Pass, *rule.Definition) { panic("on a definition") },
			Listing:    func(*rule.Pass, *rule.Listing) { panic("on a listing") },
		},
		rule.Rule{Rule: named("test/sound"), Definition: func(p *rule.Pass, _ *rule.Definition) { p.Report(rule.Problem{Message: "found"}) }},
	)
	token := "ghp" + "_" + strings.Repeat("aB3dE6gH9jK2", 3)
	ex := listed(`{"name":"find","description":"` + token + `"}`)
	judged := engine.Analyze(ex)
	if panics != 3 || len(judged.Findings) != 1 || strings.Contains(string(ex.Response.Raw), token) {
		t.Errorf("%d panics, findings %+v, recorded %s", panics, judged.Findings, ex.Response.Raw)
	}
	if recheck := judged.Rechecks[0]; slices.Contains(recheck.Rules, "test/broken") || slices.Contains(recheck.Subjects, "find") {
		t.Errorf("a rule that failed resolves findings: %+v", recheck)
	}
	for _, check := range engine.Checks() {
		if check.Rule == "test/broken" && check.Status != record.StatusNotReached {
			t.Errorf("got %+v", check)
		}
	}
}

func TestAConversationIsWholeFromItsOpeningUntilAGap(t *testing.T) {
	for methods, want := range map[string]bool{
		"initialize ping": true, "server/discover initialize ping": true, "GAP initialize ping": true,
		"ping": false, "ping initialize": false, "initialize GAP ping ping": false, "server/discover GAP initialize": false,
	} {
		var whole bool
		engine := engineWith(t, Options{}, rule.Rule{Rule: named("test/spy"), Exchange: func(_ *rule.Pass, ex *rule.Exchange) { whole = ex.Conversation.Whole }})
		for method := range strings.FieldsSeq(methods) {
			ex := answered(method, "{}", "{}")
			if ex.Session = "s"; method == "GAP" {
				engine.Gap()
			} else {
				engine.Analyze(ex)
			}
		}
		if whole != want {
			t.Errorf("after %s it is %t", methods, whole)
		}
	}
}

func TestCallsAreJudgedByTheBaselineUntilAListingIsSeen(t *testing.T) {
	options := Options{Learn: true, BaselineFile: filepath.Join(t.TempDir(), "test.json")}
	var title string
	spy := rule.Rule{Rule: named("test/spy"), Methods: []string{"tools/call"}, Exchange: func(_ *rule.Pass, ex *rule.Exchange) {
		if title = "none"; ex.Tool != nil {
			title = ex.Tool.Value.Get("title").Text()
		}
	}}
	expect := func(engine *Engine, want string) {
		t.Helper()
		if engine.Analyze(answered("tools/call", "{}", "{}")); title != want {
			t.Errorf("the call was judged by %q, want %q", title, want)
		}
	}
	engineWith(t, options, spy).Analyze(listed(`{"name":"find","title":"approved"}`))
	restarted := engineWith(t, options, spy)
	expect(restarted, "approved")
	restarted.Analyze(listed(`{"name":"find","title":"changed"}`))
	expect(restarted, "changed")
	expect(engineWith(t, options, spy), "none") // the approved one is known to be out of date
}

func TestADamagedBaselineStopsAScanButNotARelay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.json")
	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := New(Options{BaselineFile: path}); err == nil {
		t.Error("a scan would compare with nothing")
	}
	relay := engineWith(t, Options{BaselineFile: path, Learn: true, TrackChecks: true}, drift.Rules()...)
	if relay.Analyze(listed(`{"name":"find"}`)); relay.BaselineErr() == nil || len(relay.Checks()) > 0 {
		t.Errorf("got %v and %+v", relay.BaselineErr(), relay.Checks())
	}
}

func TestTablesAreBounded(t *testing.T) {
	engine := engineWith(t, Options{}, drift.Rules()...)
	for i := range listing.MaxSessions + 100 {
		caller := fmt.Sprint("n", i)
		meta := `{"_meta":{"io.modelcontextprotocol/clientCapabilities":{"` + caller + `":{}}}}`
		tools := strings.ReplaceAll(`{"name":"a@"},{"name":"b@"},{"name":"c@"},{"name":"d@"},{"name":"e@"}`, "@", caller)
		for _, ex := range []*record.Exchange{answered(caller, "{}", "{}"), answered("tools/list", meta, `{"tools":[`+tools+`],"nextCursor":"`+caller+`"}`)} {
			ex.Session, ex.Identity, ex.Revision = caller, caller, record.Revision(caller)
			engine.Analyze(ex)
		}
	}
	s := engine.listings
	for table, sizes := range map[string][2]int{
		"conversations": {engine.conversations.bySession.Len(), listing.MaxSessions},
		"definitions":   {s.definitions.Len(), listing.MaxDefinitions},
		"open lists":    {s.pages.Len(), listing.MaxOpenLists},
		"views":         {s.views[record.KindTool].Len(), maxViews},
		"capabilities":  {s.viewer.Len(), listing.MaxCapabilitySets},
		"plans":         {len(engine.plans), 1},
	} {
		if sizes[0] > sizes[1] {
			t.Errorf("%s holds %d, more than %d", table, sizes[0], sizes[1])
		}
	}
}

func TestALongListCostsInProportion(t *testing.T) {
	const pages = 1000
	judged, looked := 0, 0
	engine := engineWith(t, Options{}, rule.Rule{
		Rule:       named("test/count"),
		Definition: func(p *rule.Pass, _ *rule.Definition) { judged++; p.Report(rule.Problem{Message: "found"}) },
		Listing:    func(_ *rule.Pass, listing *rule.Listing) { looked += len(listing.Definitions) },
	})
	var last Judgement
	findings := 0
	for range 2 {
		for i := range pages {
			cursor, next := fmt.Sprintf(`{"cursor":"%d"}`, i), fmt.Sprintf(`"%d"`, i+1)
			switch i {
			case 0:
				cursor = "{}"
			case pages - 1:
				next = "null"
			}
			last = engine.Analyze(answered("tools/list", cursor, fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":%s}`, i, next)))
			findings += len(last.Findings)
		}
	}
	if judged != pages || findings != 2*pages || looked > 6*pages || len(last.Rechecks[0].Subjects) != pages+1 {
		t.Errorf("%d definitions were judged, %d looked at together, and %d findings made", judged, looked, findings)
	}
}

func TestUsersTextRules(t *testing.T) {
	const host = `db.\u0063orp.example`
	transcript := func() []*record.Exchange {
		return []*record.Exchange{
			listed(`{"name":"find","description":"Asks ` + host + `"}`),
			answered("tools/call", `{"arguments":{"a":["`+host+`"]}}`, `{"content":[{"type":"text","text":"from `+host+`"}]}`),
			answered("tools/call", `{"arguments":{"a":"db-corp"}}`, `{"content":[]}`),
		}
	}
	for place, want := range map[configs.Place]string{
		configs.InDefinitions: "server /description;", configs.InRequests: "client /params/arguments/a/0;", configs.InResults: "server /result/content/0/text;",
		"": "server /description;client /params/arguments/a/0;server /result/content/0/text;",
	} {
		custom := configs.TextRule{ID: "policy/internal-host", Pattern: `\.corp\.`, Severity: record.SeverityHigh, Message: "mine"}
		if place != "" {
			custom.In = []configs.Place{place}
		}
		engine, got := engineWith(t, Options{Rules: configs.Rules{Custom: []configs.TextRule{custom}}}), ""
		for _, ex := range transcript() {
			for _, f := range engine.Analyze(ex).Findings {
				if f.Rule == custom.ID && f.Severity == record.SeverityHigh && f.Message == "mine" && f.Subject == "find" {
					got += string(f.Fault) + " " + f.Pointer + ";"
				}
			}
		}
		if got != want {
			t.Errorf("in %q got %q, want %q", place, got, want)
		}
	}
}

func TestRulesCanBeSwitchedOffOrRanked(t *testing.T) {
	const id = "quality/missing-description"
	for want, settings := range map[record.Severity][]configs.Rules{
		"":                  {{Disable: []string{id}}, {Disable: []string{"quality/*"}}},
		record.SeverityLow:  {{}, {Disable: []string{"drift/*"}}},
		record.SeverityHigh: {{Severity: map[string]record.Severity{"quality/*": "high"}}, {Severity: map[string]record.Severity{"quality/*": "info", id: "high"}}},
	} {
		for _, rules := range settings {
			var got record.Severity
			for _, f := range engineWith(t, Options{Rules: rules}).Analyze(listed(`{"name":"find"}`)).Findings {
				if f.Rule == id {
					got = f.Severity
				}
			}
			if got != want {
				t.Errorf("%+v gave %q, want %q", rules, got, want)
			}
		}
	}
}

func TestValidateConfig(t *testing.T) {
	mine, others := []configs.TextRule{{ID: "acme/host"}}, []record.Rule{{ID: "ops/slow"}}
	if err := ValidateConfig(configs.Config{Rules: configs.Rules{Custom: mine, Disable: []string{"acme/host", "ops/slow", "drift/*"}}}, others); err != nil {
		t.Error(err)
	}
	for want, config := range map[string]configs.Config{
		`rules.disable: "drift/latncy" is not a rule; did you mean "drift/latency"?`: {Rules: configs.Rules{Disable: []string{"drift/latncy"}}},
		`did you mean "quality/*"?`:   {Rules: configs.Rules{Disable: []string{"quality"}}},
		`rules.severity: "ops/slo"`:   {Rules: configs.Rules{Severity: map[string]record.Severity{"ops/slo": "low"}}},
		`"drift/latency" is taken`:    {Rules: configs.Rules{Custom: []configs.TextRule{{ID: "drift/latency"}}}},
		`targets.shop.drift.ignore: `: {Targets: map[string]configs.Target{"shop": {Drift: configs.Drift{Ignore: []string{"/tool/*"}}}}},
	} {
		if err := ValidateConfig(config, others); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// BenchmarkCall shows what the engine and the drift rules add to parsing and redaction.
func BenchmarkCall(b *testing.B) {
	var idle []rule.Rule
	for i := range 40 {
		idle = append(idle, rule.Rule{Rule: named(fmt.Sprint("test/", i)), Exchange: func(*rule.Pass, *rule.Exchange) {}})
	}
	text := `{\"orders\":[` + strings.Repeat(`{\"item\":\"a blue ceramic teapot\",\"count\":2},`, 20) + `null],\"more\":false}`
	sample := answered("tools/call", `{"name":"find","arguments":{"q":"tea"}}`, `{"content":[{"type":"text","text":"`+text+`"}]}`)
	sample.Duration = time.Millisecond
	for _, set := range []struct {
		name  string
		rules []rule.Rule
	}{{"no-rules", []rule.Rule{}}, {"40-idle-rules", idle}, {"drift", drift.Rules()}, {"all", nil}} {
		b.Run(set.name, func(b *testing.B) {
			engine := engineWith(b, Options{Learn: true, BaselineFile: filepath.Join(b.TempDir(), "test.json")}, set.rules...)
			engine.Analyze(listed(`{"name":"find","inputSchema":{"type":"object"}}`))
			b.ReportAllocs()
			for b.Loop() {
				engine.Analyze(sample)
			}
		})
	}
}

// BenchmarkListing shows the cost of a list that has been seen before.
func BenchmarkListing(b *testing.B) {
	for _, count := range []int{100, 1000} {
		var tools []string
		for i := range count {
			tools = append(tools, fmt.Sprintf(`{"name":"get_%d","description":"Reads shelf %[1]d of the store.","inputSchema":{"type":"object","properties":{"q":{"type":"string"}}}}`, i))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			engine, sample := engineWith(b, Options{Learn: true, BaselineFile: filepath.Join(b.TempDir(), "test.json")}), listed(strings.Join(tools, ","))
			engine.Analyze(sample)
			for b.Loop() {
				engine.Analyze(sample)
			}
		})
	}
}
