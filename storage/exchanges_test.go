package storage

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/record"
)

// skewed returns 0 mostly, and each further number far less often.
func skewed(random *rand.Rand) int { return int(random.ExpFloat64() * 0.8) }

func varied(random *rand.Rand, number int) *record.Exchange {
	ex := call(number, 0)
	ex.Response.Raw = append(ex.Response.Raw, strings.Repeat(" ", 2000)...)
	ex.Target, ex.Name = fmt.Sprint("target", skewed(random)), fmt.Sprint("tool", skewed(random))
	ex.Replica, ex.Session = fmt.Sprint("replica", skewed(random)), fmt.Sprint("session", number/300)
	ex.Duration = time.Duration(skewed(random)) * time.Second
	ex.Time = ex.Time.Add(-ex.Duration)
	if random.IntN(200) == 0 {
		ex.Outcome, ex.Standing = record.OutcomeToolError, true
	}
	if random.IntN(100) == 0 {
		ex.Origin = record.OriginScan
	}
	return ex
}

func randomQuery(random *rand.Rand, like *record.Exchange) (q Query) {
	for _, set := range []func(){
		func() { q.Target = like.Target }, func() { q.Name = fmt.Sprint("tool", random.IntN(8)) },
		func() { q.Replica = like.Replica }, func() { q.Session = like.Session },
		func() { q.Outcome = record.OutcomeToolError }, func() { q.Method = like.Method },
		func() { q.Origin = record.OriginScan }, func() { q.AnyOrigin = true },
		func() { q.Since = like.Time }, func() { q.Until = like.Time.Add(time.Second) },
		func() { q.MinDuration = 2 * time.Second }, func() { q.OldestFirst = true },
		func() { q.Before = like.ID }, func() { q.After, q.OldestFirst = like.ID/2, true },
	} {
		if random.IntN(4) == 0 {
			set()
		}
	}
	q.Limit = 1 + random.IntN(400)
	return q
}

func selects(q Query, ex *record.Exchange) bool {
	for _, pair := range [][2]string{
		{q.Target, ex.Target}, {q.Name, ex.Name}, {q.Replica, ex.Replica}, {q.Session, ex.Session}, {string(q.Outcome), string(ex.Outcome)},
	} {
		if pair[0] != "" && pair[0] != pair[1] {
			return false
		}
	}
	return (q.AnyOrigin || (q.Origin == record.OriginScan) == (ex.Origin == record.OriginScan)) &&
		!ex.Time.Before(q.Since) && (q.Until.IsZero() || ex.Time.Before(q.Until)) &&
		(q.MinDuration == 0 || (ex.Duration >= q.MinDuration && !ex.Standing)) &&
		ex.ID > q.After && (q.Before == 0 || ex.ID < q.Before)
}

func ids(exchanges []*record.Exchange) (all []uint64) {
	for _, ex := range exchanges {
		all = append(all, ex.ID)
	}
	return all
}

func TestPagedQueriesAgreeWithAPlainFilter(t *testing.T) {
	random, store := rand.New(rand.NewPCG(1, 2)), openNew(t)
	var stored []*record.Exchange
	for commit := range 120 {
		var batch record.Batch
		for range 1 + random.IntN([]int{5, 200}[commit%2]) {
			batch.Exchanges = append(batch.Exchanges, varied(random, len(stored)+len(batch.Exchanges)))
		}
		must(store.Append(batch))
		if stored = append(stored, batch.Exchanges...); commit%50 == 0 {
			store = reopen(t, store)
		}
	}
	for range 150 {
		query := randomQuery(random, stored[random.IntN(len(stored))])
		want := ids(slices.DeleteFunc(slices.Clone(stored), func(ex *record.Exchange) bool { return !selects(query, ex) }))
		if !query.OldestFirst {
			slices.Reverse(want)
		}
		if got := ids(must(everything(store, query))); !slices.Equal(got, want) {
			t.Fatalf("%+v gave %d exchanges, want %d", query, len(got), len(want))
		}
	}
	for _, want := range []*record.Exchange{stored[0], stored[777], stored[len(stored)-1]} {
		if diff := cmp.Diff(want, must(store.Exchange(want.ID))); diff != "" {
			t.Error(diff)
		}
	}
	for _, id := range []uint64{0, uint64(len(stored)) + 1, math.MaxUint64} {
		if _, err := store.Exchange(id); !errors.Is(err, ErrNotFound) {
			t.Errorf("exchange %d gave %v", id, err)
		}
	}
}

func TestTextIsFoundWhateverItsCaseAndEscapes(t *testing.T) {
	store, batch := openNew(t), calls(1, 3, 0)
	batch.Exchanges[0].Response.Raw = []byte(`{"result":{"text":"Z\u00fcrich a\/b"}}`)
	batch.Exchanges[1].Response.Raw = []byte(`not JSON \ ZÜRICH`)
	batch.Exchanges[2].Error = "connection refused"
	must(store.Append(batch))
	for text, want := range map[string][]uint64{"zürich": {2, 1}, "A/B": {1}, "Refused": {3}, "geneva": nil} {
		if got := ids(must(everything(store, Query{Text: text}))); !slices.Equal(got, want) {
			t.Errorf("%q found %v, want %v", text, got, want)
		}
	}
}

func TestAFollowerSeesEachExchangeOnce(t *testing.T) {
	const commits, each = 150, 7
	store := openNew(t)
	var writer errgroup.Group
	written := make(chan struct{}, commits)
	writer.Go(func() (err error) {
		defer close(written)
		for sequence := 1; sequence <= commits && err == nil; sequence++ {
			_, err = store.Append(calls(sequence, each, 500))
			written <- struct{}{}
		}
		return err
	})
	query, seen := Query{OldestFirst: true, Limit: 5}, uint64(0)
	for range written {
		for more := true; more; {
			page := must(store.Exchanges(query))
			for _, ex := range page.Exchanges {
				if seen++; ex.ID != seen {
					t.Fatalf("got id %d, want %d", ex.ID, seen)
				}
			}
			query.After, more = page.Next, page.More
		}
	}
	if check(t, writer.Wait()); seen != commits*each {
		t.Errorf("saw %d exchanges", seen)
	}
}

func TestTheFileStaysWithinItsCapAndKeepsTheNewest(t *testing.T) {
	const limit, noise = 2 << 20, 1500
	random := rand.New(rand.NewPCG(3, 4))
	store, count := open(t, t.TempDir(), configs.Recording{MaxSize: limit}), 0
	for commit := range 200 {
		size := 1 + random.IntN(120)
		if commit == 100 {
			size = 4000 // more than the whole file
		}
		var batch record.Batch
		for range size {
			count++
			batch.Exchanges = append(batch.Exchanges, call(count, noise))
		}
		_, err := store.Append(batch)
		check(t, err)
		if size := store.db().Stats().TrafficBytes; size > limit {
			t.Fatalf("after commit %d the file has %d bytes", commit, size)
		}
		if commit%20 != 0 || commit < 60 {
			continue
		}
		// Noise takes 0.6 of its size, so this is half of the cap.
		if first, last := wantRun(t, store, noise); last != count || (last-first)*noise*6/10 < limit/2 {
			t.Fatalf("after commit %d it keeps %d to %d of %d", commit, first, last, count)
		}
	}
}

func TestALoweredCapShrinksTheFile(t *testing.T) {
	store := openNew(t)
	for sequence := 1; sequence <= 10; sequence++ {
		must(store.Append(calls(sequence, 500, 1500)))
	}
	check(t, store.Close())
	store = open(t, store.dir, configs.Recording{MaxSize: 1 << 20})
	must(store.Append(calls(11, 500, 1500)))
	if _, last := wantRun(t, store, 1500); last != 5500 || store.db().Stats().TrafficBytes > 1<<20 {
		t.Errorf("the last exchange is %d, with %+v", last, store.db().Stats())
	}
}

func TestOldTrafficGoesAndFindingsStay(t *testing.T) {
	store := open(t, t.TempDir(), configs.Recording{MaxAge: 2 * time.Hour})
	old, recent := calls(1, 100, 1000), calls(2, 100, 1000)
	for _, ex := range old.Exchanges {
		ex.Time, ex.Target = ex.Time.Add(-3*time.Hour), "retired"
	}
	must(store.Append(old))
	must(store.Append(recent))
	see(store, finding("search", record.LifetimeState, epoch))

	check(t, store.Maintain(time.Now()))
	if first, last := wantRun(t, store, 1000); first != 101 || last != 200 {
		t.Errorf("it keeps %d to %d", first, last)
	}
	check(t, store.Maintain(time.Now().Add(3*time.Hour)))
	if _, last := wantRun(t, store, 1000); last != 0 || len(must(store.Findings(FindingQuery{}))) != 1 {
		t.Errorf("it keeps up to %d, and %v", last, must(store.Findings(FindingQuery{})))
	}
	if got := store.db().Targets(); !slices.Equal(got, []string{"billing"}) {
		t.Errorf("the targets are %v", got)
	}
	store = reopen(t, store)
	must(store.Append(calls(3, 100, 1000)))
	if first, _ := wantRun(t, store, 1000); first != 201 {
		t.Errorf("ids went back to %d", first)
	}
}

func TestBodiesThatAreNotKeptSaySo(t *testing.T) {
	for want, settings := range map[record.Omission]configs.Recording{
		record.OmittedByCapture: {Capture: configs.CaptureMetadata},
		record.OmittedTooLarge:  {MaxSize: 1 << 20},
	} {
		store, batch := open(t, t.TempDir(), settings), calls(1, 1, 600<<10)
		must(store.Append(batch))
		sent, got := batch.Exchanges[0].Response, must(store.Exchange(1)).Response
		if got.Omitted != want || got.Raw != nil || got.Size != sent.Size || sent.Raw == nil {
			t.Errorf("stored %q with size %d, want %q", got.Omitted, got.Size, want)
		}
	}
}

func TestABatchIsStoredOnceInAnyOrder(t *testing.T) {
	random, store := rand.New(rand.NewPCG(5, 6)), openNew(t)
	fresh := 0
	for round := range 3 {
		for group := range slices.Chunk(random.Perm(60), 6) {
			var batches []record.Batch
			for _, number := range append(group, group[0]) {
				batch := calls(number/2+1, 2, 10)
				batch.Writer = fmt.Sprint("writer", number%2)
				batch.Findings = []record.Finding{finding("search", record.LifetimeEvent, epoch)}
				batch.Gaps = []record.Gap{{Target: "billing", From: epoch, To: epoch, Count: 1, Reason: "shed"}}
				batches = append(batches, batch)
			}
			fresh += len(must(store.Append(batches...)).Stored)
		}
		if round == 1 {
			store = reopen(t, store)
		}
	}
	findings, gaps := must(store.Findings(FindingQuery{})), must(store.Gaps("billing"))
	if fresh != 60 || store.db().Stats().Exchanges != 120 || findings[0].Count != 60 || len(gaps) != 1 || gaps[0].Count != 60 {
		t.Errorf("%d batches were new: %+v, count %d, gaps %+v", fresh, store.db().Stats(), findings[0].Count, gaps)
	}
}

func TestSeriesCountsLiveCalls(t *testing.T) {
	store, batch := openNew(t), calls(1, 103, 0)
	for i, ex := range batch.Exchanges {
		ex.Duration = time.Duration(i+1) * time.Millisecond
	}
	batch.Exchanges[0].Outcome = record.OutcomeRPCError
	batch.Exchanges[100].Origin = record.OriginScan
	batch.Exchanges[101].Method = "notifications/progress"
	batch.Exchanges[102].Target = "other"
	must(store.Append(batch))
	points := must(store.db().Series("billing", epoch, time.Minute))
	p := points[0]
	if len(points) < 61 || points[1].Calls != 0 || !p.Time.Equal(epoch) || p.Calls != 100 || p.Errors != 1 ||
		p.MeanMS != 50.5 || math.Abs(p.P50MS-50) > 5 || math.Abs(p.P95MS-95) > 9.5 {
		t.Errorf("the first of %d points is %+v", len(points), p)
	}
	if points := must(store.db().Series("", time.Time{}, 0)); len(points) > database.MaxPoints || points[len(points)-1].Calls+points[len(points)-2].Calls != 101 {
		t.Errorf("all time gave %d points, ending in %+v", len(points), points[len(points)-1])
	}
}
