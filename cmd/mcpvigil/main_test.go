package main

import (
	"bytes"
	"strings"
	"testing"
)

// outcome is what one run of the command line left behind.
type outcome struct {
	status         int
	stdout, stderr string
}

func runCLI(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	a := &app{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr}
	status := a.run(t.Context(), args)
	return outcome{status, stdout.String(), stderr.String()}
}

func TestUsageMistakesExitTwoOnStderr(t *testing.T) {
	for want, args := range map[string][]string{
		"unknown command":       {"nonsense"},
		"unknown flag":          {"version", "--nonsense"},
		`did you mean "debug"?`: {"version", "--log-level", "debgu"},
	} {
		if got := runCLI(t, args...); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%v gave %+v, want %q", args, got, want)
		}
	}
}
