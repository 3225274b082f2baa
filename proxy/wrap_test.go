//go:build unix

package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest"
	"github.com/mcpvigil/mcpvigil/proxy"
	"github.com/mcpvigil/mcpvigil/record"
)

// With this variable set, the test binary is a wrapper around its arguments.
// It lists what it observed on stderr.
const asWrapper = "MCPVIGIL_TEST_AS_WRAPPER"

const slowFlush = "MCPVIGIL_TEST_SLOW_FLUSH"

func init() {
	if os.Getenv(asWrapper) == "" {
		return
	}
	exit, err := proxy.Wrap(context.Background(), proxy.WrapOptions{
		Target: configs.Target{Command: os.Args[1:]}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Observe: func(ex *record.Exchange) { fmt.Fprintln(os.Stderr, "observed", ex.Method, ex.Name, ex.Outcome) },
		Flush: func() {
			if os.Getenv(slowFlush) != "" {
				fmt.Println("flushing")
				time.Sleep(500 * time.Millisecond)
			}
		},
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	exit.Raise()
	os.Exit(exit.Status)
}

func wrapperCommand(server ...string) *exec.Cmd {
	self, _ := os.Executable()
	command := exec.Command(self, server...)
	command.Env = append(os.Environ(), asWrapper+"=1")
	return command
}

// wrapRun is what one Wrap left behind.
type wrapRun struct {
	exit           proxy.Exit
	stdout, stderr bytes.Buffer
	exchanges      []*record.Exchange
}

func wrapScript(t *testing.T, script string, stdin io.Reader) *wrapRun {
	t.Helper()
	var run wrapRun
	var err error
	run.exit, err = proxy.Wrap(t.Context(), proxy.WrapOptions{
		Name: "notes", Target: configs.Target{Command: []string{"sh", "-c", script}}, Limits: configs.Limits{Analysis: 1 << 20},
		Stdin: stdin, Stdout: &run.stdout, Stderr: &run.stderr,
		Observe: func(ex *record.Exchange) { run.exchanges = append(run.exchanges, ex) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return &run
}

func (r *wrapRun) outcomes() string {
	var all []string
	for _, ex := range r.exchanges {
		all = append(all, ex.Method+":"+string(ex.Outcome))
	}
	return strings.Join(all, " ")
}

// raggedReader returns pieces of random length.
type raggedReader struct {
	io.Reader
	random  *rand.Rand
	longest int
}

func (r raggedReader) Read(buffer []byte) (int, error) {
	return r.Reader.Read(buffer[:min(len(buffer), 1+r.random.IntN(r.longest))])
}

const wrapCall = `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"𝄞clef"}}`

func TestWrapRelaysEveryByteHoweverItIsCut(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	pieces := []string{wrapCall, "\n", "\n", "\r\n", "\r", "\x00", "\xff\xfe", "\xef\xbb\xbf", "{", "[]", " ", `{ "id" : 1.0 }`, strings.Repeat("x", 700)}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		var input string
		for range 200 {
			input += pieces[random.IntN(len(pieces))]
		}
		if got := wrapScript(t, "cat", raggedReader{strings.NewReader(input), random, 2 << seed}); got.stdout.String() != input {
			t.Fatalf("seed %d: %d bytes came back changed, as %d", seed, len(input), got.stdout.Len())
		}
	}
}

func TestWrapPairsACallThatComesAByteAtATime(t *testing.T) {
	const reply = `{"id":9007199254740993,"result":{"content":[],"extra":1e400},"jsonrpc":"2.0"}`
	got := wrapScript(t, "read line; printf %s '"+reply+"'", raggedReader{strings.NewReader(wrapCall + "\r\n"), rand.New(rand.NewPCG(1, 1)), 1})
	if got.outcomes() != "tools/call:ok" {
		t.Fatalf("observed %s", got.outcomes())
	}
	ex := got.exchanges[0]
	if string(ex.Request.Raw) != wrapCall || string(ex.Response.Raw) != reply || ex.Name != "𝄞clef" || ex.Target != "notes" || ex.Transport != record.TransportStdio {
		t.Errorf("observed %+v: %s, %s", ex, ex.Request.Raw, ex.Response.Raw)
	}
}

func TestWrapDeliversAndPairsALinePastTheAnalysisCap(t *testing.T) {
	const head, tail = `{"jsonrpc":"2.0","result":{"text":"`, `"},"id":9007199254740993}`
	got := wrapScript(t, `read line; printf %s '`+head+`'; head -c 5000000 /dev/zero | tr '\0' x; echo '`+tail+`'`, strings.NewReader(wrapCall+"\n"))
	if got.stdout.String() != head+strings.Repeat("x", 5_000_000)+tail+"\n" {
		t.Errorf("%d bytes arrived", got.stdout.Len())
	}
	if got.outcomes() != "tools/call:ok" || got.exchanges[0].Response.Omitted != record.OmittedTooLarge {
		t.Errorf("observed %s", got.outcomes())
	}
}

func TestWrapReportsNoiseAndGoesOnPastAFloodOnStderr(t *testing.T) {
	const reply = `{"jsonrpc":"2.0","id":9007199254740993,"result":{}}`
	got := wrapScript(t, `echo Server v1 ready; head -c 262144 /dev/zero >&2; read line; echo '`+reply+`'`, strings.NewReader(wrapCall+"\n"))
	if got.stdout.String() != "Server v1 ready\n"+reply+"\n" || got.stderr.Len() != 262144 {
		t.Errorf("stdout is %q, and stderr has %d bytes", &got.stdout, got.stderr.Len())
	}
	if got.outcomes() != ":malformed tools/call:ok" || string(got.exchanges[0].Response.Raw) != "Server v1 ready" {
		t.Errorf("observed %s", got.outcomes())
	}
}

func TestWrapEndsWithAServerThatDiesMidCall(t *testing.T) {
	stdin, client := io.Pipe()
	var sending sync.WaitGroup
	defer sending.Wait()
	defer client.Close()
	sending.Go(func() { fmt.Fprintln(client, wrapCall) })
	got := wrapScript(t, "read line; exit 7", stdin)
	if got.exit.Status != 7 || got.outcomes() != "tools/call:transport_error" || !strings.Contains(got.exchanges[0].Error, "exit status 7") {
		t.Errorf("ended with %+v, and observed %s", got.exit, got.outcomes())
	}
}

func TestWrapNamesAMissingCommand(t *testing.T) {
	_, err := proxy.Wrap(t.Context(), proxy.WrapOptions{Target: configs.Target{Command: []string{"no-such-server"}}})
	if err == nil || !strings.Contains(err.Error(), "no-such-server") {
		t.Errorf("got %v", err)
	}
}

// wrapProcess is a wrapper as a client sees it.
type wrapProcess struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	lines  *bufio.Reader
}

// startWrapper returns once the script has printed its first line, which it returns.
func startWrapper(t *testing.T, script string) (*wrapProcess, string) {
	t.Helper()
	p := &wrapProcess{Cmd: wrapperCommand("sh", "-c", script)}
	p.stdin, _ = p.StdinPipe()
	p.stdout, _ = p.StdoutPipe()
	p.lines = bufio.NewReader(p.stdout)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() })
	t.Cleanup(func() {
		if !watchdog.Stop() {
			t.Error("the wrapper hung")
		}
		p.stdin.Close()
		p.ending()
	})
	return p, p.line()
}

func (p *wrapProcess) line() string {
	line, _ := p.lines.ReadString('\n')
	return strings.TrimSpace(line)
}

func (p *wrapProcess) send(signal syscall.Signal) { _ = p.Process.Signal(signal) }

func (p *wrapProcess) ending() string {
	_ = p.Wait()
	return p.ProcessState.String()
}

func TestWrapStandsInForTheServerProcess(t *testing.T) {
	t.Parallel()
	terminate := func(p *wrapProcess) { p.send(syscall.SIGTERM) }
	hangUp := func(p *wrapProcess) { p.stdin.Close() }
	vanish := func(p *wrapProcess) { p.stdin.Close(); p.stdout.Close() }
	// Each script first prints the id of a process that must not be left behind.
	for name, c := range map[string]struct {
		script string
		act    func(*wrapProcess)
		want   string
	}{
		"end of input":            {`echo $$; cat; exit 3`, hangUp, "exit status 3"},
		"handled signal":          {`trap 'exit 9' TERM; sleep 600 & echo $!; wait`, terminate, "exit status 9"},
		"unhandled signal":        {`sleep 600 & echo $!; wait`, terminate, "signal: terminated"},
		"ignored signal":          {`trap '' TERM; sleep 600 & echo $!; wait`, terminate, "signal: killed"},
		"ignored end of input":    {`sleep 600 & echo $!; wait`, hangUp, "signal: terminated"},
		"vanished client":         {`sleep 600 & echo $!; wait`, vanish, "signal: terminated"},
		"output that none reads":  {`echo $$; exec yes`, func(p *wrapProcess) { p.stdout.Close() }, "exit status 141"},
		"wrapper killed outright": {`echo $$; exec cat`, func(p *wrapProcess) { p.send(syscall.SIGKILL) }, "signal: killed"},
	} {
		// They mostly wait, so they do not queue for a parallel slot.
		p, pid := startWrapper(t, c.script)
		c.act(p)
		defer func() {
			if got := p.ending(); got != c.want {
				t.Errorf("%s: ended with %q, want %q", name, got, c.want)
			}
			mcptest.AwaitExit(t, pid)
		}()
	}
}

func TestWrapPassesOnSignalsThatDoNotEndTheServer(t *testing.T) {
	p, _ := startWrapper(t, `trap 'echo reloaded' USR1; echo ready; read line; read line; echo "$line"`)
	p.send(syscall.SIGUSR1)
	if got := p.line(); got != "reloaded" {
		t.Errorf("read %q", got)
	}
}

func TestWrapShowsTheClientThatTheServerClosedItsOutput(t *testing.T) {
	t.Parallel()
	p, _ := startWrapper(t, `echo ready; exec >&-; read line; exit 4`)
	if rest, err := io.ReadAll(p.lines); err != nil || len(rest) > 0 {
		t.Errorf("read %q, %v", rest, err)
	}
	fmt.Fprintln(p.stdin)
	if got := p.ending(); got != "exit status 4" {
		t.Errorf("ended with %q", got)
	}
}

func TestASignalDoesNotCutAWrappersFlushShort(t *testing.T) {
	t.Setenv(slowFlush, "1")
	p, _ := startWrapper(t, `echo ready; exit 5`)
	if got := p.line(); got != "flushing" {
		t.Fatalf("read %q", got)
	}
	p.send(syscall.SIGTERM)
	if got := p.ending(); got != "exit status 5" {
		t.Errorf("ended with %q", got)
	}
}
