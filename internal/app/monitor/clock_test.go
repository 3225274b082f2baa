package monitor

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestAJumpOfTheClockAgesNothingAtOnce(t *testing.T) {
	const month = 30 * 24 * time.Hour
	start := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		jump     time.Duration
		from, to int // the minutes in which the clock is off
		believed int // the first of them in which it is followed
	}{
		"ahead for a minute": {month, 3, 3, 4}, "behind for a minute": {-month, 3, 3, 4},
		"ahead for good": {month, 3, 60, 18}, "ahead at the start": {month, 0, 1, 2}, "corrected by seconds": {20 * time.Second, 3, 60, 3},
	} {
		var log bytes.Buffer
		var clock *steadyClock
		for minute := range 60 {
			uptime := time.Duration(minute) * time.Minute
			system, want := start.Add(uptime), start.Add(uptime)
			if minute >= c.from && minute <= c.to {
				if system = system.Add(c.jump); minute >= c.believed {
					want = system
				}
			}
			if clock == nil {
				clock = newSteadyClock(system, start, 7*24*time.Hour, slog.New(slog.NewTextHandler(&log, nil)))
			}
			if got := clock.now(system, uptime); !got.Equal(want) {
				t.Fatalf("%s: in minute %d it is %v, not %v", name, minute, got, want)
			}
		}
		if got := strings.Count(log.String(), "the clock has jumped"); got != min(c.believed-c.from, 1) {
			t.Errorf("%s: logged %s", name, log.String())
		}
	}
}

func TestACommandAgesNothingByAJumpUntilItHasHeld(t *testing.T) {
	m, err := Open(t.TempDir(), time.Second, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close(t.Context())
	const year = 365 * 24 * time.Hour
	stored := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	for _, step := range [][2]time.Duration{
		{year, 0}, {year + time.Minute, 0}, {time.Hour, time.Hour}, {year + time.Hour, 0}, {year + 2*time.Hour, year + 2*time.Hour},
	} {
		if got := m.commandTime(stored.Add(step[0]), stored).Sub(stored); got != step[1] {
			t.Errorf("%v after the last write, data is aged by %v, not %v", step[0], got, step[1])
		}
	}
}
