package fleet

import (
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/enforce"
	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/store/datadir"
	"github.com/mcpvigil/mcpvigil/record"
)

// The fixture holds a replica's data folder, and a folder for each bucket with a file for each key.
const (
	fixture       = "testdata/format1"
	fixtureID     = "URN6TESYSATGQFTRLORUKSGFDA"
	fixtureTarget = "shop.eu"
)

type storedBucket struct {
	jetstream.KeyValue
	name string
}

func (b storedBucket) Get(_ context.Context, key string) (jetstream.KeyValueEntry, error) {
	value, err := os.ReadFile(filepath.Join(fixture, b.name, key))
	return storedEntry{key: key, value: value}, err
}

type storedEntry struct {
	jetstream.KeyValueEntry
	key   string
	value []byte
}

func (e storedEntry) Key() string                     { return e.key }
func (e storedEntry) Value() []byte                   { return e.value }
func (e storedEntry) Operation() jetstream.KeyValueOp { return jetstream.KeyValuePut }

func stored[T any](t *testing.T, bucket, key string) T {
	t.Helper()
	s := &chunkedKV{bucket: storedBucket{name: bucket}, chunked: map[string]chunks{}}
	entry, err := s.bucket.Get(t.Context(), key)
	check(t, err)
	value, err := read[T](t.Context(), s, entry)
	check(t, err)
	return value
}

func fixtureFolder(t *testing.T) Options {
	config := configs.Default()
	config.Fleet.Role = configs.RoleCollector
	options := Options{Dir: t.TempDir(), Trackers: new(baseline.Trackers), Config: func() configs.Config { return config }, Logger: slog.New(slog.DiscardHandler)}
	check(t, os.CopyFS(options.Dir, os.DirFS(fixture+"/data")))
	return options
}

func TestFormat1DecisionsReachTheDataFolder(t *testing.T) {
	m, err := New(fixtureFolder(t))
	check(t, err)
	d := m.decisions
	agreed := agreement{Version: "5d17fa64de69", Generation: 1, Kinds: []record.Kind{record.KindTool}}
	if diff := cmp.Diff(map[string]agreement{fixtureTarget: agreed}, d.agreed); diff != "" || m.id != fixtureID {
		t.Errorf("the id is %s; %s", m.id, diff)
	}

	key := strings.Repeat("k", 52)
	keyEnvelope := envelope{Value: []byte(`{"content":"` + base64.StdEncoding.EncodeToString([]byte(key)) + `"}`)}
	keyDocument, err := read[document](t.Context(), new(chunkedKV), storedEntry{value: keyEnvelope.encode()})
	check(t, err)
	d.shared, d.rekey = map[string]document{"key": keyDocument}, func() {}
	for _, name := range []string{baselineKey + token(fixtureTarget), waiversKey + token(fixtureTarget)} {
		if d.shared[name] = stored[document](t, decisionsBucket, name); d.shared[name].Target != fixtureTarget {
			t.Errorf("%s is about %q", name, d.shared[name].Target)
		}
	}
	write := func(name string, _ document) error { return errors.New(name + " was written anew") }
	check(t, errors.Join(d.shareKey(write), d.shareBaseline(fixtureTarget, write), d.shareFile(waiversKey, fixtureTarget, enforce.OverridesPath(d.Dir, fixtureTarget), write)))

	path := baseline.Path(m.Dir, fixtureTarget)
	approved, err := baseline.Load(path)
	check(t, err)
	// Under another hash, a collector would take its own file for a new approval.
	if approved.Version() != agreed.Version || d.shared[baselineKey+token(fixtureTarget)].Generation != agreed.Generation {
		t.Errorf("the baseline has version %s: %s", approved.Version(), approved.Encode())
	}
	overrides, _ := os.ReadFile(enforce.OverridesPath(m.Dir, fixtureTarget))
	if ours, _ := datadir.Key(m.Dir); string(ours) != key || !strings.Contains(string(overrides), "968144fb046a6cbf") {
		t.Errorf("the key is %q, and the overrides are %s", ours, overrides)
	}

	sighted := stored[document](t, membersBucket, sightedKeys+fixtureID+"."+token(fixtureTarget))
	changes, err := baseline.Gather(path, configs.Drift{}, []baseline.Report{{Replica: "pod-1", Sighted: sighted.Content}})
	if len(changes) != 1 || !strings.Contains(string(changes[0].After), "Finds every order.") || !slices.Equal(changes[0].Serving, []string{"pod-1"}) {
		t.Errorf("the replica saw %+v, %v", changes, err)
	}
}

func TestAFormat1HeartbeatIsUnderstood(t *testing.T) {
	listed := baseline.ListedKey(record.KindTool, baseline.NewView(record.Revision20260728, "", ""))
	want := heartbeat{
		Name: "pod-1", Role: configs.RoleReplica, Version: "v1.0.0", Run: "5KJSIBCRTDJZYIFN5DYYW5OKSS", Targets: []string{fixtureTarget},
		SpoolBytes: 4096, LagSeconds: 1.5, Listed: map[string]baseline.Listed{fixtureTarget: {listed: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)}},
	}
	if diff := cmp.Diff(want, stored[heartbeat](t, membersBucket, memberKey(fixtureID))); diff != "" {
		t.Error(diff)
	}
}

func TestWaitingBatchesKeepTheirNames(t *testing.T) {
	got := []string{streamName, batchSubjects + token(fixtureTarget), partSubjects, partsHeader, consumerPrefix, ownWriter}
	want := []string{"MCPVIGIL", "mcpvigil.batches.shop=eu", "mcpvigil.parts.", "Mcpvigil-Parts", "collector-", "replica-"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNewerFilesInTheDataFolderAreRefusedAndUntouched(t *testing.T) {
	for name, content := range map[string]string{agreementsFile: `{"targets":[],"mcpvigil_agreed":2}`, "id": `{"id":"another shape"}`} {
		options := fixtureFolder(t)
		path := filepath.Join(options.Dir, "fleet", name)
		check(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := New(options)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "newer mcpvigil") || string(after) != content {
			t.Errorf("%s gave %v, and holds %s", name, err, after)
		}
	}
}
