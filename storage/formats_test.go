package storage

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/internal/store/spool"
	"github.com/mcpvigil/mcpvigil/internal/store/state"
	"github.com/mcpvigil/mcpvigil/record"
)

var writeFixtures = flag.String("write-fixtures", "", "write today's formats into this new `folder`; never replace a released one")

var fixtureTime = time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)

// latestFormat is the one that -write-fixtures writes.
const latestFormat = 2

func fixtureBatch(format int) record.Batch {
	ex := &record.Exchange{
		Time: fixtureTime, Duration: time.Second, Target: "billing", Replica: "pod-1", Origin: record.OriginLive,
		Transport: record.TransportHTTP, Revision: record.Revision20260728, Session: "session", Identity: "identity",
		From: record.Client, Method: "tools/call", Name: "refund", Outcome: record.OutcomeToolError, Error: "error",
		Standing: true, Operation: "operation", Probe: "probe", IDInFlight: true,
		Request:  &record.Message{Raw: []byte(`{"id":1}`), Time: fixtureTime, Size: 8, Batched: true},
		Response: &record.Message{Time: fixtureTime.Add(time.Second), Size: 9e6, Omitted: record.OmittedTooLarge, EventID: "7"},
		Parent:   &record.Parent{Method: "m", ID: "1", ProgressToken: "2", LogLevel: "info", Subscribed: "{}", Position: 3, Answered: true},
		HTTP: &record.HTTP{
			Method: "POST", Path: "/mcp", Status: 200,
			Request: record.Headers{{Name: "Mcp-Name", Value: "refund"}}, Response: record.Headers{{Name: "Content-Type", Value: "text/event-stream"}},
			Stream: &record.Stream{Events: 2, Primed: true, HadID: true, Retry: true, Ended: true},
		},
	}
	found := finding("refund", record.LifetimeState, fixtureTime)
	if ended := fixtureTime.Add(time.Second); format >= 2 {
		found.Instances = &record.Instances{{
			ID: "ed7002b439e9ac84", Content: "content", Message: "message", Severity: record.SeverityMedium, Pointer: "/result",
			Caller: "identity", Count: 2, FirstSeen: ended, LastSeen: ended,
		}}
	}
	return record.Batch{
		Writer: "fixture", Sequence: 1, Exchanges: []*record.Exchange{ex},
		Findings: []record.Finding{found},
		Rechecks: []record.Recheck{{Time: fixtureTime, Target: "billing", Rules: []string{"drift/*"}, AllSubjects: true}},
		Gaps:     []record.Gap{{Target: "billing", From: fixtureTime, To: fixtureTime, Count: 4, Reason: "shed"}},
	}
}

func fixtureWaiver() *record.Waiver {
	return &record.Waiver{Owner: "ops", Reason: "known", Expires: fixtureTime.AddDate(200, 0, 0)}
}

func writeFormats(t *testing.T, out string) {
	check(t, os.Mkdir(out, 0o750))
	store, batch := openNew(t), fixtureBatch(latestFormat)
	must(store.Append(batch))
	must(store.Waive(batch.Findings[0].ID, fixtureWaiver()))
	writer := must(spool.NewWriter(spool.Folder(store.dir), 1<<20))
	check(t, errors.Join(
		store.db().SaveScan(state.Scan{ID: "scan", Target: "billing", Status: state.ScanDone, Result: &record.Result{Command: "scan"}}),
		store.db().Audit(state.AuditEntry{Action: "waive"}), writer.Append(batch), writer.Close(),
		writeFile(filepath.Join(out, "backup.tar.gz"), func(file *os.File) error { return store.Backup(file) }),
		store.Close(), compact(store.dir),
	))
	putFile(t, out, stateFile, readFile(store.dir, stateFile))
	putFile(t, out, trafficFile, readFile(store.dir, trafficFile))
	putFile(t, out, "spool/1.spool", readFile("", glob(store.dir, "spool/*.spool")[0]))
	putFile(t, out, "batch", codec.EncodeBatch(batch))
}

func TestEveryStoredFormatStillOpens(t *testing.T) {
	if *writeFixtures != "" {
		writeFormats(t, *writeFixtures)
	}
	fixtures := glob("testdata", "format*")
	if len(fixtures) != latestFormat {
		t.Fatal("the fixtures are missing")
	}
	for i, fixture := range fixtures {
		format := i + 1
		copied, restored := t.TempDir(), t.TempDir()
		check(t, os.CopyFS(copied, os.DirFS(fixture)))
		check(t, restore(restored, bytes.NewReader(readFile(fixture, "backup.tar.gz"))))
		batches := []record.Batch{must(codec.DecodeBatch(readFile(fixture, "batch")))}
		check(t, spool.Drain(spool.Folder(copied), func(spooled []spool.Entry) error {
			batches = append(batches, spool.Batches(spooled)...)
			return nil
		}))
		if diff := cmp.Diff([]record.Batch{fixtureBatch(format), fixtureBatch(format)}, batches); diff != "" {
			t.Errorf("%s: %s", fixture, diff)
		}
		wantFixture(t, open(t, copied, configs.Recording{}), format)
		wantFixture(t, open(t, restored, configs.Recording{}), format)
	}
}

func wantFixture(t *testing.T, store *Store, format int) {
	t.Helper()
	if len(must(store.Append(fixtureBatch(format))).Stored) > 0 {
		t.Error("the batch that it holds was stored again")
	}
	want := fixtureBatch(format)
	want.Exchanges[0].ID, want.Findings[0].State, want.Findings[0].Waiver = 1, record.StateOpen, fixtureWaiver()
	for i := range want.Findings[0].Instances.All() {
		in := &(*want.Findings[0].Instances)[i]
		in.Exchange, in.Replica, in.State, in.Waiver = 1, "pod-1", record.StateOpen, fixtureWaiver()
	}
	got := want
	got.Findings, got.Gaps = must(store.Findings(FindingQuery{})), must(store.Gaps(""))
	got.Exchanges = must(everything(store, Query{
		Target: "billing", Replica: "pod-1", Method: "tools/call", Name: "refund", Outcome: record.OutcomeToolError,
		Session: "session", Operation: "operation", Since: fixtureTime,
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if must(store.db().Scan("scan")).Result.Command != "scan" || must(store.db().AuditLog(0, 0))[0].Action != "waive" ||
		must(store.db().Series("billing", fixtureTime, time.Hour))[0].Errors != 1 {
		t.Error("the scan, the audit log or the series was misread")
	}
	check(t, store.Backup(io.Discard))
}

func TestInstanceIDsNeverChange(t *testing.T) {
	if in := fixtureBatch(2).Findings[0].Instances.All()[0]; naming.InstanceID(in.Content) != in.ID {
		t.Errorf("the id of %q is now %s, so stored waivers no longer cover it", in.Content, naming.InstanceID(in.Content))
	}
}

func TestWritingAFindingRaisesAStateFileOfFormat1(t *testing.T) {
	dir, release := t.TempDir(), boltfile.Format{Version: 1}
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	check(t, must(Open(Options{Dir: dir})).Close())
	check(t, release.Check(filepath.Join(dir, stateFile)))
	store := must(Open(Options{Dir: dir}))
	see(store, leak(time.Now(), record.SeverityHigh, "key"))
	check(t, store.Close())
	if err := release.Check(filepath.Join(dir, stateFile)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("a release that knows no instances gets %v", err)
	}
}
