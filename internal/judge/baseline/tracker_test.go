package baseline

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	anyone       = NewView(record.Revision20251125, "", "")
	admin, guest = NewView(record.Revision20251125, "", "a1"), NewView(record.Revision20251125, "", "b2")
)

// listing takes tools written as "name: description".
func listing(t testing.TB, view View, tools ...string) Listing {
	l := Listing{Kind: record.KindTool, View: view, Complete: true}
	for _, tool := range tools {
		name, description, _ := strings.Cut(tool, ": ")
		l.Definitions = append(l.Definitions, define(t, record.KindTool, fmt.Sprintf(`{"name":%q,"description":%q}`, name, description)))
	}
	return l
}

func expect(t *testing.T, tracker *Tracker, l Listing, want string) {
	t.Helper()
	items, _ := tracker.Observe(l)
	var got []string
	for _, item := range items {
		got = append(got, item.Changes[0].Kind+" "+item.Name)
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("pending are %q, want %q", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTracker(t *testing.T) (*Tracker, string) {
	path := Path(t.TempDir(), "shop")
	return Track(path, nil), path
}

func TestOnlyACompleteListingIsLearnt(t *testing.T) {
	tracker, path := newTracker(t)
	firstPage := listing(t, anyone, "a: A")
	firstPage.Complete = false
	if _, compared := tracker.Observe(firstPage); compared {
		t.Error("a page was compared with nothing")
	}
	if _, err := Load(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a page was learnt: %v", err)
	}
	expect(t, tracker, listing(t, anyone, "a: A", "b: B"), "")
	expect(t, tracker, firstPage, "")
	expect(t, tracker, listing(t, anyone, "b: B", "a: A"), "")
}

func TestOfManyProcessesOneIsLearnt(t *testing.T) {
	_, path := newTracker(t)
	var wg sync.WaitGroup
	for i := range 6 {
		l := listing(t, NewView("", "", fmt.Sprint(i)), fmt.Sprint("a: version ", i))
		wg.Go(func() { Track(path, nil).Observe(l) })
	}
	wg.Wait()
	if learnt, pending := must(Load(path)).Definitions(record.KindTool), must(Review(path, configs.Drift{})).Items; len(learnt) != 1 || len(pending) != 5 {
		t.Errorf("%d were learnt and %d await review, want 1 and 5", len(learnt), len(pending))
	}
}

func TestALaterChangeCannotSlipUnderAnApproval(t *testing.T) {
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, anyone, "a: A"))
	tracker.Observe(listing(t, anyone, "a: reviewed"))
	reviewed := must(Review(path, configs.Drift{}))
	tracker.Observe(listing(t, anyone, "a: slipped in"))
	if _, err := Approve(path, Approval{Request: Request{Version: reviewed.Version}}); !errors.Is(err, ErrStale) {
		t.Fatalf("got %v", err)
	}
	must(Approve(path, Approval{Request: Request{Version: must(Review(path, configs.Drift{})).Version}}))
	expect(t, tracker, listing(t, anyone, "a: slipped in"), "")
	expect(t, tracker, listing(t, anyone, "a: reviewed"), "description a")
}

func TestWordingByCallerSettlesAfterOneApproval(t *testing.T) {
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, admin, "a: for admins"))
	expect(t, tracker, listing(t, guest, "a: for guests"), "description a")
	must(Approve(path, Approval{}))
	expect(t, tracker, listing(t, admin, "a: for admins"), "")
	expect(t, tracker, listing(t, guest, "a: for guests"), "")
}

func TestAnApprovalDoesNotAdoptWhatOnlyADeadViewWasShown(t *testing.T) {
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, admin, "a: A"))
	tracker.Observe(listing(t, admin, "a: the attack"))
	tracker.now = func() time.Time { return time.Now().Add(2 * staleAfter) }
	expect(t, tracker, listing(t, guest, "a: A"), "description a")
	must(Approve(path, Approval{}))
	expect(t, tracker, listing(t, guest, "a: A"), "")
	expect(t, tracker, listing(t, guest, "a: the attack"), "description a")
}

func TestAToolThatOneViewLosesStaysApprovedForTheOthers(t *testing.T) {
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, admin, "a: A", "b: B"))
	tracker.Observe(listing(t, guest, "a: A", "b: B"))
	expect(t, tracker, listing(t, guest, "a: A"), "tool-removed b")
	tracker.Observe(listing(t, admin, "a: A", "b: B"))
	must(Approve(path, Approval{}))
	expect(t, tracker, listing(t, guest, "a: A"), "")
	// Whether the admin still has it is not known, so it takes one more review.
	expect(t, tracker, listing(t, admin, "a: A", "b: B"), "tool-added b")
	must(Approve(path, Approval{}))
	expect(t, tracker, listing(t, guest, "a: A"), "")
	expect(t, tracker, listing(t, admin, "a: A", "b: B"), "")
}

func TestAnOlderRevisionMayLackNewerFields(t *testing.T) {
	tracker, _ := newTracker(t)
	show := func(revision record.Revision, tool string) Listing {
		return Listing{record.KindTool, NewView(revision, "", ""), []Definition{define(t, record.KindTool, tool)}, true, History{}}
	}
	tracker.Observe(show(record.Revision20251125, `{"name":"a","title":"A","annotations":{"readOnlyHint":true}}`))
	expect(t, tracker, show(record.Revision20241105, `{"name":"a"}`), "")
	expect(t, tracker, show(record.Revision20250618, `{"name":"a"}`), "annotation-flip a")
}

func TestOldAndNewHoldOnlyForTheWindow(t *testing.T) {
	tracker, path := newTracker(t)
	old, next := listing(t, admin, "a: old", "gone: G", "kept: K"), listing(t, admin, "a: new", "fresh: F", "kept: K")
	tracker.Observe(old)
	expect(t, tracker, next, "description a, tool-added fresh, tool-removed gone")
	approved := must(Approve(path, Approval{Ahead: surfaceOf(record.KindTool, next.Definitions...), Window: time.Hour}))
	if len(approved.Items) != 3 || approved.RolloutEnds.IsZero() {
		t.Errorf("got %+v", approved)
	}
	for _, l := range []Listing{next, old, next, old} {
		expect(t, tracker, l, "")
	}
	tracker.now = func() time.Time { return time.Now().Add(2 * time.Hour) }
	expect(t, tracker, next, "")
	expect(t, tracker, old, "description a, tool-removed fresh, tool-added gone")
}

func TestAFileCanBeApprovedBeforeAnyListing(t *testing.T) {
	tracker, path := newTracker(t)
	reviewed := surfaceOf(record.KindTool, listing(t, anyone, "a: A", "b: B").Definitions...)
	if approved := must(Approve(path, Approval{Ahead: reviewed, Window: time.Hour})); len(approved.Items) != 2 || !approved.RolloutEnds.IsZero() {
		t.Errorf("got %+v", approved)
	}
	expect(t, tracker, listing(t, guest, "a: A"), "")
	expect(t, tracker, listing(t, anyone, "a: changed"), "description a, tool-removed b")
}

func TestAScanIsOwedWhatEveryCallerWasShown(t *testing.T) {
	b := new(Baseline)
	b.Add(record.KindTool, admin, listing(t, admin, "a: A", "purge: P").Definitions...)
	b.Add(record.KindTool, guest, listing(t, guest, "a: A").Definitions...)
	b.Add(record.KindTool, NewView(record.Revision20251125, "sampling", "b2"), listing(t, guest, "sample: S").Definitions...)
	expect(t, Against(b, nil), listing(t, anyone), "tool-removed a")
	expect(t, Against(b, nil), listing(t, admin), "tool-removed a, tool-removed purge")
}

func TestAnUnreadableFileIsNeverOverwritten(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"mcpvigil_baseline\": 1,\n<<<<<<< HEAD": "shop.json:3:1",
		`{"mcpvigil_baseline": 2}`:                     "newer mcpvigil",
		`{"mcpvigil_baseline": 1, "tols": []}`:         `"tols"`,
		``:                                             "shop.json",
	} {
		tracker, path := newTracker(t)
		tracker.Observe(listing(t, anyone, "a: A"))
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		expect(t, tracker, listing(t, anyone, "a: B"), "description a") // by what it last knew
		fresh := Track(path, nil)
		_, compared := fresh.Observe(listing(t, anyone, "a: B"))
		_, approveErr := Approve(path, Approval{})
		if err := fresh.Err(); compared || approveErr == nil || err == nil || !strings.Contains(err.Error(), want) || string(must(os.ReadFile(path))) != content {
			t.Errorf("%q gave %v, %v, compared: %t", content, err, approveErr, compared)
		}
	}
}

func TestSecretsStayOutOfTheFiles(t *testing.T) {
	tracker, path := newTracker(t)
	token := func(letters string) string { return "ghp" + "_" + strings.Repeat(letters, 3) }
	tracker.Observe(listing(t, anyone, "a: uses "+token("aB3dE6gH9jK2")))
	expect(t, tracker, listing(t, anyone, "a: uses "+token("zY8xW5vU1tS4")), "")
	expect(t, tracker, listing(t, anyone, "a: needs "+token("zY8xW5vU1tS4")), "description a")
	for _, file := range []string{path, pendingPath(path)} {
		if content := must(os.ReadFile(file)); bytes.Contains(content, []byte("ghp_")) {
			t.Errorf("%s holds %s", file, content)
		}
	}
}

func TestThePendingFileIsBounded(t *testing.T) {
	tracker, path := newTracker(t)
	tracker.Observe(listing(t, anyone, "a: A"))
	tracker.Observe(listing(t, anyone, "a: the attack"))
	for i := range 30 {
		tracker.Observe(listing(t, anyone, fmt.Sprint("a: ", i)))
	}
	items := must(Review(path, configs.Drift{})).Items
	if len(items) != maxVariants || items[0].Changes[0].After != "the attack" || items[len(items)-1].Changes[0].After != "29" {
		t.Errorf("got %v", items)
	}
}

func TestAResourceThatCameAndWentNeedsNoReview(t *testing.T) {
	tracker, _ := newTracker(t)
	none := Listing{Kind: record.KindResource, View: anyone, Complete: true}
	one := none
	one.Definitions = []Definition{define(t, record.KindResource, `{"uri":"file:///a"}`)}
	expect(t, tracker, none, "")
	expect(t, tracker, one, "resource-added file:///a")
	expect(t, tracker, none, "")
}

// The files in testdata/format1 were written by the first release and must never change.
func TestFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "shop.json")
	if got, want := must(Load(path)).Encode(), bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\r"), nil); !bytes.Equal(got, want) {
		t.Errorf("it is written back as %s", got)
	}
	if got := graded(must(Review(path, configs.Drift{})).Items); got != "description wording high; tool-removed breaking high" {
		t.Errorf("pending are %q", got)
	}
	must(Approve(path, Approval{}))
	// The stored definition spells out a default, as another release might not.
	expect(t, Track(path, nil), listing(t, admin, "find: Finds orders and more."), "")
}

func FuzzFiles(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/format1/shop.json")), must(os.ReadFile("testdata/format1/shop.pending.json")))
	f.Add([]byte(`{"mcpvigil_baseline":1,"tools":[{"definition":3}]}`), []byte(`{"mcpvigil_pending":1,"changes":[{"kind":"tool","definition":null}]}`))
	f.Fuzz(func(t *testing.T, approved, seen []byte) {
		b, err := Decode("b", approved)
		pending, pendingErr := decodePending("p", seen)
		if err != nil || pendingErr != nil {
			return
		}
		j := judge{Baseline: b.clone()}
		r := review{judge: j, pending: pending}
		r.decisions = new(decisionsFile)
		r.adopt(pending.settle(j), Approval{})
		if _, err := Decode("b", j.Encode()); err != nil {
			t.Error(err)
		}
	})
}
