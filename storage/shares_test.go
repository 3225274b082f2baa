package storage

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// tenants numbers calls as the store does, and remembers each one's size.
type tenants struct {
	store *Store
	noise []int
}

func (n *tenants) call(target string, noise int) *record.Exchange {
	n.noise = append(n.noise, noise)
	ex := call(len(n.noise), noise)
	ex.Target = target
	return ex
}

// kept checks all that the store holds, in both orders, and returns one target's ids.
func (n *tenants) kept(t *testing.T, target string) []uint64 {
	t.Helper()
	all := must(everything(n.store, Query{OldestFirst: true}))
	for _, ex := range all {
		if !bytes.Equal(ex.Response.Raw, call(int(ex.ID), n.noise[ex.ID-1]).Response.Raw) {
			t.Fatalf("id %d names %.50s", ex.ID, ex.Response.Raw)
		}
	}
	backward := ids(must(everything(n.store, Query{})))
	slices.Reverse(backward)
	stats := n.store.db().Stats()
	if !slices.Equal(backward, ids(all)) || stats.Exchanges != uint64(len(all)) || stats.TrafficBytes > stats.MaxBytes {
		t.Fatalf("%d are listed forward and %d backward, with %+v", len(all), len(backward), stats)
	}
	found := ids(must(everything(n.store, Query{Target: target, OldestFirst: true})))
	if want := ids(slices.DeleteFunc(all, func(ex *record.Exchange) bool { return ex.Target != target })); !slices.Equal(found, want) {
		t.Fatalf("a query finds %v of %v", found, want)
	}
	return found
}

func TestAFloodLeavesAQuietTargetItsRecording(t *testing.T) {
	for name, flood := range map[string]struct{ commits, each, noise int }{
		"screenshots": {30, 1, 300_000}, "small calls": {30, 200, 1000}, "commits larger than the file": {3, 14, 300_000},
	} {
		t.Run(name, func(t *testing.T) {
			n := tenants{store: open(t, t.TempDir(), configs.Recording{MaxSize: 2 << 20})}
			var quiet []uint64
			for range flood.commits {
				var batch record.Batch
				for i := range flood.each {
					if i%100 == 0 {
						batch.Exchanges, quiet = append(batch.Exchanges, n.call("quiet", 5000)), append(quiet, uint64(len(n.noise)))
					}
					batch.Exchanges = append(batch.Exchanges, n.call("busy", flood.noise))
				}
				must(n.store.Append(batch))
			}
			n.store = reopen(t, n.store)
			if got := n.kept(t, "quiet"); !slices.Equal(got, quiet) {
				t.Errorf("kept %v of %v", got, quiet)
			}
			// Noise takes 0.6 of its size, so it has borrowed at least a third of the cap.
			if busy := n.kept(t, "busy"); len(busy)*flood.noise*6/10 < 2<<20/3 || busy[len(busy)-1] != uint64(len(n.noise)) {
				t.Errorf("the busy target keeps %d", len(busy))
			}
			check(t, n.store.Maintain(time.Now().Add(8*24*time.Hour)))
			if got := n.kept(t, "quiet"); len(got) > 0 {
				t.Errorf("a share outlasts the age limit: %v", got)
			}
		})
	}
}

func TestBusyTargetsShareTheRecordingAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	n := tenants{store: open(t, t.TempDir(), configs.Recording{MaxSize: 2 << 20})}
	for range 120 {
		var batch record.Batch
		for range 1 + random.IntN(100) {
			batch.Exchanges = append(batch.Exchanges, n.call([]string{"a", "a", "a", "a", "a", "a", "b"}[random.IntN(7)], 2000))
		}
		must(n.store.Append(batch))
	}
	if a, b := len(n.kept(t, "a")), len(n.kept(t, "b")); b*3 < a*2 || (a+b)*2000*6/10 < 1<<20 {
		t.Errorf("they keep %d and %d", a, b)
	}
}

func TestExchangesBehindAnOpenFindingGoLast(t *testing.T) {
	n := tenants{store: open(t, t.TempDir(), configs.Recording{MaxSize: 1 << 20})}
	ended := func(id int) time.Time { return call(id, 0).Time.Add(time.Millisecond) }
	flood := func(commits int, each func(id int)) {
		for range commits {
			var batch record.Batch
			for range 50 {
				batch.Exchanges = append(batch.Exchanges, n.call("billing", 4000))
			}
			each(len(n.noise))
			must(n.store.Append(batch))
		}
	}
	leak := finding("search", record.LifetimeEvent, ended(3))
	leak.LastSeen, leak.Instances = ended(70), &record.Instances{{ID: "a", FirstSeen: ended(20), LastSeen: ended(20)}}
	see(n.store, leak)
	flood(20, func(int) {})
	if got := n.kept(t, "billing"); !slices.Equal(got[:3], []uint64{3, 20, 70}) || got[3] < 500 {
		t.Errorf("it keeps %v", got[:4])
	}

	must(n.store.Append(record.Batch{Rechecks: []record.Recheck{{Time: time.Now(), IDs: []string{leak.ID}}}}))
	flood(2, func(int) {})
	if got := n.kept(t, "billing"); got[0] < 500 {
		t.Errorf("after the finding closed it keeps %v", got[:4])
	}

	flood(20, func(last int) {
		var findings []record.Finding
		for id := last - 49; id <= last; id += 2 {
			findings = append(findings, finding(ended(id).String(), record.LifetimeEvent, ended(id)))
		}
		see(n.store, findings...)
	})
	if got := n.kept(t, "billing"); got[len(got)-50] != uint64(len(n.noise)-49) {
		t.Errorf("evidence leaves no room for new traffic: %v", got)
	}
}

func TestLossesAreCountedForADay(t *testing.T) {
	store, batch := openNew(t), calls(1, 5, 10)
	batch.Exchanges[0].Response = &record.Message{Omitted: record.OmittedShed}
	batch.Exchanges[1].Response = &record.Message{Omitted: record.OmittedByCapture}
	batch.Exchanges[2].Origin = record.OriginScan
	batch.Gaps = []record.Gap{{Target: "billing", To: epoch, Count: 10, Reason: "queue_full"}, {Target: "billing", To: epoch, Count: 100, Reason: "store_error"}}
	must(store.Append(batch))
	must(store.Append(batch, calls(2, 1000, 10)))
	store = reopen(t, store)
	if got := store.db().Losses(time.Now())["billing"]; got != (record.Loss{Exchanges: 1114, Unjudged: 11, Unrecorded: 100}) {
		t.Errorf("got %+v", got)
	}
	if got := store.db().Losses(time.Now().Add(25 * time.Hour))["billing"]; got != (record.Loss{}) {
		t.Errorf("a day later, got %+v", got)
	}
}

func TestAFindingFromAClockThatWasAheadCanStillClose(t *testing.T) {
	store, now := openNew(t), time.Now()
	see(store, finding("search", record.LifetimeEvent, now.AddDate(0, 0, 30)))
	for _, step := range []struct {
		after time.Duration
		open  int
	}{{time.Minute, 1}, {25 * time.Hour, 0}} {
		check(t, store.Maintain(now.Add(step.after)))
		if got := must(store.Findings(FindingQuery{})); len(got) != step.open {
			t.Errorf("after %v these are open: %+v", step.after, got)
		}
	}
}
