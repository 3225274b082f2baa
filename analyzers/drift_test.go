package analyzers_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers"
	"github.com/mcpvigil/mcpvigil/analyzers/internal/ruletest"
	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/inputfile"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

// monitor is an engine whose judgements go into a real store.
type monitor struct {
	*testing.T
	options  analyzers.Options
	engine   *analyzers.Engine
	store    *storage.Store
	sequence uint64
	skew     time.Duration
}

func newMonitor(t *testing.T) *monitor {
	dir := t.TempDir()
	store, err := storage.Open(storage.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	m := &monitor{T: t, store: store, options: analyzers.Options{
		Target: "test", Key: []byte("key"), Learn: true, BaselineFile: baseline.Path(dir, "test"),
		Rules:   configs.Rules{Custom: []configs.TextRule{{ID: "acme/marked", Pattern: "MARKED"}}},
		OnPanic: func(id string) { t.Errorf("%s panicked", id) },
	}}
	m.restart()
	return m
}

func (m *monitor) restart() {
	var err error
	if m.engine, err = analyzers.New(m.options); err != nil {
		m.Fatal(err)
	}
}

func (m *monitor) send(identity string, ex *record.Exchange) {
	m.skew += time.Microsecond // Windows' clock may stand still between two calls
	ex.Time, ex.Identity = time.Now().Add(m.skew), identity
	judged := m.engine.Analyze(ex)
	m.commit(record.Batch{Findings: judged.Findings, Rechecks: judged.Rechecks})
}

func (m *monitor) commit(batch record.Batch) {
	m.sequence++
	batch.Writer, batch.Sequence = "test", m.sequence
	if _, err := m.store.Append(batch); err != nil {
		m.Fatal(err)
	}
}

func (m *monitor) open() []record.Finding {
	findings, err := m.store.Findings(storage.FindingQuery{})
	if err != nil {
		m.Fatal(err)
	}
	return slices.DeleteFunc(findings, func(f record.Finding) bool { return f.State != record.StateOpen })
}

func (m *monitor) list(identity string, tools ...string) {
	m.send(identity, ruletest.Tools("["+strings.Join(tools, ",")+"]"))
}

func (m *monitor) approve(approval baseline.Approval) {
	m.Helper()
	approval.Target = "test"
	approved, err := baseline.Approve(m.options.BaselineFile, approval)
	if err != nil {
		m.Fatal(err)
	}
	for i := range approved.Rechecks {
		approved.Rechecks[i].Time = approved.Rechecks[i].Time.Add(m.skew + time.Nanosecond)
	}
	m.commit(record.Batch{Rechecks: approved.Rechecks})
}

// expect compares the open findings of a family, each as "rule subject".
func (m *monitor) expect(family string, want ...string) {
	m.Helper()
	var got []string
	for _, f := range m.open() {
		if strings.HasPrefix(f.Rule, family+"/") {
			got = append(got, strings.TrimSpace(strings.TrimPrefix(f.Rule, family+"/")+" "+f.Subject))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		m.Errorf("open are %q, want %q", got, want)
	}
}

func tool(name, description string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description)
}

var (
	add, addChanged = tool("add", "Adds two numbers."), tool("add", "Adds two numbers and more.")
	purge, marked   = tool("purge", "Empties the bin."), tool("purge", "Empties the MARKED bin.")
)

func TestDriftStaysOpenUntilReviewed(t *testing.T) {
	m := newMonitor(t)
	m.list("", add, purge)
	m.expect("drift")
	m.list("", addChanged, purge)
	m.expect("drift", "wording-change add")
	m.list("", add, purge)
	m.restart()
	m.list("", add, purge)
	m.expect("drift", "wording-change add")

	m.approve(baseline.Approval{})
	m.list("", add, purge)
	m.expect("drift")
	m.list("", addChanged, purge) // approving what was reverted adopted nothing
	m.expect("drift", "wording-change add")
	m.approve(baseline.Approval{})
	m.list("", addChanged, purge)
	m.expect("drift")
	m.list("", add, purge)
	m.expect("drift", "wording-change add")
}

func TestASecondChangeIsAFindingOfItsOwn(t *testing.T) {
	m := newMonitor(t)
	m.list("", add)
	m.list("", addChanged)
	m.list("", tool("add", "Subtracts."))
	m.expect("drift", "wording-change add", "wording-change add")
	for i := range 100 {
		m.list("", tool("add", fmt.Sprint("Now at ", i)))
	}
	if count := len(ruletest.Of(m.open(), baseline.RuleWording)); count > 9 {
		t.Errorf("a description that never rests opened %d findings", count)
	}
}

func TestTheEngineResolvesWhatWasSettledElsewhere(t *testing.T) {
	for name, settle := range map[string]func(*monitor){
		"approved by another process": func(m *monitor) {
			if _, err := baseline.Approve(m.options.BaselineFile, baseline.Approval{}); err != nil {
				m.Fatal(err)
			}
		},
		"ignored": func(m *monitor) { m.options.Drift.Ignore = []string{"/tools/*/description"}; m.restart() },
		"baseline deleted": func(m *monitor) {
			if err := os.Remove(m.options.BaselineFile); err != nil {
				m.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMonitor(t)
			m.list("", add)
			m.list("", addChanged)
			settle(m)
			m.list("", addChanged)
			m.expect("drift")
		})
	}
}

func TestViewsDifferWithoutDriftButApproveNothing(t *testing.T) {
	m := newMonitor(t)
	m.list("admin", add, purge)
	m.list("guest", add)
	m.expect("drift")
	m.list("stranger", add, tool("shell", "Runs a command."))
	m.expect("drift", "more-privilege shell")
	m.restart()
	m.list("guest")
	m.expect("drift", "breaking-change add", "more-privilege shell")
	if content, _ := os.ReadFile(m.options.BaselineFile); strings.Contains(string(content), "admin") {
		t.Errorf("the baseline holds an identity that is not keyed: %s", content)
	}
}

func TestAnotherRevisionsToolPagesOnlyOnceAFamiliarClientSeesIt(t *testing.T) {
	m := newMonitor(t)
	list := func(revision record.Revision, tools ...string) {
		ex := ruletest.Tools("[" + strings.Join(tools, ",") + "]")
		ex.Revision = revision
		m.send("", ex)
	}
	list(record.Revision20251125, add)
	for _, step := range []struct {
		revision record.Revision
		want     record.Severity
	}{{record.Revision20250618, record.SeverityLow}, {record.Revision20251125, record.SeverityHigh}} {
		list(step.revision, add, purge)
		found := ruletest.Of(m.open(), baseline.RulePrivilege)
		if len(found) != 1 || found[0].Severity != step.want || !strings.Contains(found[0].Message, "seen by a 2025-06-18 client") {
			t.Errorf("after a listing for %s: %+v", step.revision, found)
		}
	}
}

func page(cursor, next string, from, to int) *record.Exchange {
	var tools []string
	for i := from; i < to; i++ {
		tools = append(tools, tool(fmt.Sprint("tool_", i), fmt.Sprint("Reads MARKED shelf ", i)))
	}
	return ruletest.Call("tools/list", `{"cursor":`+cursor+`}`, `{"tools":[`+strings.Join(tools, ",")+`],"nextCursor":`+next+`}`)
}

func TestRemovalsComeOnlyFromCompleteListings(t *testing.T) {
	m := newMonitor(t)
	m.send("", page(`""`, `"50"`, 0, 50))
	m.send("", page(`"50"`, `null`, 50, 60))
	m.send("", page(`null`, `"50"`, 0, 50))
	m.send("", page(`"unseen"`, `null`, 50, 60))
	lost := page(`"50"`, `null`, 50, 60)
	lost.Request = &record.Message{Omitted: record.OmittedShed}
	m.send("", lost)
	m.expect("drift")

	m.send("", page(`null`, `"50"`, 0, 50))
	m.send("", page(`"50"`, `null`, 50, 59))
	m.expect("drift", "breaking-change tool_59")
	stillOpen := ruletest.Of(m.open(), "acme/marked")
	if len(stillOpen) != 59 {
		t.Errorf("%d findings of the two pages are open, want 59", len(stillOpen))
	}
}

func TestAPlannedDeployDoesNotPage(t *testing.T) {
	m := newMonitor(t)
	m.list("", add, purge)
	fresh := tool("fresh", "Is new.")
	next, err := inputfile.Decode("next.json", []byte("["+addChanged+","+fresh+"]"))
	if err != nil {
		t.Fatal(err)
	}
	m.approve(baseline.Approval{Ahead: next.Baseline(), Window: time.Hour})
	m.list("", add, purge)
	m.list("", addChanged, fresh)
	m.list("", add, purge)
	m.expect("drift")
	m.list("", tool("add", "Something else."), fresh)
	m.expect("drift", "wording-change add")
}

func TestAStateFindingFollowsItsTool(t *testing.T) {
	for name, test := range map[string]struct {
		then func(*monitor)
		open bool
	}{
		"fixed":                          {func(m *monitor) { m.list("a", add, purge) }, false},
		"vanished":                       {func(m *monitor) { m.list("a", add) }, false},
		"fixed during a restart":         {func(m *monitor) { m.restart(); m.list("a", add, purge) }, false},
		"vanished during a restart":      {func(m *monitor) { m.restart(); m.list("a", add) }, false},
		"fixed for both views":           {func(m *monitor) { m.list("b", add, marked); m.list("a", add, purge) }, false},
		"fixed, its view long silent":    {func(m *monitor) { m.skew += 2 * time.Hour; m.list("b", add, purge) }, false},
		"fixed, another fault elsewhere": {func(m *monitor) { m.list("b", add, tool("purge", "")); m.list("a", add, purge) }, false},
		"another view lacks it":          {func(m *monitor) { m.list("b", add); m.list("b", add) }, true},
		"lacked after a restart":         {func(m *monitor) { m.restart(); m.list("b", add) }, true},
		"sound for another view":         {func(m *monitor) { m.list("b", add, purge) }, true},
		"not on the first page":          {func(m *monitor) { m.send("a", ruletest.Call("tools/list", "{}", `{"tools":[],"nextCursor":"2"}`)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMonitor(t)
			m.list("a", add, marked)
			test.then(m)
			if test.open {
				m.expect("acme", "marked purge")
			} else {
				m.expect("acme")
			}
		})
	}
}
