package baseline

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var fleetView = NewView(record.Revision20260728, "", "")

// listWordings shows the baseline at path one tool, with each wording in turn.
func listWordings(path string, wordings ...string) {
	for _, wording := range wordings {
		value, _ := wire.Parse([]byte(`{"name":"echo","description":"` + wording + `"}`))
		Track(path, Ignore{}).Observe(Listing{record.KindTool, fleetView, []Definition{Define(record.KindTool, value)}, true, History{}})
	}
}

func reportOf(t *testing.T, replica string, wordings ...string) Report {
	path := Path(t.TempDir(), "a")
	listWordings(path, wordings...)
	sighted, err := Sighted(path, configs.Drift{})
	if err != nil {
		t.Fatal(err)
	}
	return Report{replica, sighted, Listed{ListedKey(record.KindTool, fleetView): time.Now().Add(time.Second)}}
}

func TestGatheringJoinsReplicasAndOutlivesThem(t *testing.T) {
	path := Path(t.TempDir(), "a")
	listWordings(path, "old")
	gather := func(reports ...Report) Gathered {
		t.Helper()
		all, err := Gather(path, configs.Drift{}, reports)
		if err != nil || len(all) != 1 {
			t.Fatalf("got %+v, %v", all, err)
		}
		return all[0]
	}
	unchanged := reportOf(t, "c", "old")
	got := gather(reportOf(t, "a", "old", "new"), reportOf(t, "b", "old", "new"), unchanged, reportOf(t, "d", "old", "new", "old"))
	if !slices.Equal(got.Serving, []string{"a", "b"}) || len(got.Others) != 2 || got.Reverted {
		t.Errorf("with all four: %+v", got)
	}
	if got := gather(); got.Reverted {
		t.Error("the change counts as reverted though nothing was listed since")
	}
	if got := gather(unchanged); !got.Reverted {
		t.Error("an approval would adopt what only departed replicas served")
	}
}

func TestAHeldBaselineIsNotLearnt(t *testing.T) {
	dir := t.TempDir()
	path := Path(dir, "eu.pending")
	release, err := PauseLearning(path)
	if err != nil {
		t.Fatal(err)
	}
	listWordings(path, "old")
	if _, err := os.Stat(path); err == nil {
		t.Error("it was learnt")
	}
	release()
	if listWordings(path, "old", "new"); !slices.Equal(Targets(dir), []string{"eu.pending"}) {
		t.Errorf("the folder has baselines for %v", Targets(dir))
	}
}
