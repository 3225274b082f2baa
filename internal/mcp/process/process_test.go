//go:build unix

package process

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, options Options) *Process {
	t.Helper()
	p, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Stop(10 * time.Millisecond)
		p.Stdout.Close()
	})
	return p
}

func shell(script string) Options { return Options{Command: []string{"sh", "-c", script}} }

func outputOf(t *testing.T, options Options) string {
	t.Helper()
	text, err := io.ReadAll(start(t, options).Stdout)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func firstLine(p *Process) string {
	line, _ := bufio.NewReader(p.Stdout).ReadString('\n')
	return line
}

func TestExitIsReportedAsAShellWould(t *testing.T) {
	for script, want := range map[string]Exit{"exit 0": {}, "exit 42": {Status: 42}, "kill -9 $$": {137, syscall.SIGKILL}} {
		if got := start(t, shell(script)).Wait(); got != want {
			t.Errorf("%q ended with %v, want %v", script, got, want)
		}
	}
}

func TestStopAsksBeforeItKills(t *testing.T) {
	for _, c := range []struct {
		script string
		grace  time.Duration
		want   syscall.Signal
	}{
		{"echo; cat", time.Minute, 0},
		{"echo; exec sleep 600", 500 * time.Millisecond, syscall.SIGTERM},
		{"trap '' TERM; echo; exec sleep 600", 20 * time.Millisecond, syscall.SIGKILL},
	} {
		p := start(t, shell(c.script))
		firstLine(p)
		if got := p.Stop(c.grace); got.Signal != c.want {
			t.Errorf("%q ended with %v, want signal %d", c.script, got, c.want)
		}
	}
}

func TestGrandchildrenEndWithTheServer(t *testing.T) {
	for name, script := range map[string]string{
		"obedient": `sleep 600 & echo $!; read line`,
		"stubborn": `trap '' TERM; sleep 600 & echo $!; read line`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t, shell(script))
			grandchild := firstLine(p)
			p.Stop(time.Minute)
			mcptest.AwaitExit(t, grandchild)
		})
	}
}

func TestOutputEndsAlthoughADaemonHoldsThePipe(t *testing.T) {
	mcptest.Program(t, "setsid")
	// The daemon says when it has left the group, and lives until the test lets it go.
	script := `mkfifo left release; setsid sh -c 'echo > left; read line < release' & read line < left; echo last words`
	options := shell(script)
	options.Dir = t.TempDir()
	if got := outputOf(t, options); got != "last words" {
		t.Errorf("read %q", got)
	}
	if err := os.WriteFile(filepath.Join(options.Dir, "release"), []byte("\n"), 0o600); err != nil {
		t.Error(err)
	}
}

func TestAFloodOnStderrIsDrainedAndOnlyItsTailKept(t *testing.T) {
	p := start(t, shell(`yes "a line of the log" | head -c 262144 >&2; printf '\nthe end\n' >&2; echo answer`))
	if got := firstLine(p); got != "answer\n" {
		t.Fatalf("read %q", got)
	}
	p.Wait()
	if tail := p.StderrTail(); len(tail) > tailSize || !strings.HasPrefix(tail, "a line of the log\n") || !strings.HasSuffix(tail, "the end") {
		t.Errorf("the tail of %d bytes is %q", len(tail), tail)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("OURS", "ours")
	t.Setenv("LANG", "C")
	for want, options := range map[string]Options{
		"ours,C,":      {},
		"theirs,C,new": {Env: map[string]string{"OURS": "theirs", "NEW": "new"}},
		",C,new":       {MinimalEnv: true, Env: map[string]string{"NEW": "new"}},
		",C,":          {Withhold: []string{"OURS"}},
	} {
		options.Command = []string{"sh", "-c", `echo "$OURS,$LANG,$NEW"`}
		if got := outputOf(t, options); got != want {
			t.Errorf("%+v gave %q, want %q", options, got, want)
		}
	}
}

func TestProgramsAreFoundAsClientsFindThem(t *testing.T) {
	folder := t.TempDir()
	// It has no #! line either.
	if err := os.WriteFile(filepath.Join(folder, "my server"), []byte(`echo "[$1]"`), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, options := range []Options{
		{Command: []string{"./my server", "My Work Files"}, Dir: folder},
		{Command: []string{"my server", "My Work Files"}, Env: map[string]string{"PATH": folder}},
	} {
		if got := outputOf(t, options); got != "[My Work Files]" {
			t.Errorf("%+v gave %q", options, got)
		}
	}
}

func TestWhatCannotStartIsNamed(t *testing.T) {
	folder := t.TempDir()
	for name, mode := range map[string]fs.FileMode{"plain": 0o600, "orphan": 0o700} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/no/such/interpreter\n"), mode); err != nil {
			t.Fatal(err)
		}
	}
	for want, options := range map[string]Options{
		"no command":                         {},
		`"no-such-server" does not exist on`: {Command: []string{"no-such-server"}},
		`"npx ..." is one word`:              {Command: []string{"npx -y server --token hunter2"}},
		`"node ..." is one word`:             {Command: []string{"node dist/index.js --token hunter2"}},
		"is not executable":                  {Command: []string{"./plain"}, Dir: folder},
		"interpreter":                        {Command: []string{"./orphan"}, Dir: folder},
		"is not a folder":                    {Command: []string{"sh"}, Dir: filepath.Join(folder, "missing")},
	} {
		if _, err := Start(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v, want %q", options, err, want)
		}
	}
	if _, err := Start(Options{Command: []string{"no-such-server"}}); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}
