package product

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

// Folder is a data folder, and the commands that run on it.
type Folder struct {
	t   testing.TB
	Dir string
	// Env is added to the environment of every command.
	Env []string
}

// NewFolder names a data folder that does not exist yet.
func NewFolder(t testing.TB) *Folder {
	return &Folder{t: t, Dir: filepath.Join(t.TempDir(), "data")}
}

// Command prepares a run of mcpvigil on the folder.
func (f *Folder) Command(args ...string) *exec.Cmd {
	f.t.Helper()
	cmd := exec.Command(Binary(f.t), args...)
	cmd.Env = slices.Concat(os.Environ(), []string{"MCPVIGIL_DATA_DIR=" + f.Dir, "MCPVIGIL_ADMIN_TOKEN=", "GITHUB_ACTIONS="}, f.Env)
	return cmd
}

// Outcome is what a command left behind.
type Outcome struct {
	Status         int
	Stdout, Stderr string
}

// Run runs a command to its end.
func (f *Folder) Run(args ...string) Outcome {
	f.t.Helper()
	var stdout bytes.Buffer
	cmd := f.Command(args...)
	cmd.Stdout = &stdout
	process := Start(f.t, cmd)
	status := process.Wait()
	return Outcome{status, stdout.String(), process.Output()}
}

// Must runs a command that has to succeed, and returns its stdout.
func (f *Folder) Must(args ...string) string {
	f.t.Helper()
	outcome := f.Run(args...)
	if outcome.Status != 0 {
		f.t.Fatalf("%v: %+v", args, outcome)
	}
	return outcome.Stdout
}

// Decode reads JSON that has to be valid.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.500q", err, text)
	}
	return value
}

// Findings lists the findings that the flags of the findings command select.
func (f *Folder) Findings(flags ...string) []record.Finding {
	f.t.Helper()
	return Decode[record.Result](f.t, f.Must(append([]string{"findings", "--format=json"}, flags...)...)).Findings
}

// Traffic lists the exchanges that the flags of the traffic command select.
func (f *Folder) Traffic(flags ...string) (exchanges []record.Exchange) {
	f.t.Helper()
	for line := range strings.Lines(f.Must(append([]string{"traffic", "--format=jsonl", "--limit=0"}, flags...)...)) {
		exchanges = append(exchanges, Decode[record.Exchange](f.t, line))
	}
	return exchanges
}

// WriteFile writes a file beside the data folder, and returns its path.
func (f *Folder) WriteFile(name, content string) string {
	f.t.Helper()
	path := filepath.Join(filepath.Dir(f.Dir), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		f.t.Fatal(err)
	}
	return path
}
