package inject

import (
	"testing"
	"time"
)

func TestOnlyADelayThatScalesIsProof(t *testing.T) {
	ms := func(all ...time.Duration) []time.Duration {
		for i := range all {
			all[i] *= time.Millisecond
		}
		return all
	}
	for name, test := range map[string]struct {
		none, one, three []time.Duration
		want             bool
	}{
		"a sleep":                     {ms(5, 7, 6, 5, 9, 6), ms(1006, 1010), ms(3008), true},
		"a sleep in a slow tool":      {ms(1500, 1510, 1900, 1505, 1500, 1520), ms(2510, 2550), ms(4520), true},
		"slow on a keyword":           {ms(1000, 1001, 1000, 1002, 1000, 1000), ms(1001, 1000), ms(1003), false},
		"slow now and then":           {ms(5, 7, 6, 5, 9, 6), ms(1200, 1200), ms(1200), false},
		"slow by a random amount":     {ms(100, 900, 400, 1500, 20, 700), ms(1100, 1300), ms(3200), false},
		"a count on a busy machine":   {ms(5, 7, 600, 5, 9, 6, 5, 7, 6, 400, 9, 6), ms(1000, 3100, 2400, 1300, 1200, 1250), ms(3700, 3300, 9000), true},
		"in proportion once, by luck": {ms(5, 7, 6, 5, 9, 6, 5, 7, 6, 5, 9, 6), ms(1900, 1200, 1000, 1100), ms(1300, 3100), false},
	} {
		if got := (timings{0: test.none, 1: test.one, long: test.three}).scale(sleepUnit); got != test.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAJobIsReadFromTheWords(t *testing.T) {
	for text, want := range map[string]bool{
		"Execute a shell command and return its output": true, "run command": true, "Runs the given bash script": true,
		"Runs the ping command against a host": false, "Run a git command": false, "Shows the help of a command": false,
	} {
		if got := saysShell.MatchString(plain(text)); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}
