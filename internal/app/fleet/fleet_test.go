package fleet

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/record"
	"github.com/mcpvigil/mcpvigil/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func join(t *testing.T, settings configs.Fleet, options Options) *Member {
	config := configs.Default()
	options.Trackers = new(baseline.Trackers)
	settings.StreamSize = 16 << 20
	config.Fleet, config.Targets = settings, map[string]configs.Target{"a": {}}
	options.Dir, options.Config, options.Logger = t.TempDir(), func() configs.Config { return config }, slog.New(slog.DiscardHandler)
	m, err := New(options)
	check(t, err)
	check(t, m.Start(func() {}))
	t.Cleanup(func() { check(t, m.Close(context.Background())) })
	return m
}

func withSession(t *testing.T, m *Member, use func(context.Context, *session)) {
	check(t, m.broker.withSession(t.Context(), func(ctx context.Context, l *session) error {
		use(ctx, l)
		return nil
	}))
}

func TestACommitThatFailsIsNotAcknowledged(t *testing.T) {
	broker := product.NewBroker(t)
	store, err := storage.Open(storage.Options{Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	var mended atomic.Bool
	var forwarded atomic.Int64
	collector := join(t, configs.Fleet{NATS: broker.URL, Role: configs.RoleCollector}, Options{Store: func(batches ...record.Batch) (storage.Commit, error) {
		if !mended.Load() {
			return storage.Commit{}, errors.New("no space left")
		}
		return store.Append(batches...)
	}})
	replica := join(t, configs.Fleet{NATS: broker.URL, Role: configs.RoleReplica, Name: "pod"}, Options{Forwarded: func(record.Batch) { forwarded.Add(1) }})
	check(t, replica.Commit(record.Batch{Exchanges: []*record.Exchange{{Target: "a"}, {Target: "b"}}}))
	wrapper, err := spool.NewWriter(spool.Folder(replica.Dir), 1<<20)
	check(t, err)
	check(t, errors.Join(wrapper.Append(record.Batch{Writer: "wrapper", Sequence: 1, Exchanges: []*record.Exchange{{Target: "c"}}}), wrapper.Close()))

	product.Eventually(t, "the failure shows", collector.StoreFailing)
	mended.Store(true)
	product.Eventually(t, "all three are stored", func() bool { return private.Get(store).Stats().Exchanges == 3 && forwarded.Load() == 1 })
	if page, err := store.Exchanges(storage.Query{Target: "c", Replica: "pod"}); len(page.Exchanges) != 1 {
		t.Errorf("the wrapper's exchange does not name the replica: %v", err)
	}
}

func TestAConfiguredKeyStaysOffTheBroker(t *testing.T) {
	key := strings.Repeat("k", 20)
	m := join(t, configs.Fleet{NATS: product.NewBroker(t).URL, Role: configs.RoleReplica, Key: key}, Options{})
	<-m.decisions.joined
	withSession(t, m, func(ctx context.Context, l *session) {
		if ours, _ := datadir.Key(m.Dir); string(ours) != key {
			t.Errorf("the folder's key is %q", ours)
		}
		if _, err := l.decisions.bucket.Get(ctx, keyKey); err == nil {
			t.Error("the broker has a key")
		}
	})
}

func TestANewerBaselineIsLeftAloneAndADamagedOneReplaced(t *testing.T) {
	m := join(t, configs.Fleet{NATS: product.NewBroker(t).URL, Role: configs.RoleReplica}, Options{})
	withSession(t, m, func(ctx context.Context, l *session) {
		const key = baselineKey + "a"
		revision, err := l.decisions.bucket.Put(ctx, key, codec.Seal(codec.Compress(nil, []byte(`{"format":2,"chunks":"another shape"}`))))
		check(t, err)
		product.Eventually(t, "the problem", func() bool { return strings.Contains(strings.Join(m.Status().Problems, " "), "newer mcpvigil") })
		_, err = baseline.Swap(baseline.Path(m.Dir, "a"), nil, new(baseline.Baseline))
		check(t, err)
		revision, err = l.decisions.bucket.Update(ctx, key, []byte("junk"), revision)
		check(t, err)
		product.Eventually(t, "the repair", func() bool {
			entry, err := l.decisions.bucket.Get(ctx, key)
			return err == nil && entry.Revision() > revision && len(m.Status().Problems) == 0
		})
	})
}

func TestOnlyPartsThatNoBatchCanNeedAreRemoved(t *testing.T) {
	m := join(t, configs.Fleet{NATS: product.NewBroker(t).URL, Role: configs.RoleReplica}, Options{})
	withSession(t, m, func(ctx context.Context, l *session) {
		isKept := func(after time.Duration) bool {
			check(t, l.removeOrphans(ctx, time.Now().Add(after)))
			part, err := l.oldest(ctx, partSubjects+"*")
			check(t, err)
			return part != nil
		}
		check(t, l.send(ctx, &nats.Msg{Subject: partSubjects + "orphan"}))
		if !isKept(time.Minute) || isKept(time.Hour) {
			t.Error("an orphan should go only once it is old")
		}
		if check(t, l.publish(ctx, "a", make([]byte, 2<<20))); !isKept(time.Hour) {
			t.Error("the parts of a batch that waits were removed")
		}
	})
}

func TestSplittingLosesAndRepeatsNothing(t *testing.T) {
	large := &record.Message{Raw: make([]byte, usualSize/2)}
	batch := record.Batch{Findings: []record.Finding{{Target: "a"}}, Rechecks: []record.Recheck{{Target: "b"}}, Gaps: []record.Gap{{Target: "c"}}}
	for i := range 5 {
		batch.Exchanges = append(batch.Exchanges, &record.Exchange{ID: uint64(i), Target: "a", Response: large})
	}
	targets := byTarget(batch)
	want := []record.Batch{
		{Exchanges: batch.Exchanges[:2], Findings: batch.Findings}, {Exchanges: batch.Exchanges[2:4]}, {Exchanges: batch.Exchanges[4:]},
	}
	if !reflect.DeepEqual(bySize(*targets["a"]), want) || len(bySize(*targets["b"])[0].Rechecks) != 1 || len(targets["c"].Gaps) != 1 {
		t.Errorf("got %+v", bySize(*targets["a"]))
	}
}

func TestASplitNeedsAnotherReplicaThatListedLately(t *testing.T) {
	seen := time.Now()
	for listed, want := range map[time.Duration]record.Confidence{time.Second: record.ConfidenceConfirmed, -time.Minute: record.ConfidenceLikely, -time.Hour: ""} {
		finding, _ := splitFinding("a", baseline.Gathered{
			Item:    baseline.Item{Kind: record.KindTool, Name: "echo", Severity: record.SeverityHigh, Seen: seen},
			Serving: []string{"pod-0"}, Others: map[string]time.Time{"pod-1": seen.Add(listed)},
		}, configs.Rules{})
		if finding.Confidence != want {
			t.Errorf("a listing %v after the change gave %+v", listed, finding)
		}
	}
}

func TestAStoredEnvelopeStillOpens(t *testing.T) {
	saved, err := os.ReadFile("testdata/format1.parcel")
	check(t, err)
	if p, err := decodeEnvelope(saved); err != nil || string(p.Value) != `{"target":"a","generation":2,"content":"e30="}` {
		t.Errorf("got %+v, %v", p, err)
	}
}

func FuzzDecodeEnvelope(f *testing.F) {
	f.Add([]byte(`{"format":1,"value":{"target":"a"},"chunks":{"id":"A","count":2}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, stored := range [][]byte{data, codec.Seal(codec.Compress(nil, data))} {
			if p, err := decodeEnvelope(stored); (err != nil && !unreadable(err)) || (err == nil && p.Format > envelopeFormat) {
				t.Errorf("got %+v, %v", p, err)
			}
		}
	})
}
