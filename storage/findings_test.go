package storage

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

func recheck(store *Store, r record.Recheck) {
	must(store.Append(record.Batch{Rechecks: []record.Recheck{r}}))
}

func subjects(findings []record.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Subject)
	}
	return all
}

func TestAFindingMergesResolvesAndReopens(t *testing.T) {
	store := openNew(t)
	at := func(n int) record.Finding {
		f := finding("search", record.LifetimeState, minute(n))
		f.Evidence = fmt.Sprint("minute ", n)
		return f
	}
	passes := func(n int) {
		recheck(store, record.Recheck{Time: minute(n), Target: "billing", Rules: []string{"leak/*"}, Subjects: []string{"search"}})
	}
	want := func(step string, state record.State, count int64, first, last int) {
		t.Helper()
		store = reopen(t, store)
		got := must(store.Finding(at(0).ID))
		if got.State != state || got.Count != count || !got.FirstSeen.Equal(minute(first)) ||
			!got.LastSeen.Equal(minute(last)) || got.Evidence != at(last).Evidence {
			t.Fatalf("%s: %+v", step, got)
		}
	}
	if opened := see(store, at(5), at(7), at(3)); len(opened) != 1 {
		t.Fatalf("opened %v", opened)
	}
	want("sightings out of order", record.StateOpen, 3, 3, 7)
	passes(7)
	want("the look that raised it", record.StateOpen, 3, 3, 7)
	passes(10)
	want("a later look", record.StateResolved, 3, 3, 7)
	if opened := see(store, at(9)); len(opened) != 0 {
		t.Fatalf("a late sighting opened %v", opened)
	}
	want("a late sighting", record.StateResolved, 4, 3, 9)
	if opened := see(store, at(11)); len(opened) != 1 {
		t.Fatalf("reopened %v", opened)
	}
	want("a new sighting", record.StateOpen, 5, 3, 11)
}

func TestARecheckResolvesOnlyWhatItLookedAt(t *testing.T) {
	all := []string{"a", "b", "event"}
	for name, test := range map[string]struct {
		change func(*record.Recheck)
		open   []string
	}{
		"every subject":  {func(*record.Recheck) {}, []string{"event"}},
		"events too":     {func(r *record.Recheck) { r.Events = true }, nil},
		"an exception":   {func(r *record.Recheck) { r.Except = []string{"b"} }, []string{"b", "event"}},
		"one subject":    {func(r *record.Recheck) { r.AllSubjects, r.Subjects = false, []string{"b"} }, []string{"a", "event"}},
		"another target": {func(r *record.Recheck) { r.Target = "other" }, all},
		"another rule":   {func(r *record.Recheck) { r.Rules = []string{"leak/sec", "drift/*"} }, all},
		"another kind":   {func(r *record.Recheck) { r.Kind = record.KindPrompt }, all},
		"a scan":         {func(r *record.Recheck) { r.Origin = record.OriginScan }, all},
		"by id":          {func(r *record.Recheck) { r.Rules, r.IDs = nil, []string{finding("event", "", epoch).ID} }, []string{"a", "b"}},
	} {
		store := openNew(t)
		see(store, finding("a", record.LifetimeState, epoch), finding("b", record.LifetimeState, epoch), finding("event", record.LifetimeEvent, epoch))
		r := record.Recheck{Time: minute(1), Target: "billing", Rules: []string{"leak/secret"}, AllSubjects: true}
		test.change(&r)
		recheck(store, r)
		if got := subjects(must(store.Findings(FindingQuery{}))); !slices.Equal(got, test.open) {
			t.Errorf("%s left %v open, want %v", name, got, test.open)
		}
	}
}

func TestOnlyLiveEventsExpireWhenQuiet(t *testing.T) {
	store, scanned := openNew(t), finding("scanned", record.LifetimeEvent, epoch)
	scanned.Origin = record.OriginScan
	see(store, finding("event", record.LifetimeEvent, epoch), finding("state", record.LifetimeState, epoch), scanned)
	for _, step := range []struct {
		after   time.Duration
		expired []string
	}{{23 * time.Hour, nil}, {24 * time.Hour, []string{"event"}}, {32 * 24 * time.Hour, nil}} {
		check(t, store.Maintain(epoch.Add(step.after)))
		if got := subjects(must(store.Findings(FindingQuery{State: record.StateExpired}))); !slices.Equal(got, step.expired) {
			t.Errorf("after %v, %v are expired", step.after, got)
		}
	}
	if got := subjects(must(reopen(t, store).Findings(FindingQuery{AnyState: true}))); !slices.Equal(got, []string{"scanned", "state"}) {
		t.Errorf("in the end there are %v", got)
	}
}

func TestAMildRepeatDoesNotSilenceAGraveEvent(t *testing.T) {
	store, severe := openNew(t), finding("search", record.LifetimeEvent, epoch)
	severe.Severity, severe.Evidence = record.SeverityCritical, "worse"
	see(store, severe)
	store = reopen(t, store)
	see(store, finding("search", record.LifetimeEvent, minute(1)))
	if got := must(store.Finding(severe.ID)); got.Severity != record.SeverityCritical || got.Count != 2 {
		t.Errorf("got %+v", got)
	}
	see(store, finding("search", record.LifetimeEvent, epoch.Add(25*time.Hour)))
	if got := must(store.Finding(severe.ID)); got.Severity != record.SeverityMedium {
		t.Errorf("a day later it is still %s", got.Severity)
	}
	lowered := finding("search", record.LifetimeEvent, epoch.Add(26*time.Hour))
	lowered.Severity = record.SeverityInfo
	if see(store, lowered); must(store.Finding(severe.ID)).Severity != record.SeverityInfo {
		t.Error("a severity that the config lowered did not apply")
	}
}

func TestAWaiverOutlivesReopeningButNotItsExpiry(t *testing.T) {
	store, f := openNew(t), finding("search", record.LifetimeState, epoch)
	f.Waiver = &record.Waiver{Owner: "a sender", Expires: time.Now().Add(time.Hour)}
	if opened := see(store, f); opened[0].Waiver != nil {
		t.Error("a batch could waive its own finding")
	}
	if _, err := store.Waive(f.ID, &record.Waiver{Expires: epoch}); err == nil {
		t.Error("a waiver that has expired was accepted")
	}
	waiver := record.Waiver{Owner: "ops", Reason: "rotating", Expires: minute(180)}
	must(store.Waive(f.ID[:6], &waiver))
	recheck(store, record.Recheck{Time: minute(1), IDs: []string{f.ID}})
	store = reopen(t, store)
	if opened := see(store, finding("search", record.LifetimeState, minute(2))); opened[0].Waiver == nil || *opened[0].Waiver != waiver {
		t.Errorf("reopened as %+v", opened[0])
	}
	check(t, store.Maintain(waiver.Expires))
	if got := must(store.Finding(f.ID)); got.Waiver != nil || got.State != record.StateOpen {
		t.Errorf("after the expiry: %+v", got)
	}
	must(store.Waive(f.ID, &waiver))
	if got := must(store.Waive(f.ID, nil)); got.Waiver != nil {
		t.Error("the waiver was not lifted")
	}
}

func TestAPrefixMustNameOneFinding(t *testing.T) {
	store := openNew(t)
	see(store, record.Finding{ID: "ab1"}, record.Finding{ID: "ab12"}, record.Finding{})
	for prefix, want := range map[string]error{"ab": ErrAmbiguous, "ab1": nil, "c": ErrNotFound, "": ErrNotFound} {
		if _, err := store.Finding(prefix); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", prefix, err, want)
		}
	}
}

func TestAFloodOfFindingsIsCappedAndCannotHideAGraveOne(t *testing.T) {
	store := openNew(t)
	var flood []record.Finding
	for i := range state.MaxPerRule + 100 {
		flood = append(flood, finding(fmt.Sprint(i), record.LifetimeEvent, epoch))
	}
	severe := finding("severe", record.LifetimeEvent, epoch)
	severe.Severity = record.SeverityHigh
	see(store, append(flood, severe)...)
	store = reopen(t, store)
	kept, overflows := must(store.Findings(FindingQuery{})), store.db().Overflows()
	if len(kept) != state.MaxPerRule || kept[0].ID != severe.ID || len(overflows) != 1 || overflows[0].Count != 101 {
		t.Fatalf("kept %d, first %q, with %+v", len(kept), kept[0].Subject, overflows)
	}
	must(store.Waive(kept[1].ID, &record.Waiver{Expires: minute(180)}))
	recheck(store, record.Recheck{Time: minute(1), IDs: []string{kept[2].ID}})
	if opened := see(store, flood[len(flood)-3:]...); len(opened) != 2 {
		t.Errorf("a waived and a resolved finding made room for %d", len(opened))
	}
	if check(t, store.Maintain(epoch.Add(25*time.Hour))); len(store.db().Overflows()) != 0 {
		t.Error("the overflow outlived the quiet period")
	}
}

func TestScansAreCappedButTheLastWholeOneStays(t *testing.T) {
	store := openNew(t)
	result := &record.Result{Command: "scan", Findings: []record.Finding{{ID: "f"}}}
	check(t, store.db().SaveScan(state.Scan{ID: "whole", Target: "billing", Status: state.ScanDone, Started: epoch, Result: result}))
	for i := range state.MaxScans + 5 {
		check(t, store.db().SaveScan(state.Scan{ID: fmt.Sprint(i), Target: "billing", Status: state.ScanFailed, Started: minute(i + 1)}))
	}
	check(t, store.db().SaveScan(state.Scan{ID: "cut", Target: "billing", Status: state.ScanRunning, Started: minute(50)}))
	store = reopen(t, store)
	scans := must(store.db().Scans("billing"))
	if len(scans) != state.MaxScans+2 || scans[0].ID != "cut" || scans[0].Status != state.ScanFailed {
		t.Errorf("%d scans, the newest %+v", len(scans), scans[0])
	}
	if got := must(store.db().Scan("whole")); got.Result.Findings[0].ID != "f" {
		t.Errorf("got %+v", got)
	}
	if _, err := store.db().Scan("0"); !errors.Is(err, ErrNotFound) {
		t.Errorf("the oldest failure gave %v", err)
	}
}

func TestTheAuditLogPagesBackwards(t *testing.T) {
	store := openNew(t)
	for _, action := range []string{"approve", "waive", "scan"} {
		check(t, store.db().Audit(state.AuditEntry{Action: action}))
	}
	first := must(store.db().AuditLog(0, 2))
	rest := must(store.db().AuditLog(first[1].ID, 2))
	if first[0].Action != "scan" || first[0].Time.IsZero() || len(rest) != 1 || rest[0].Action != "approve" {
		t.Errorf("got %+v, then %+v", first, rest)
	}
}
