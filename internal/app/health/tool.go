package health

import (
	"bytes"
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/internal/mcp/schema"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	maxRemembered = 128
	// rememberEvery bounds the parsing that a busy tool's successes cost.
	rememberEvery  = 100 * time.Millisecond
	recoveryChance = 0.005
	oftenFails     = 0.5

	// Failures that span less than sustained, as in a restart, count for
	// briefHold after the last of them. Longer ones count for longHold.
	sustained = 2 * time.Minute
	briefHold = time.Minute
	longHold  = time.Hour

	// A silent call is overdue after overdueFactor times the slowest recent
	// success, but at least minOverdue, or unknownOverdue before any success.
	overdueFactor  = 4
	minOverdue     = 15 * time.Second
	unknownOverdue = time.Minute
)

// tool is what is known of one tool's calls.
type tool struct {
	inputSchema []byte
	compiled    *schema.Schema

	errors, faults detector
	// worked holds digests of arguments that have succeeded, and lastFailed that of the latest failure.
	worked     *simplelru.LRU[uint64, struct{}]
	remembered time.Time
	lastFailed uint64

	typical, slowest time.Duration // of the successes
	lastSuccess      time.Time
	lastFailure      time.Time
	// suspectSince is the first failure since the detectors were at rest.
	suspectSince time.Time
	symptom      string
	outage       *outage
}

// outage counts the calls since a tool began to fail.
type outage struct {
	counts
	successesInRow float64
}

func newTool() *tool {
	worked, _ := simplelru.NewLRU[uint64, struct{}](maxRemembered, nil) // only a size below 1 fails
	return &tool{errors: detector{sensitivity: toErrors}, faults: detector{sensitivity: toFaults}, worked: worked}
}

func (t *tool) define(inputSchema []byte) {
	if len(inputSchema) <= maxParsed && !bytes.Equal(inputSchema, t.inputSchema) {
		t.inputSchema, t.compiled = bytes.Clone(inputSchema), nil
	}
}

func (t *tool) breaksSchema(arguments wire.Value) bool {
	if len(t.inputSchema) == 0 || !arguments.Exists() || wire.HasPlaceholder(arguments.Raw()) {
		return false
	}
	if t.compiled == nil {
		source, _ := wire.Parse(t.inputSchema) // it was cut from valid JSON
		t.compiled = schema.Compile(source)
	}
	return t.compiled.Result.Status == schema.Valid && t.compiled.Validate(arguments).Status == schema.Invalid
}

func (t *tool) observe(ex *record.Exchange) {
	ended := ex.Time.Add(ex.Duration)
	if ex.Outcome == record.OutcomeOK {
		t.succeed(ex, ended)
		return
	}
	c := readCall(ex)
	kind, symptom := t.classify(c)
	if kind == excused {
		return
	}
	weight := 1.0
	if kind == vagueRefusal {
		weight = 0.25
	} else if kind == errorReply && c.digest != 0 && c.digest == t.lastFailed && !t.lastSuccess.IsZero() {
		weight = 0.5 // an agent that retries adds little
	}
	t.lastFailed = c.digest
	t.fail(kind, weight, symptom, ended)
}

func (t *tool) succeed(ex *record.Exchange, ended time.Time) {
	if t.errors.norm.calls < maxRemembered || ended.Sub(t.remembered) >= rememberEvery {
		t.worked.Add(readCall(ex).digest, struct{}{})
		t.remembered = ended
	}
	if t.lastSuccess.IsZero() {
		t.typical = ex.Duration
	}
	t.typical += (ex.Duration - t.typical) / 8
	t.slowest = max(ex.Duration, t.slowest-t.slowest/1000)
	t.lastSuccess = ended
	// Of a tool that often gives errors, or may do so, only an unbroken run of them is an outage.
	if t.outage != nil && t.faults.score == 0 && (t.errors.norm.calls < warmupCalls || t.errors.usual() > oftenFails) {
		if t.outage.calls > warmupCalls {
			t.reset() // it is too long to belong to the norm
		}
		t.outage = nil
	}
	if t.outage == nil {
		t.errors.pass()
		t.faults.pass()
		return
	}
	// It has recovered once the norm explains its calls again, or the outage
	// would hardly have let so many through in a row.
	t.errors.decay()
	t.faults.decay()
	o := t.outage
	o.calls, o.successesInRow = o.calls+1, o.successesInRow+1
	chance := math.Pow(1-o.failures/(o.calls-o.successesInRow+1), o.successesInRow)
	if chance < recoveryChance || (t.errors.score < threshold/2 && t.faults.score == 0) {
		t.reset()
	}
}

func (t *tool) fail(kind failure, weight float64, symptom string, at time.Time) {
	if t.errors.score == 0 && t.faults.score == 0 || at.Sub(t.lastFailure) > longHold {
		t.suspectSince = at
	}
	t.lastFailure, t.symptom = at, symptom
	t.errors.fail(weight)
	if kind == fault {
		t.faults.fail(weight)
	}
	switch o := t.outage; {
	case o != nil:
		o.calls, o.failures, o.successesInRow = o.calls+1, o.failures+1, 0
	case t.faults.alarmed():
		t.outage = &outage{counts: t.faults.recent}
	case t.errors.alarmed():
		t.outage = &outage{counts: t.errors.recent}
	}
}

// waiting takes a call that has been silent from one moment to now, and was last reported at before.
func (t *tool) waiting(since, before, now time.Time) {
	limit := max(minOverdue, overdueFactor*t.slowest)
	if t.lastSuccess.IsZero() {
		limit = unknownOverdue
	}
	was, is := max(before.Sub(since), 0)/limit, now.Sub(since)/limit
	// While nothing else succeeds, a call counts anew for each further limit that it waits.
	alone := t.lastSuccess.Before(since)
	switch {
	case is > was && (was == 0 || alone):
		t.fail(fault, 1, "calls hang", now)
	case is > 0 && alone:
		t.lastFailure = now
	}
}

func (t *tool) reset() {
	t.outage = nil
	t.errors.reset()
	t.faults.reset()
}

func (t *tool) failing(now time.Time) bool {
	if t.outage == nil {
		return false
	}
	hold := briefHold
	if t.lastFailure.Sub(t.suspectSince) >= sustained && t.outage.successesInRow == 0 {
		hold = longHold
	}
	return now.Sub(t.lastFailure) < hold
}
