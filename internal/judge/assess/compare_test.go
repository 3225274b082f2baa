package assess

import (
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestOnlyTheCheckThatRaisedAFindingResolvesIt(t *testing.T) {
	origin := finding("protocol/origin-unchecked", "medium", func(f *record.Finding) { f.Kind, f.Subject = record.KindServer, "" })
	provoked := finding("protocol/invalid-json", "high", func(f *record.Finding) { f.Reproduce = "mcpvigil scan --seed 7 --only fuzz --tool=a ./server" })
	scan := func(families ...string) *record.Result {
		return with(sound(), func(r *record.Result) { r.Probing = &record.Probing{Families: families} })
	}
	checked := func(status record.Status) *record.Result {
		return with(scan("transport"), func(r *record.Result) {
			r.Checks = append(r.Checks, record.Check{Rule: origin.Rule, Target: "t", Kind: record.KindServer, Status: status})
		})
	}
	listed := with(scan("listing"), func(r *record.Result) {
		r.Surface = &record.Surface{Listed: []record.Kind{record.KindTool}, Tools: []record.ToolFacts{{Name: "a"}}}
	})
	for name, c := range map[string]struct {
		finding record.Finding
		later   *record.Result
		fixed   bool
	}{
		"another rule of its family ran":   {origin, scan("listing", "reach"), false},
		"its check was not reached":        {origin, checked(record.StatusNotReached), false},
		"its check passed":                 {origin, checked(record.StatusPassed), true},
		"its rule ran on milder probes":    {provoked, scan("listing", "reach"), false},
		"its rule ran on the same probes":  {provoked, scan("listing", "fuzz"), true},
		"its rule ran on another tool":     {finding("robustness/crash", "high", on("b")), scan("fuzz"), false},
		"its tool is no longer on offer":   {finding("robustness/crash", "high", on("b")), listed, true},
		"the scan checked nothing at all":  {origin, &record.Result{Probing: &record.Probing{}}, false},
		"a run without checks ended early": {origin, &record.Result{Partial: "interrupted"}, false},
	} {
		got := Compare(sound(c.finding), c.later)
		if fixed := len(got.Fixed) == 1; fixed != c.fixed || len(got.Fixed)+len(got.NotRechecked) != 1 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAWaiverThatListsInstancesCoversNoOthers(t *testing.T) {
	waivers := []Waiver{{record.Waiver{Expires: now.Add(time.Hour)}, Selector{Rule: "leak/secret", Instances: "a b"}}}
	for want, instances := range map[bool]record.Instances{true: {{ID: "a"}}, false: {{ID: "a"}, {ID: "c"}}} {
		result := sound(finding("leak/secret", "high", func(f *record.Finding) { f.Instances = &instances }))
		if Apply(result, Options{Waivers: waivers, Now: now}); (result.Findings[0].Waiver != nil) != want {
			t.Errorf("%v: %+v", instances, result.Findings[0].Waiver)
		}
	}
}
