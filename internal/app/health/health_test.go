package health

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// agent calls the tool "get" at a steady pace on a clock of its own.
type agent struct {
	Tracker
	now   time.Time
	pace  time.Duration
	calls int
}

func newAgent(pace time.Duration) *agent {
	a := &agent{now: time.Unix(1e9, 0), pace: pace}
	a.Define("t", []byte(`{"name":"get","inputSchema":{"type":"object","properties":{"id":{"type":"string"}}}}`))
	return a
}

// ending fills in how a call ended.
type ending func(*record.Exchange)

func ok(*record.Exchange) {}

func isError(text string) ending {
	return func(ex *record.Exchange) {
		ex.Outcome = record.OutcomeToolError
		ex.Response = &record.Message{Raw: fmt.Appendf(nil, `{"result":{"isError":true,"content":[{"type":"text","text":%q}]}}`, text)}
	}
}

func rpcError(code int) ending {
	return func(ex *record.Exchange) {
		ex.Outcome, ex.Response = record.OutcomeRPCError, &record.Message{Raw: fmt.Appendf(nil, `{"error":{"code":%d,"message":"no"}}`, code)}
	}
}

func status(outcome record.Outcome, code int) ending {
	return func(ex *record.Exchange) { ex.Outcome, ex.HTTP = outcome, &record.HTTP{Status: code} }
}

func givenUp(after time.Duration) ending {
	return func(ex *record.Exchange) {
		ex.Outcome, ex.Time, ex.Duration = record.OutcomeCancelled, ex.Time.Add(-after), after
	}
}

func with(arguments string, end ending) ending {
	return func(ex *record.Exchange) {
		ex.Request.Raw = []byte(`{"params":{"arguments":` + arguments + `}}`)
		end(ex)
	}
}

var serverError = status(record.OutcomeTransportError, 500)

func (a *agent) call(times int, end ending) {
	for range times {
		a.calls++
		a.now = a.now.Add(a.pace)
		ex := &record.Exchange{
			Target: "t", Method: "tools/call", Name: "get", Time: a.now, Duration: 20 * time.Millisecond, Outcome: record.OutcomeOK,
			Request: &record.Message{Raw: fmt.Appendf(nil, `{"params":{"arguments":{"id":"%d"}}}`, a.calls)},
		}
		end(ex)
		a.Observe(ex)
	}
}

func (a *agent) failing() bool { return len(a.Status("t", a.now).Failing) > 0 }

func TestAnOutageOfAnyKindIsSeenAtAnyCallRate(t *testing.T) {
	for name, c := range map[string]struct {
		end    ending
		within int
	}{
		"isError":                     {isError("Etwas ist schiefgelaufen"), 5},
		"isError about a credential":  {isError("Invalid API key"), 5},
		"isError for known arguments": {with(`{"id":"50"}`, isError("oops")), 3},
		"a known record is gone":      {with(`{"id":"50"}`, isError("not found")), 9},
		"its storage is gone":         {isError("EISDIR: illegal operation on a directory"), 19},
		"an internal error":           {rpcError(-32603), 5},
		"500":                         {serverError, 3},
		"429":                         {status(record.OutcomeHTTPError, 429), 5},
		"the client gives up":         {givenUp(time.Minute), 3},
	} {
		for _, pace := range []time.Duration{10 * time.Millisecond, time.Second, 10 * time.Minute} {
			a := newAgent(pace)
			a.call(100, ok)
			if a.call(c.within, c.end); !a.failing() {
				t.Errorf("%s, every %s: not failing after %d calls", name, pace, c.within)
			}
			if a.call(5000, c.end); !a.failing() {
				t.Errorf("%s, every %s: the outage became the norm", name, pace)
			}
			if a.call(3, ok); a.failing() {
				t.Errorf("%s, every %s: still failing after it recovered", name, pace)
			}
		}
	}
}

func TestAToolThatNeverWorkedIsFailing(t *testing.T) {
	a := newAgent(time.Second)
	if a.call(8, with(`{}`, isError("oops"))); !a.failing() {
		t.Error("it is not failing")
	}
}

func TestTheCallersOwnFailuresAreExcused(t *testing.T) {
	for name, end := range map[string]ending{
		"against the schema": with(`{"id":7}`, isError("oops")),
		"invalid params":     rpcError(-32602),
		"no such record":     with(`{"id":"A-17"}`, isError("Order A-17 was not found in the database")),
		"no such file":       with(`{"id":"a.txt"}`, isError("ENOENT: no such file, open /srv/a.txt")),
		"not signed in":      status(record.OutcomeHTTPError, 401),
		"stopped at once":    givenUp(30 * time.Millisecond),
		"blocked":            status(record.OutcomeBlocked, 200),
		"an invented tool":   func(ex *record.Exchange) { ex.Name = "got"; isError("oops")(ex) },
		"a scan":             func(ex *record.Exchange) { ex.Origin = record.OriginScan; serverError(ex) },
	} {
		a := newAgent(time.Second)
		a.call(50, ok)
		if a.call(200, end); a.failing() {
			t.Errorf("%s: the tool is failing", name)
		}
	}
}

func TestVagueRefusalsAreNoOutageWhileSomeCallsWork(t *testing.T) {
	a := newAgent(time.Second)
	a.call(100, ok)
	for round := range 100 {
		if a.call(5, isError("Not found")); a.failing() {
			t.Fatalf("failing in round %d", round)
		}
		a.call(1, ok)
	}
}

// The shipped alert waits four minutes, which at a call in ten seconds is 24 calls.
func TestAToolIsJudgedByItsOwnNorm(t *testing.T) {
	for _, usual := range []float64{0.05, 0.2, 0.4, 0.6, 0.8} {
		for seed := range uint64(10) {
			a, random, inRow := newAgent(10*time.Second), rand.New(rand.NewPCG(seed, 1)), 0
			for range 2000 {
				end := ok
				if random.Float64() < usual {
					end = isError("oops")
				}
				if a.call(1, end); !a.failing() {
					inRow = 0
				} else if inRow++; inRow == 24 {
					t.Fatalf("a usual rate of %v pages, with seed %d, at call %d", usual, seed, a.calls)
				}
			}
			if a.call(70, isError("oops")); !a.failing() {
				t.Errorf("with a usual rate of %v and seed %d an outage is missed", usual, seed)
			}
		}
	}
}

func TestAPartialOutageIsSteadilyFailing(t *testing.T) {
	a := newAgent(time.Second)
	a.call(100, ok)
	for round := range 300 {
		a.call(1, serverError)
		if a.call(2, ok); round > 5 && !a.failing() {
			t.Fatalf("not failing in round %d", round)
		}
	}
}

func TestABriefOutageLapsesAndALongOneHolds(t *testing.T) {
	for pace, holds := range map[time.Duration]bool{time.Second: false, time.Minute: true} {
		a := newAgent(pace)
		a.call(50, ok)
		a.call(10, serverError)
		later := a.Status("t", a.now.Add(10*time.Minute))
		if len(later.Failing) > 0 != holds || later.Unresolved == holds {
			t.Errorf("ten minutes after failures every %s: %+v", pace, later)
		}
		if a.Recovered("t", ""); a.failing() {
			t.Error("failing after the server came back")
		}
	}
}

func TestACallThatNeverEnds(t *testing.T) {
	wait := func(a *agent, span time.Duration, meanwhile func()) {
		for since := a.now; a.now.Sub(since) < span; meanwhile() {
			a.now = a.now.Add(5 * time.Second)
			a.Waiting("t", "get", since, a.now.Add(-5*time.Second), a.now)
		}
	}
	quick, slow, busy := newAgent(0), newAgent(0), newAgent(0)
	quick.call(50, ok)
	busy.call(50, ok)
	slow.call(50, func(ex *record.Exchange) { ex.Time, ex.Duration = ex.Time.Add(-5*time.Minute), 5*time.Minute })
	for _, a := range []*agent{quick, slow, busy} {
		a.now = a.now.Add(time.Second)
	}
	wait(quick, 45*time.Second, func() {})
	wait(slow, 15*time.Minute, func() {})
	wait(busy, 15*time.Minute, func() { busy.call(1, ok) })
	if !quick.failing() || slow.failing() || busy.failing() {
		t.Errorf("failing: a quick tool %t, a slow one %t, one whose other calls work %t", quick.failing(), slow.failing(), busy.failing())
	}
}
