package assess

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

var now = time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)

// sound is a scan in which everything was tested and passed.
func sound(findings ...record.Finding) *record.Result {
	result := &record.Result{
		Command: "scan", Target: "t", Findings: findings,
		Coverage: &record.Coverage{Tools: []record.ToolCoverage{{Name: "a", Status: record.Reached}, {Name: "b", Status: record.Reached}}},
	}
	for _, rule := range []string{"security/sql-injection", "protocol/invalid-json", "security/tool-poisoning", "robustness/crash"} {
		result.Checks = append(result.Checks, record.Check{Rule: rule, Target: "t", Kind: record.KindTool, Subject: "a", Status: record.StatusPassed})
	}
	return result
}

type change func(*record.Finding)

func must(f *record.Finding)     { f.Level = record.LevelMust }
func should(f *record.Finding)   { f.Level = record.LevelShould }
func likely(f *record.Finding)   { f.Confidence = record.ConfidenceLikely }
func byClient(f *record.Finding) { f.Fault = record.Client }
func resolved(f *record.Finding) { f.State = record.StateResolved }
func waived(f *record.Finding)   { f.Waiver = &record.Waiver{Expires: now.Add(time.Hour)} }
func lapsed(f *record.Finding)   { f.Waiver = &record.Waiver{Expires: now.Add(-time.Hour)} }
func on(subject string) change   { return func(f *record.Finding) { f.Subject = subject } }

func finding(rule string, severity record.Severity, changes ...change) record.Finding {
	f := record.Finding{
		Rule: rule, Target: "t", Kind: record.KindTool, Subject: "a", Severity: severity, Confidence: record.ConfidenceConfirmed, Fault: record.Server,
	}
	for _, apply := range changes {
		apply(&f)
	}
	f.ID = record.FindingID(f.Rule, f.Target, record.OriginScan, f.Kind, f.Subject, "")
	return f
}

func with(result *record.Result, edit func(*record.Result)) *record.Result {
	edit(result)
	return result
}

func TestLevelsAndVerdicts(t *testing.T) {
	var advice, mediums []record.Finding
	for i := range 40 {
		for _, family := range []string{"leak", "protocol", "quality", "ops"} {
			advice = append(advice, finding(fmt.Sprint(family, "/advice-", i), "low"))
		}
	}
	for i := range 7 {
		mediums = append(mediums, finding(fmt.Sprint("auth/fault-", i), "medium"))
	}
	for name, c := range map[string]struct {
		result *record.Result
		want   string // the level, then the verdicts under advisory, balanced and strict
	}{
		"sound":               {sound(), "L5 pass pass pass"},
		"heaps of advice":     {sound(advice...), "L4 pass pass pass"},
		"a SHOULD":            {sound(finding("protocol/x", "low", should)), "L5 pass pass fail"},
		"a medium":            {sound(finding("leak/x", "medium")), "L4 pass pass fail"},
		"a high":              {sound(finding("leak/x", "high")), "L2 pass fail fail"},
		"a suspected high":    {sound(finding("leak/x", "high", likely)), "L3 pass fail fail"},
		"a proved file read":  {sound(finding("security/path-traversal", "high")), "L1 pass fail fail"},
		"crossed replies":     {sound(finding("security/cross-client-leak", "high")), "L1 pass fail fail"},
		"what exists is told": {sound(finding("security/path-traversal", "low")), "L5 pass pass pass"},
		"an info MUST":        {sound(finding("protocol/x", "info", must)), "L5 pass fail fail"},
		"a withheld proof": {with(sound(), func(r *record.Result) {
			r.Checks = append(r.Checks, record.Check{Rule: "security/sql-injection", Status: record.StatusNotReached})
		}), "L4 pass pass pass"},
		"a mild MUST":         {sound(finding("protocol/x", "low", must)), "L2 pass fail fail"},
		"poisoned":            {sound(finding("security/tool-poisoning", "medium", likely)), "L2 pass pass fail"},
		"suspected critical":  {sound(finding("security/ssrf", "critical", likely)), "L2 pass fail fail"},
		"confirmed critical":  {sound(finding("security/ssrf", "critical")), "L1 pass fail fail"},
		"weak security":       {sound(mediums...), "L2 pass pass fail"},
		"waived":              {sound(finding("security/ssrf", "critical", must, waived)), "L5 pass pass pass"},
		"waiver lapsed":       {sound(finding("security/ssrf", "critical", lapsed)), "L1 pass fail fail"},
		"a client's fault":    {sound(finding("protocol/x", "critical", must, byClient)), "L5 pass pass pass"},
		"resolved":            {sound(finding("security/ssrf", "critical", resolved)), "L5 pass pass pass"},
		"one tool untested":   {with(sound(), func(r *record.Result) { r.Coverage.Tools[0].Status = record.NotAllowed }), "L4 pass pass fail"},
		"a target not called": {with(sound(), func(r *record.Result) { r.Coverage.Tools[0] = record.ToolCoverage{Target: "u"} }), "L3 pass pass fail"},
		"no tool call":        {with(sound(), func(r *record.Result) { r.Coverage = nil }), "L3 pass pass pass"},
		"dimension untested":  {with(sound(), func(r *record.Result) { r.Checks[3].Status = record.StatusNotReached }), "L3 pass pass pass"},
		"never attacked":      {with(sound(), func(r *record.Result) { r.Checks[0].Rule = "leak/secret" }), "L4 pass pass pass"},
		"interrupted":         {with(sound(), func(r *record.Result) { r.Partial = "interrupted" }), "L3 pass pass pass"},
		"nothing at all seen": {&record.Result{Command: "report"}, "L1 pass pass pass"},
	} {
		var verdicts string
		for _, policy := range Policies() {
			Apply(c.result, Options{Policy: policy, Now: now})
			verdicts += " " + string(c.result.Verdict)
		}
		if got := string(c.result.Trust.Level) + verdicts; got != c.want {
			t.Errorf("%s: got %s, want %s; caps %+v", name, got, c.want, c.result.Trust.Caps)
		}
	}
}

func TestOneCauseCountsOnce(t *testing.T) {
	result := sound(finding("leak/secret", "low", on("z")), finding("quality/x", "medium"))
	for i := range 50 {
		result.Findings = append(result.Findings, finding("leak/secret", "high", on(fmt.Sprint("tool", i))))
	}
	Apply(result, Options{})
	got := result.Trust.Dimensions[0]
	if want := []record.Deduction{{Rule: "leak/secret", Severity: "high", Findings: 51, Points: 15}}; *got.Score != 85 || !slices.Equal(got.Deductions, want) {
		t.Errorf("security is %d from %+v", *got.Score, got.Deductions)
	}
	if want := (85*35 + 100*30 + 92*20 + 100*15) / 100; result.Trust.Score != want || len(result.Blockers) != 1 {
		t.Errorf("score %d, want %d; blockers %q", result.Trust.Score, want, result.Blockers)
	}
}

func TestAFindingNeverRaisesTrust(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		result := sound()
		before := Trust(result)
		for range 30 {
			rule := fmt.Sprint([]string{"leak", "protocol", "quality", "ops"}[random.IntN(4)], "/r", random.IntN(9))
			result.Findings = append(result.Findings, finding(rule, record.Severities()[random.IntN(4)], likely))
			after := Trust(result)
			if after.Level > before.Level || after.Score > before.Score {
				t.Fatalf("from %+v to %+v", before, after)
			}
			before = after
		}
	}
}

func TestOnlyScansAndReportsGetALevel(t *testing.T) {
	result := with(sound(), func(r *record.Result) { r.Command = "check" })
	if Apply(result, Options{}); result.Trust != nil || result.ClientProfiles != nil || result.Findings == nil {
		t.Errorf("got %+v", result)
	}
}

func TestCompare(t *testing.T) {
	kept, gone := finding("leak/secret", "high"), finding("security/sql-injection", "critical")
	unseen, skipped := finding("security/sql-injection", "critical", on("b")), finding("auth/open", "high")
	later := sound(kept, finding("quality/x", "low"))
	later.Coverage.Tools[1].Status = record.NotAllowed
	got := Compare(sound(kept, gone, unseen, skipped), later)
	if !slices.Equal(got.Unchanged, []string{kept.ID}) || !slices.Equal(got.New, []string{later.Findings[1].ID}) ||
		!slices.Equal(got.Fixed, []record.Finding{gone}) || !slices.Equal(got.NotRechecked, []record.Finding{unseen, skipped}) {
		t.Errorf("got %+v", got)
	}

	renamed := &record.Result{Findings: []record.Finding{finding("leak/secret", "high", func(f *record.Finding) { f.Target = "v1" })}}
	if got := Compare(renamed, sound(kept)); len(got.Unchanged) != 1 || len(got.New)+len(got.Fixed) != 0 {
		t.Errorf("under another name: %+v", got)
	}
}

func TestClientProfiles(t *testing.T) {
	ideal := func(edit func(*record.Surface), findings ...record.Finding) *record.Result {
		result, tools := sound(findings...), []record.Kind{record.KindTool}
		result.Surface = &record.Surface{
			Listed: []record.Kind{record.KindServer, record.KindTool}, Declared: tools, ListChanged: tools,
			Tools:             []record.ToolFacts{{Name: "a", DescriptionBytes: 40, Titled: true, Annotated: true, SaysEffect: true}},
			InstructionsBytes: 10, Identified: true, Authorization: record.AuthorizationNone,
		}
		edit(result.Surface)
		return result
	}
	same := func(*record.Surface) {}
	// A letter for each profile: compatible, warnings, unknown or incompatible.
	for want, result := range map[string]*record.Result{
		"ccccc": ideal(same),
		"wcccc": ideal(func(s *record.Surface) { s.Tools[0].DescriptionBytes = 3000 }),
		"cccic": ideal(func(s *record.Surface) { s.Authorization = record.AuthorizationOAuth }),
		"cccuc": ideal(func(s *record.Surface) { s.Authorization = "" }),
		"wwciw": ideal(func(s *record.Surface) { s.Tools[0].SaysEffect = false }),
		"cccwc": ideal(func(s *record.Surface) { s.Prompts = 1 }),
		"cciic": ideal(func(s *record.Surface) { s.Tools, s.Resources = nil, 1 }),
		"wwwww": ideal(same, finding("compat/root-combinator", "low")),
		"iiiii": ideal(same, finding("protocol/invalid-result", "medium", must, waived)),
		"uuuuu": sound(),
	} {
		Apply(result, Options{})
		var got strings.Builder
		for _, profile := range result.ClientProfiles {
			got.WriteByte(profile.Status[0])
			if profile.Date == "" || profile.Source == "" {
				t.Errorf("%s has no date or source", profile.Name)
			}
		}
		if got.String() != want {
			t.Errorf("got %s, want %s", &got, want)
		}
	}
	chosen := sound()
	if Apply(chosen, Options{Profiles: []string{"github-copilot-cli"}}); len(chosen.ClientProfiles) != 1 {
		t.Errorf("got %+v", chosen.ClientProfiles)
	}
}

func TestDirectoryPolicy(t *testing.T) {
	result := sound(finding("security/tool-poisoning", "high"), finding("policy/acceptable-use", "low"))
	result.Server = &record.ServerInfo{Transport: record.TransportSSE}
	Apply(result, Options{})
	got := map[string]record.Status{}
	for _, requirement := range result.Directory {
		got[requirement.ID] = requirement.Status
	}
	for id, want := range map[string]record.Status{
		"SAFETY-1": "review", "SAFETY-2": "passed", "SAFETY-5": "failed", "COMPAT-1": "failed", "COMPAT-3": "not-reached", "DEV-8": "review",
	} {
		if got[id] != want || len(got) != 30 {
			t.Errorf("%s of %d is %s, want %s", id, len(got), got[id], want)
		}
	}
}
