package storage

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/private"
	"github.com/mcpvigil/mcpvigil/internal/store/database"
	"github.com/mcpvigil/mcpvigil/record"
)

var (
	quiet = slog.New(slog.DiscardHandler)
	// epoch is when the tests' traffic begins: recent, so that nothing is too old to keep.
	epoch = time.Now().UTC().Truncate(time.Minute).Add(-time.Hour)
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls whose failure is no part of the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, dir string, settings configs.Recording) *Store {
	t.Helper()
	store, err := Open(Options{Dir: dir, Recording: settings, Logger: quiet})
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func openNew(t testing.TB) *Store { return open(t, t.TempDir(), configs.Recording{}) }

func reopen(t testing.TB, store *Store) *Store {
	t.Helper()
	check(t, store.Close())
	return open(t, store.dir, configs.Recording{MaxSize: configs.Bytes(store.db().Stats().MaxBytes)})
}

// call is the exchange with a given number. Its result holds noise bytes that hardly compress.
func call(number, noise int) *record.Exchange {
	random := rand.New(rand.NewPCG(uint64(number), 1))
	text := make([]byte, noise)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	at := epoch.Add(time.Duration(number) * time.Millisecond)
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call"}`, number)
	response := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"text":"%s"}}`, number, text)
	return &record.Exchange{
		Time: at, Duration: time.Millisecond, Target: "billing", Origin: record.OriginLive, From: record.Client,
		Method: "tools/call", Name: "search", Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: request, Time: at, Size: len(request)},
		Response: &record.Message{Raw: response, Time: at.Add(time.Millisecond), Size: len(response)},
	}
}

// calls is the batch of count calls that a writer sends as its given sequence.
func calls(sequence, count, noise int) record.Batch {
	batch := record.Batch{Writer: "writer", Sequence: uint64(sequence)}
	for i := range count {
		batch.Exchanges = append(batch.Exchanges, call((sequence-1)*count+i+1, noise))
	}
	return batch
}

func finding(subject string, lifetime record.Lifetime, at time.Time) record.Finding {
	return record.Finding{
		ID:   record.FindingID("leak/secret", "billing", record.OriginLive, record.KindTool, subject, ""),
		Rule: "leak/secret", Target: "billing", Origin: record.OriginLive, Kind: record.KindTool, Subject: subject,
		Severity: record.SeverityMedium, Lifetime: lifetime, Count: 1, FirstSeen: at, LastSeen: at,
	}
}

func see(store *Store, findings ...record.Finding) []record.Finding {
	return must(store.Append(record.Batch{Findings: findings})).Opened
}

// everything pages through a query.
func everything(store *Store, query Query) ([]*record.Exchange, error) {
	var all []*record.Exchange
	for {
		page, err := store.Exchanges(query)
		if all = append(all, page.Exchanges...); err != nil || !page.More {
			return all, err
		}
		if query.OldestFirst {
			query.After = page.Next
		} else {
			query.Before = page.Next
		}
	}
}

// wantRun checks that the store holds an unbroken run of calls, each under its
// own number, and returns the first and the last.
func wantRun(t testing.TB, store *Store, noise int) (first, last int) {
	t.Helper()
	all, err := everything(store, Query{OldestFirst: true, Limit: database.MaxPageSize})
	check(t, err)
	if stats := store.db().Stats(); stats.Exchanges != uint64(len(all)) {
		t.Fatalf("Stats counts %d exchanges, but %d can be listed", stats.Exchanges, len(all))
	}
	if len(all) == 0 {
		return 0, 0
	}
	first = int(all[0].ID)
	for i, ex := range all {
		if int(ex.ID) != first+i || string(ex.Response.Raw) != string(call(first+i, noise).Response.Raw) {
			t.Fatalf("after %d exchanges from id %d comes id %d: %.60s", i, first, ex.ID, ex.Response.Raw)
		}
	}
	return first, first + len(all) - 1
}

func readFile(dir, name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }

func putFile(t testing.TB, dir, name string, content []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
}

func glob(dir, pattern string) []string { return must(filepath.Glob(filepath.Join(dir, pattern))) }

func compact(dir string) error {
	_, _, err := Compact(dir)
	return err
}

func restore(dir string, backup io.Reader) error {
	_, err := Restore(dir, backup)
	return err
}

func (s *Store) db() *database.DB { return private.Get(s) }
