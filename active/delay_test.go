package active_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

var sqliteCount = regexp.MustCompile(`' OR .*LIMIT 1\+(\d)\*`)

// scanWaiting scans a tool that waits when it is asked for units of SQLite's delay.
func scanWaiting(t *testing.T, timeoutSeconds float64, wait func(units int) time.Duration) record.Check {
	server := &fake{tools: []fakeTool{{name: "lookup", hints: readOnly, handle: func(arguments map[string]any) (string, bool) {
		text, _ := arguments["text"].(string)
		if match := sqliteCount.FindStringSubmatch(text); match != nil {
			units, _ := strconv.Atoi(match[1])
			time.Sleep(wait(units))
		}
		return "noted", false
	}}}}
	options := server.start(t)
	options.Only, options.Limits.TimeoutSeconds = []string{"injection"}, timeoutSeconds
	checks := mustScan(t, options).Checks
	return checks[slices.IndexFunc(checks, func(check record.Check) bool {
		return check.Rule == "security/sql-injection" && check.Subject == "lookup"
	})]
}

func TestADelayThatProvesNothingIsNoPass(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		waits          map[int]time.Duration
		timeoutSeconds float64
		status         record.Status
		reason         string
	}{
		"out of proportion": {map[int]time.Duration{0: 0, 1: 400 * ms, 3: 250 * ms}, 30, record.StatusNotReached, "never in proportion"},
		"one unit is lost":  {map[int]time.Duration{0: 0, 1: 3000 * ms, 3: 3000 * ms}, 2, record.StatusNotReached, "could not be timed"},
		"three are lost":    {map[int]time.Duration{0: 0, 1: 400 * ms, 3: 3000 * ms}, 2, record.StatusNotReached, "could not be timed"},
		"slow on a keyword": {map[int]time.Duration{0: 200 * ms, 1: 200 * ms, 3: 200 * ms}, 30, record.StatusPassed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := scanWaiting(t, test.timeoutSeconds, func(units int) time.Duration { return test.waits[units] })
			if check.Status != test.status || !strings.Contains(check.Reason, test.reason) {
				t.Errorf("got %s: %s", check.Status, check.Reason)
			}
		})
	}
}

// A server that takes one call at a time holds a control up behind another tool's delay.
func TestOneSlowControlDoesNotHideADelay(t *testing.T) {
	t.Parallel()
	const unit = 400 * time.Millisecond
	for slow := range int64(2) {
		var controls atomic.Int64
		check := scanWaiting(t, 30, func(units int) time.Duration {
			if units == 0 && controls.Add(1) == slow+1 {
				return 2 * unit
			}
			return time.Duration(units) * unit
		})
		if check.Status != record.StatusFailed {
			t.Errorf("with control %d slow, got %s: %s", slow, check.Status, check.Reason)
		}
	}
}

func TestAJitteryToolDrawsNoFinding(t *testing.T) {
	t.Parallel()
	waits := []time.Duration{310, 20, 90, 240, 400, 10, 170, 330, 60, 280, 130}
	var calls atomic.Int64
	check := scanWaiting(t, 30, func(int) time.Duration { return waits[int(calls.Add(1)-1)%len(waits)] * time.Millisecond })
	if check.Status == record.StatusFailed || calls.Load() < 3 {
		t.Errorf("got %s after %d calls", check.Status, calls.Load())
	}
}
