package storage

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

// leak is a sighting of one finding that shows these contents.
func leak(at time.Time, severity record.Severity, contents ...string) record.Finding {
	f := finding("export", record.LifetimeEvent, at)
	f.Severity, f.Message, f.Evidence = severity, "sent "+contents[0], "text with "+contents[0]
	var list record.Instances
	for _, content := range contents {
		list = append(list, record.Instance{ID: naming.InstanceID(content), Content: content, Message: "sent " + content, Severity: severity})
	}
	f.Instances = &list
	return f
}

func forAYear() *record.Waiver {
	return &record.Waiver{Owner: "ops", Reason: "known", Expires: time.Now().AddDate(1, 0, 0).UTC()}
}

func theLeak(store *Store) record.Finding {
	return must(store.Finding(finding("export", "", time.Time{}).ID))
}

func TestAWaivedInstanceNeitherHidesNorRaisesANewOne(t *testing.T) {
	store, now := openNew(t), time.Now()
	see(store, leak(now, record.SeverityHigh, "test key"))
	must(store.Waive(theLeak(store).ID, forAYear()))
	if see(store, leak(now.Add(time.Second), record.SeverityHigh, "test key")); theLeak(store).Waiver == nil {
		t.Fatal("a repeat of what was waived counts")
	}
	see(store, leak(now.Add(2*time.Second), record.SeverityMedium, "real key"), leak(now.Add(3*time.Second), record.SeverityHigh, "test key"))
	if got := theLeak(store); got.Waiver != nil || got.Severity != record.SeverityMedium || got.Message != "sent real key" || got.Evidence != "real key" {
		t.Fatalf("got %+v", got)
	}

	// The new one falls quiet while the waived one goes on.
	later := now.Add(25 * time.Hour)
	see(store, leak(later, record.SeverityHigh, "test key"))
	check(t, store.Maintain(later))
	if got := theLeak(store); got.Waiver == nil || got.State != record.StateOpen || (*got.Instances)[1].State != record.StateExpired {
		t.Fatalf("got %+v with %+v", got, got.Instances)
	}
	if see(store, leak(later.Add(time.Second), record.SeverityMedium, "real key")); theLeak(store).Waiver != nil {
		t.Error("an instance that came back is waived")
	}
	check(t, store.Maintain(later.Add(25*time.Hour)))
	var kinds []state.EventKind
	for _, event := range must(store.db().Events(0, 100, 0)).Events {
		kinds = append(kinds, event.Event)
	}
	if !slices.Equal(kinds, []state.EventKind{state.EventOpened, state.EventInstance, state.EventInstance, state.EventClosed}) {
		t.Errorf("the events are %v", kinds)
	}
}

func TestInstancesPastTheCapAreCountedAndNeverWaived(t *testing.T) {
	store, now := openNew(t), time.Now()
	var flood []record.Finding
	for i := range 130 {
		flood = append(flood, leak(now, record.SeverityLow, fmt.Sprint("key ", i)))
	}
	see(store, append(flood, leak(now, record.SeverityHigh, "severe key"))...)
	got := must(store.Waive(theLeak(store).ID, forAYear()))
	if list := got.Instances.All(); len(list) != 100 || list[99].Content != "severe key" || got.InstancesOmitted != 31 ||
		got.Waiver != nil || got.Severity != record.SeverityLow {
		t.Fatalf("got %+v with %d instances", got, len(list))
	}
	if see(store, leak(now, record.SeverityMedium, "next key")); len(theLeak(store).Instances.All()) != 101 {
		t.Error("waived instances leave no room for a new one")
	}
	wide := forAYear()
	wide.AllInstances = true
	must(store.Waive(got.ID, wide))
	if see(store, leak(now, record.SeverityHigh, "last key")); theLeak(store).Waiver == nil {
		t.Error("a waiver of all instances misses some")
	}
}

func TestAnInstanceNamesItsFirstExchangeEvenFromALaterBatch(t *testing.T) {
	store, now := openNew(t), time.Now()
	call := func(name, caller string) *record.Exchange {
		return &record.Exchange{Time: now, Target: "billing", Origin: record.OriginLive, Method: "tools/call", Name: name, Identity: caller, Replica: "pod-1"}
	}
	seen := leak(now, record.SeverityHigh, "key")
	(*seen.Instances)[0].Caller = "ann"
	must(store.Append(record.Batch{Findings: []record.Finding{seen}, Exchanges: []*record.Exchange{call("export", "bob"), call("search", "ann")}}))
	must(store.Append(record.Batch{Exchanges: []*record.Exchange{call("export", "ann"), call("export", "ann")}}))
	for _, in := range []record.Instance{theLeak(store).Instances.All()[0], must(store.db().Events(0, 1, 0)).Events[0].Instances.All()[0]} {
		if in.Exchange != 3 || in.Replica != "pod-1" {
			t.Errorf("got %+v", in)
		}
	}
}

func TestABatchWithoutInstancesStillPagesForANewSecret(t *testing.T) {
	store := openNew(t)
	sighting := func(hash string) record.Finding {
		f := finding("export", record.LifetimeEvent, time.Now())
		f.Message, f.Evidence = "The server sent a secret (github-pat).", "[REDACTED:email:99] has [REDACTED:github-pat:"+hash+"]"
		return f
	}
	see(store, sighting("aa"))
	must(store.Waive(theLeak(store).ID, forAYear()))
	if see(store, sighting("aa")); theLeak(store).Waiver == nil {
		t.Error("the waived secret counts")
	}
	next := sighting("bb")
	must(store.Append(record.Batch{Findings: []record.Finding{next}, Exchanges: []*record.Exchange{{Time: next.LastSeen, Target: "billing", Identity: "ann"}}}))
	if list := theLeak(store).Instances.All(); theLeak(store).Waiver != nil || len(list) != 2 || list[1].Exchange != 1 || list[1].Caller != "ann" {
		t.Errorf("got %+v with %+v", theLeak(store), list)
	}
}

func TestNoOrderOfEventsWaivesWhatNobodySaw(t *testing.T) {
	for seed := range uint64(4) {
		random, dir, now := rand.New(rand.NewPCG(seed, 1)), t.TempDir(), time.Now()
		store := must(Open(Options{Dir: dir, Recording: configs.Recording{}}))
		see(store, leak(now, record.SeverityHigh, "0"))
		counts, waived := map[string]int64{"0": 1}, map[string]bool{}
		for step := range 40 {
			switch action := random.IntN(8); action {
			case 0:
				check(t, store.Close())
				store = must(Open(Options{Dir: dir}))
			case 1:
				must(store.Waive(theLeak(store).ID, nil))
				clear(waived)
			case 2, 3:
				must(store.Waive(theLeak(store).ID, forAYear()))
				for content := range counts {
					waived[content] = true
				}
			default:
				content := fmt.Sprint(random.IntN(12))
				counts[content]++
				see(store, leak(now.Add(time.Duration(random.IntN(100))*time.Second), record.SeverityHigh, content))
			}
			got := theLeak(store)
			wrong := func(in record.Instance) bool {
				return in.Count != counts[in.Content] || (in.Waiver != nil) != waived[in.Content]
			}
			if (got.Waiver != nil) != (len(waived) == len(counts)) || len(*got.Instances) != len(counts) || slices.ContainsFunc(*got.Instances, wrong) {
				t.Fatalf("seed %d, step %d: saw %v, waived %v, and got %+v with %+v", seed, step, counts, waived, got, got.Instances)
			}
		}
		check(t, store.Close())
	}
}
