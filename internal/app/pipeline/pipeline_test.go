package pipeline

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeStore is a store and a counter.
type fakeStore struct {
	sync.Mutex
	observed, recorded int64
	dropped            map[string]int64
	stored             record.Batch
	before             func() error
}

func (l *fakeStore) with(change func()) { l.Lock(); defer l.Unlock(); change() }

func (l *fakeStore) Observe(*record.Exchange)          { l.with(func() { l.observed++ }) }
func (l *fakeStore) Recorded(_ string, n int64)        { l.with(func() { l.recorded += n }) }
func (l *fakeStore) Dropped(_, reason string, n int64) { l.with(func() { l.dropped[reason] += n }) }
func (l *fakeStore) RulePanicked(string, string)       {}

func (l *fakeStore) commit(batch record.Batch) error {
	if l.before != nil {
		if err := l.before(); err != nil {
			return err
		}
	}
	l.stored.Exchanges = append(l.stored.Exchanges, batch.Exchanges...)
	l.stored.Findings = append(l.stored.Findings, batch.Findings...)
	l.stored.Gaps = append(l.stored.Gaps, batch.Gaps...)
	return nil
}

func (l *fakeStore) leaks() (count int64) {
	for _, finding := range l.stored.Findings {
		if finding.Rule == "leak/secret" {
			count += finding.Count
		}
	}
	return count
}

func start(t *testing.T, l *fakeStore, change func(*configs.Config)) *Pipeline {
	t.Helper()
	config := configs.Default()
	config.Targets = map[string]configs.Target{"t": {}}
	change(&config)
	l.dropped = map[string]int64{}
	p, err := New(Options{Config: config, Commit: l.commit, Counter: l, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func finish(t *testing.T, p *Pipeline) {
	t.Helper()
	if err := p.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
}

var fakeToken = mcptest.NewSecrets(1).GitHub()

func call(text string) *record.Exchange {
	return &record.Exchange{
		Time: time.Now(), Target: "t", Origin: record.OriginLive, From: record.Client, Method: "tools/call", Name: "echo", Outcome: record.OutcomeOK,
		Request:  &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}`)},
		Response: &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + text + `"}]}}`)},
	}
}

func TestCloseCommitsEverythingRedacted(t *testing.T) {
	var l fakeStore
	p := start(t, &l, func(*configs.Config) {})
	for range 100 {
		p.Observe(call(fakeToken))
	}
	finish(t, p)
	if l.observed != 100 || l.recorded != 100 || len(l.dropped) != 0 || l.leaks() != 100 {
		t.Errorf("observed %d, recorded %d, dropped %v, leaks %d", l.observed, l.recorded, l.dropped, l.leaks())
	}
	for _, ex := range l.stored.Exchanges {
		if bytes.Contains(ex.Response.Raw, []byte(fakeToken)) {
			t.Fatal("the token was committed")
		}
	}
}

func TestMetadataCaptureStillJudgesBodies(t *testing.T) {
	var l fakeStore
	p := start(t, &l, func(c *configs.Config) { c.Recording.Capture = configs.CaptureMetadata })
	p.Observe(call(fakeToken))
	finish(t, p)
	if ex := l.stored.Exchanges[0]; ex.Response.Raw != nil || ex.Name != "echo" || l.recorded != 1 || l.leaks() != 1 {
		t.Errorf("stored %+v, recorded %d", ex, l.recorded)
	}
}

func TestAStalledDiskShedsCountsAndKeepsFindings(t *testing.T) {
	resume := make(chan struct{})
	l := fakeStore{before: func() error { <-resume; return nil }}
	p := start(t, &l, func(c *configs.Config) { c.Limits.Queue = 256 << 10 })
	const calls = 2000
	for range calls - 1 {
		p.Observe(call(strings.Repeat("word ", 400)))
	}
	p.Analysed(t.Context())
	p.Observe(call(fakeToken))
	p.Analysed(t.Context())
	if p.QueueBytes() > 256<<10 {
		t.Errorf("%d bytes are queued", p.QueueBytes())
	}
	close(resume)
	finish(t, p)

	shed, lost := l.dropped["shed"], l.dropped[reasonQueueFull]
	if shed == 0 || lost == 0 || l.observed != calls || l.recorded+shed+lost != calls {
		t.Errorf("observed %d, recorded %d, dropped %v", l.observed, l.recorded, l.dropped)
	}
	accounted := int64(len(l.stored.Exchanges))
	for _, gap := range l.stored.Gaps {
		accounted += gap.Count
	}
	if accounted != calls || l.leaks() != 1 {
		t.Errorf("%d are stored or in a gap; %d leaks", accounted, l.leaks())
	}
}

func TestFindingsOutliveAFailedCommit(t *testing.T) {
	full := errors.New("no space left on device")
	l := fakeStore{}
	l.before = func() (err error) { l.with(func() { err = full }); return err }
	p := start(t, &l, func(*configs.Config) {})
	p.Observe(call(fakeToken))
	p.Committed(t.Context())
	if !p.Failing() {
		t.Error("the failure is not shown")
	}
	l.with(func() { full = nil })
	p.Observe(call("fine"))
	finish(t, p)
	if p.Failing() || l.dropped[reasonStoreError] != 1 || l.recorded != 1 || len(l.stored.Gaps) != 1 || l.leaks() != 1 {
		t.Errorf("dropped %v, stored %+v", l.dropped, l.stored)
	}
}

// laggard takes a second over each whole exchange.
type laggard struct{ *fakeStore }

func (l laggard) Observe(ex *record.Exchange) {
	if Loss(ex) == "" {
		time.Sleep(time.Second)
	}
}

func TestABacklogAtCloseLosesBodiesAndNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 20
		l := &fakeStore{}
		p := start(t, l, func(*configs.Config) {})
		p.options.Counter = laggard{l}
		for range calls {
			p.Observe(&record.Exchange{Target: "t", Method: "ping", Request: &record.Message{Raw: []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)}})
		}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		err := p.Close(ctx)
		if shed := l.dropped[string(record.OmittedShed)]; err != nil || len(l.stored.Exchanges) != calls || l.recorded == 0 || l.recorded+shed != calls {
			t.Errorf("%v: %d stored, %d whole, %d shed", err, len(l.stored.Exchanges), l.recorded, shed)
		}
	})
}
